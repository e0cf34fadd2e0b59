from pathlib import Path

import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from tests.review.scenes import CASES, MARKUP, NEW, WORST_FIRST, listed, opened, score


@pytest.fixture
def review(tables):
    return opened("verdict")


def test_the_worst_come_first_whichever_way_is_better(review):
    assert listed(review, metric="dice") == WORST_FIRST
    assert listed(review, metric="error") == WORST_FIRST[::-1]
    assert listed(opened("old"), metric="dice") == CASES[::-1]
    assert listed(review, sort="case", search="C") == [MARKUP, "c2", "c5", "c6", "c10"]
    assert listed(review, sort="baseline", reverse="1") == CASES


def test_filters_combine(review):
    changes = ("broken", "worse", "unchanged", "better", "fixed")
    assert [listed(review, metric="dice", change=own) for own in changes] == [
        ["007", MARKUP],
        ["007", MARKUP, "c2"],
        ["c10"],
        ["c5", "c6"],
        ["c6"],
    ]
    assert listed(review, metric="dice", change="worse", **{"in.site": "B"}) == [MARKUP, "c2"]


def test_a_subgroup_of_items_counts_only_those_items():
    Path("reference.csv").write_text("image,x1,y1,x2,y2\na,0,0,5,5\na,100,100,400,400\nb,100,100,400,400\n")
    Path("found.csv").write_text("image,x1,y1,x2,y2,score\na,100,100,400,400,1\nb,100,100,400,400,1\n")
    Path("images.csv").write_text("case,width,height\na,500,500\nb,500,500\n")
    formats = {"reference_format": "xyxy", "prediction_format": "xyxy"}
    cohortgate.score("boxes", "reference.csv", "found.csv", images="images.csv", **formats).save("result")
    review = opened("result")
    levels = review.outline({})["subgroups"]["size"]

    def rates(**address):
        return {
            row["case"]: row["candidate"] for row in review.page({"metric": "miss_rate", **address})["rows"]
        }

    assert rates() == {"a": "0.500", "b": "0.000"}
    found = [own for level in levels if (own := rates(**{"in.size": level}))]
    assert sorted(found, key=len) == [{"a": "1.000"}, {"a": "0.000", "b": "0.000"}]


def test_pages_hold_each_case_once(review, monkeypatch):
    monkeypatch.setattr("cohortgate.review.answers.PAGE_ROWS", 4)
    assert [listed(review, page=own) for own in ("1", "2", "9")] == [WORST_FIRST[:4], *[WORST_FIRST[4:]] * 2]
    assert review.case({"case": "c5"})["page"] == 2


def test_the_forest_has_the_verdicts_own_intervals():
    cases = pd.DataFrame({"case": range(40), "site": ["A", "B"] * 20})
    for name, power in (("old", 1), ("new", 2)):
        scores = pd.DataFrame({"case": range(40), "dice": (cases["case"] / 40) ** power})
        cohortgate.score("table", cases, scores).save(name)
    comparison = cohortgate.compare("old", "new")
    comparison.save("verdict")
    rows = opened("verdict").forest({})["rows"]
    assert [(row["level"], row["low"], row["high"], row["verdict"]) for row in rows] == [
        (own.level, own.low, own.high, "fail") for own in comparison.checks if own.rule == "watch"
    ]


@pytest.mark.parametrize(
    ("rule", "limits", "verdict"),
    [
        ({"metric": "dice", "margin": 0.1}, [-0.1], "pass"),
        ({"metric": "error", "margin": 0.1}, [0.1], "pass"),
        ({"metric": "dice", "at_least": 0.9}, [], "fail"),
        ({"metric": "dice", "margin": 0.001, "statistic": "median"}, [], "fail"),
    ],
)
def test_the_forest_has_every_verdict_and_only_the_limits_on_its_scale(rule, limits, verdict):
    cases = pd.DataFrame({"case": range(400)})
    for name, loss in (("old", 0), ("new", 0.01 + cases["case"] % 3 / 1000)):
        values = 0.5 + cases["case"] / 4000 - loss
        scores = cases.assign(dice=values, error=values)
        cohortgate.score("table", cases, scores, lower_is_better=["error"]).save(name)
    cohortgate.compare("old", "new", rules={"require": [rule]}).save("verdict")
    (row,) = opened("verdict").forest({"metric": rule["metric"]})["rows"]
    assert (row["limits"], row["verdict"], len(row["checks"])) == (limits, verdict, 1)


@pytest.mark.parametrize("folder", ["verdict", "new"])
def test_each_point_leads_to_its_own_cases(tables, folder):
    review = opened(folder)
    points = review.scatter({})["points"]
    found = [listed(review, cell=str(point["cell"])) for point in points]
    assert [len(own) for own in found] == [point["count"] for point in points]
    assert {case: point["y"] for point, own in zip(points, found, strict=True) for case in own} == dict(
        zip(CASES, NEW, strict=True)
    )


def test_a_comparison_on_shared_cases_lists_those(tables):
    score("new", NEW[:5], CASES[:5])
    cohortgate.compare("old", "new", on="shared").save("verdict")
    assert listed(opened("verdict")) == WORST_FIRST[:5]


def test_a_case_keeps_its_place_among_the_unmarked_when_it_is_marked(review):
    review.mark({"case": MARKUP}, {"mark": "unclear"})
    review.mark({"case": "c2"}, {"mark": "unclear"})
    found = review.case({"case": "c2", "mark": "none"})
    assert (found["previous"], found["next"]) == ("007", "c10")


@pytest.mark.parametrize("address", [{"metric": "x"}, {"in.site": "Z"}, {"sort": "x"}, {"cell": "x"}])
def test_an_address_of_another_study_is_refused(review, address):
    with pytest.raises(InputError):
        review.page(address)


def test_a_metric_of_many_cases_lists_the_errors_of_its_own_class():
    labels = pd.DataFrame({"case": list("abcd"), "mass": [0, 0, 1, 1], "edema": [0, 1, 0, 1]})
    cohortgate.score("classification", labels, labels.assign(edema=[0.1, 0.6, 0.9, 0.8])).save("result")
    page = opened("result").page({"metric": "auroc/edema"})
    assert (page["metric"], [row["case"] for row in page["rows"]]) == ("brier/edema", list("cbda"))
