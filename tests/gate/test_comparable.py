from unittest.mock import patch

import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.core.metric import Metric, Ranking
from cohortgate.execution.executor import Executor
from cohortgate.gate.comparable import Named, refuse_incomparable
from cohortgate.results.scoring import score_task
from tests.results.errors_task import CASES, DECLARED, ERROR, FOUND, TRUTH, setting, task, without


def unchecked(found=FOUND, **changes):
    """A result as a release with no checks stored it."""
    with patch("cohortgate.results.scoring.check_measurement", return_value=[]):
        return score_task(task(**changes), TRUTH, found, None, {}, Executor())


def declaring(**changes):
    return unchecked(declarations=DECLARED | {"error": ERROR.model_copy(update=changes)})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"direction": "higher"}, "error: direction is 'lower' against 'higher'"),
        ({"unit": "cm"}, "error: unit is 'mm' against 'cm'"),
        ({"range": (-1, None)}, "error: range is"),
    ],
)
def test_declarations_that_disagree_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        cohortgate.compare(declaring(), declaring(**changes))


@pytest.mark.parametrize("changes", [{"headline": False}, {"range": (None, None)}, {"range": (0, 100)}])
def test_what_a_task_may_infer_from_the_scores_may_differ(changes):
    cohortgate.compare(declaring(), declaring(**changes))


def test_a_macro_mean_differs_only_by_what_one_side_lacks():
    def averaging(*parts):
        return unchecked(
            declarations=DECLARED | dict.fromkeys(parts, ERROR) | {"all": ERROR.macro(["error", *parts])}
        )

    cohortgate.compare(averaging(), averaging("invented"))
    both = unchecked(declarations=DECLARED | {"all": ERROR.macro(["error", "within"])})
    with pytest.raises(InputError, match="all: components is"):
        cohortgate.compare(averaging(), both)
    with pytest.raises(InputError, match="all: estimator is"):
        cohortgate.compare(averaging(), unchecked(declarations=DECLARED | {"all": ERROR}))


@pytest.mark.parametrize(("metric", "named"), [(None, "every metric"), ("error", "error")])
def test_a_stored_bundle_that_skipped_cases_opens_and_is_refused_on_either_side(metric, named, tmp_path):
    unchecked(rows=without(metric)).save(tmp_path / "skipping")
    for sides in ((unchecked(), tmp_path / "skipping"), (tmp_path / "skipping", unchecked())):
        with pytest.raises(InputError, match=f"skipping skips {named} in 2 cases that .* scores: c6, c7"):
            cohortgate.compare(*sides)


def test_cases_that_one_side_does_not_rank_are_refused():
    declared = DECLARED | {"auroc": Metric(estimator="auroc", ranking=Ranking(columns=()))}
    ranked = pd.DataFrame({"case": CASES, "curve": "auroc", "positives": [0.0, 1.0] * 4, "score": 0.5})
    with pytest.raises(InputError, match="skips auroc in 2 cases"):
        cohortgate.compare(*(unchecked(declarations=declared, rankings=own) for own in (ranked, ranked[:6])))


@pytest.mark.parametrize(
    "changes",
    [
        {"rows": without("within")},
        {"rows": setting("error", numerator=0, denominator=0)},
        {"rows": without(), "unscored": ["c6", "c7"]},
    ],
)
def test_undefined_and_unscored_cases_are_left_to_the_rules(changes):
    cohortgate.compare(unchecked(), unchecked(**changes))


def test_a_label_that_became_uncertain_is_no_skip():
    scores = pd.DataFrame({"case": CASES, "mass": [0.2, 0.7] * 4})
    old, new = (
        cohortgate.score(
            "classification", scores.assign(mass=[0, 1] * 3 + [0, last]), scores, uncertain="ignore"
        )
        for last in (1, -1)
    )
    assert cohortgate.compare(old, new, on="shared").judgement.cases == 7


def test_with_no_baseline_the_seeds_are_still_held_to_each_other():
    one, other = Named("one", unchecked()), Named("other", unchecked(FOUND.assign(mm=11.0)))
    refuse_incomparable([], [one])
    refuse_incomparable([], [one, other])
    with pytest.raises(InputError, match="unit is"):
        refuse_incomparable([], [other, Named("third", declaring(unit="cm"))])
