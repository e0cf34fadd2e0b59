"""The notes on results that are probably a mistake, in the tasks that read tables, and in a comparison."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError

CASES = pd.DataFrame({"case": range(30)})
DICE = np.random.default_rng(0).uniform(0.7, 0.95, 30)


def first_note(task, reference, prediction, **options):
    return next(iter(cohortgate.score(task, reference, prediction, **options).notes), "")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ({"fold": [0, 1, 2] * 10}, "look like a fold, seed or id: fold."),
        ({"n": range(30, 0, -1)}, "look like a fold, seed or id: n."),
        ({"hd95": [-1, -1, *DICE[2:] * 9]}, "hd95 is -1 in 2 cases"),
        ({"hd95": [9999, *DICE[1:] * 9]}, "hd95 is 9999 in 1 case"),
        ({"nsd": [*DICE[:20], *DICE[20:] * 100]}, "may mix shares with percentages"),
        ({"bias": [-1, *(DICE[1:] - 0.8) * 20], "lesions": [0, 1, 5] * 10}, "Higher counts as better"),
    ],
)
def test_a_score_tables_odd_column_is_named(column, expected):
    assert expected in first_note("table", CASES, CASES.assign(dice=DICE, **column))


def test_a_candidate_in_percent_is_questioned():
    old, new, near = (cohortgate.score("table", CASES, CASES.assign(dice=DICE * k)) for k in (1, 95, 1.02))
    assert "dice is about 100 times the baseline's" in cohortgate.compare(old, new).notes[0]
    assert not any("times" in note for note in cohortgate.compare(old, near).notes)


def test_swapped_statuses_and_shifted_ids_of_findings_are_named():
    random = np.random.default_rng(0)
    labels = CASES.assign(**{name: random.choice(["present", "absent"], 30) for name in "abc"})
    swapped = labels.replace({"present": "absent", "absent": "present"})
    assert "'absent' is predicted as 'present'" in first_note("findings", labels, swapped)
    shifted = labels.assign(case=np.roll(labels["case"], -1))
    assert "30 of 30 predictions equal the previous case's" in first_note("findings", labels, shifted)
    assert "swapped" not in first_note("findings", labels, labels.replace("present", "absent"))


QRELS = CASES.assign(document=CASES["case"] * 100, relevance=1)
RUN = pd.DataFrame(
    [(case, case * 100 + 3 * rank, -rank) for case in range(30) for rank in range(20)],
    columns=["case", "document", "score"],
)


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (RUN.assign(score=-RUN["score"]), "may run backwards"),
        (RUN.assign(case=(RUN["case"] + 1) % 30), "fits the previous query far better"),
        (RUN.assign(document=RUN["document"] + 1), "taking away 1 fits far better"),
    ],
)
def test_a_ranking_that_fits_when_read_otherwise_is_named(run, expected):
    assert expected in " ".join(cohortgate.score("retrieval", QRELS, run).notes)
    assert cohortgate.score("retrieval", QRELS, RUN).notes == []


def test_beirs_qrels_are_read(tmp_path):
    QRELS.set_axis(["query-id", "corpus-id", "score"], axis=1).to_csv(
        tmp_path / "test.tsv", sep="\t", index=False
    )
    found, expected = (cohortgate.score("retrieval", own, RUN) for own in (tmp_path / "test.tsv", QRELS))
    assert (found.fingerprints, found.metrics) == (expected.fingerprints, expected.metrics)


def of_the_first_release(result):
    return replace(result, summary=result.summary.model_copy(update={"corrections": None}))


def test_a_result_from_before_a_corrected_reading_is_to_be_scored_again():
    scores = CASES.assign(dice=DICE)
    old = of_the_first_release(cohortgate.score("table", CASES, scores))
    new = cohortgate.score("table", CASES.assign(patient_id=CASES["case"] // 2), scores)
    with pytest.raises(InputError, match=r"earlier release.*patient_id names the patients.*again with this"):
        cohortgate.compare(old, new)
    assert "earlier release" not in " ".join(
        cohortgate.compare(old, cohortgate.score("table", CASES, scores)).notes
    )


def test_a_corrected_reading_of_the_predictions_alone_heads_the_verdicts_notes():
    labels = CASES.assign(edema=[0, 1] * 15)
    old = of_the_first_release(cohortgate.score("classification", labels, CASES.assign(edema=DICE)))
    new = cohortgate.score("classification", labels, CASES.assign(edema=[*DICE[1:], 1.0000001]))
    assert "just outside 0 to 1" in cohortgate.compare(old, new).notes[0]
