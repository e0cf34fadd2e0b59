import numpy as np
import pytest

import cohortgate
from tests.gate.scenes import LEVEL, WOBBLE, compared, replaced, scored, verdicts
from tests.results.study import Study, rod

UNSCORED, UNDEFINED = ({"options": {"blanks": meaning}} for meaning in ("unscored", "undefined"))


def test_never_worse_fails_on_any_worsening_in_any_subgroup():
    site, rules = ["A", *"B" * 19], {"never_worse": ["m"]}
    found = compared(LEVEL, replaced(LEVEL, {0: 0.799999, 1: 0.9}), rules, site=site)
    assert verdicts(found) == {None: "pass", "A": "fail", "B": "pass"}
    assert compared([0.1, 0.2, 0.3], [0.3, 0.2, 0.1], rules).verdict == "pass"
    assert compared([2, 3], [2, 4], rules, options={"lower_is_better": "m"}).verdict == "fail"


def test_never_worse_cannot_pass_a_value_that_vanished():
    found = compared([0.5, 0.5], [np.nan, 0.6], {"never_worse": "m"}, site=["A", "B"], **UNDEFINED)
    assert verdicts(found) == {None: "pass", "A": "inconclusive", "B": "pass"}


@pytest.mark.parametrize(
    ("before", "after", "blanks", "verdict"),
    [
        (0.5, 0.5, UNDEFINED, "pass"),
        (0.5, 0.4999, UNDEFINED, "fail"),
        (0.5, np.nan, UNDEFINED, "inconclusive"),
        (1, np.nan, UNDEFINED, "inconclusive"),
        (np.nan, 0, UNDEFINED, "inconclusive"),
        (np.nan, np.nan, UNDEFINED, "inconclusive"),
        (1, np.nan, UNSCORED, "inconclusive"),
    ],
)
def test_a_sentinel_may_not_get_worse_or_go_unseen(before, after, blanks, verdict):
    rules = {"sentinels": ["c01"], "max_unscored": 1}
    assert compared([1, before, 1], [0, after, 1], rules, **blanks).verdict == verdict


def test_a_case_unscored_on_one_side_leaves_both():
    before, after = replaced(LEVEL, {0: np.nan, 1: 0.1}), replaced(LEVEL, {0: 0.1, 1: np.nan})
    found = compared(before, after, {"never_worse": "m", "max_unscored": 2}, **UNSCORED)
    check = found.checks[0]
    assert (found.verdict, check.baseline, check.candidate, check.patients) == ("pass", 0.8, 0.8, 18)
    assert (found.broken, found.fixed, found.judgement.cases) == ([], [], 18)
    assert any("c00, c01" in note for note in found.notes)


@pytest.mark.parametrize(
    ("lost", "rules", "shift", "verdict"),
    [
        (1, {}, 0, "pass"),
        (2, {}, 0, "inconclusive"),
        (2, {}, -0.1, "fail"),
        (1, {"max_unscored": 0}, 0, "inconclusive"),
        (3, {"max_unscored": 0.15}, 0, "pass"),
        (2, {"max_unscored": 1}, 0, "inconclusive"),
    ],
)
def test_past_max_unscored_is_inconclusive_at_best(lost, rules, shift, verdict):
    after = replaced(LEVEL + WOBBLE + shift, dict.fromkeys(range(lost), np.nan))
    assert compared(LEVEL, after, rules, **UNSCORED).verdict == verdict


def test_no_case_scored_on_both_sides_is_inconclusive():
    sides = (scored(side, site=["A", "B"], **UNSCORED) for side in ([0.5, np.nan], [np.nan, 0.5]))
    rules = {
        "require": [
            {"metric": "m", "by": "site", **test}
            for test in ({"margin": 0}, {"at_least": 0}, {"broken_by": 0.1, "max_share": 0.1})
        ]
    }
    found = cohortgate.compare(*sides, rules | {"watch": {"metric": "m"}, "never_worse": "m"})
    assert {check.verdict for check in found.checks} == {"inconclusive"}


def test_a_missing_prediction_on_either_side_counts(tmp_path):
    pairs = {"a": (rod(1, 0), rod(1, 0)), "b": (rod(1, 0), rod(1, 0))}
    whole = Study.of(tmp_path / "whole", pairs).score()
    partial = Study.of(tmp_path / "partial", pairs | {"b": (rod(1, 0), None)}).score(missing="empty")
    rules = {"sentinels": "a"}
    for sides in ((whole, partial), (partial, whole)):
        assert cohortgate.compare(*sides, rules).verdict == "inconclusive"
        assert cohortgate.compare(*sides, rules | {"max_missing": 1}).verdict == "pass"
