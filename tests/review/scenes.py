"""Small studies in the working folder, whose lists can be worked out by hand."""

from pathlib import Path

import pandas as pd

import cohortgate
from cohortgate.review.answers import Review
from cohortgate.review.marks import marks_path
from cohortgate.review.study import Given, open_study

TOKEN = "for-tests"
MARKUP = "<img src=x>"
CASES = ["007", "c2", "c10", MARKUP, "c5", "c6"]
OLD = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
NEW = [0.4, 0.75, 0.7, 0.4, 0.55, 0.9]
WORST_FIRST = ["007", MARKUP, "c2", "c10", "c5", "c6"]


def score(name, dice, cases=CASES):
    pd.DataFrame({"case": cases, "site": list("ABABAB")[: len(cases)]}).to_csv("cohort.csv", index=False)
    pd.DataFrame({"case": cases, "dice": dice, "error": dice}).to_csv(f"{name}.csv", index=False)
    options = {"lower_is_better": ["error"], "ranges": {"dice": [0, 1]}}
    cohortgate.score("table", "cohort.csv", f"{name}.csv", **options).save(name)


def write_tables():
    score("old", OLD)
    score("new", NEW)
    cohortgate.compare("old", "new").save("verdict")


def write_volumes():
    from tests.results.study import Study, rod

    for name, found in (("old", rod(1, 1, 0, 0)), ("new", rod(1, 0, 0, 0))):
        Study.of(Path(f"{name}-files"), dict.fromkeys("ab", (rod(1, 1, 0, 0), found))).score().save(name)
    cohortgate.compare("old", "new").save("verdict")


def opened(folder, **given):
    study = open_study(Path(folder), Given(**given))
    return Review(study, marks_path(study.folder))


def listed(review, **address):
    return [row["case"] for row in review.page(address)["rows"]]
