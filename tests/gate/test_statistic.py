"""Rules on a median or a percentile, and on a signed bias."""

import numpy as np
import pytest

import cohortgate
from cohortgate import InputError
from tests.gate.scenes import LEVEL, WOBBLE, compared, replaced, required, scored

DISTANCE = {"options": {"lower_is_better": ["m"]}}
BIAS = {"options": {"near_zero": ["m"]}}
NOISE = np.random.default_rng(0).normal(0, 0.05, (2, 100))
NOISE -= NOISE.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(("statistic", "level", "verdict"), [("median", 50, "pass"), ("p95", 95, "fail")])
def test_a_statistic_sees_its_own_part_of_the_cases(statistic, level, verdict):
    before = np.linspace(1, 5, 100)
    after = np.where(before > 4.4, 80, before)
    rule = {"metric": "m", "statistic": statistic, "margin": 1}
    for check in compared(before, after, {"require": rule, "watch": rule}, **DISTANCE).checks:
        assert (check.label, check.verdict) == (f"{statistic} m", verdict)
        assert (check.baseline, check.candidate) == pytest.approx(
            np.percentile([before, after], level, axis=1)
        )


def test_a_goal_shows_the_interval_of_the_result_in_each_subgroup():
    described = {
        "site": ["a", "b"] * 50,
        "patient": np.arange(100) // 3,
        "options": {"statistics": ["median"]},
    }
    before, after = (scored(own, **described) for own in NOISE)
    goals = [{"metric": "m", "statistic": own, "at_least": -1, "by": "site"} for own in ("mean", "median")]
    expected = [
        (found["m"].low, found["m"].high)
        for own in (after, after.statistics["median"])
        for found in (own.metrics, *own.subgroups["site"].values())
    ]
    assert [(c.low, c.high) for c in cohortgate.compare(before, after, {"require": goals}).checks] == expected


def test_a_goal_leaves_out_the_case_that_the_baseline_lost():
    after, lossy = replaced(LEVEL + WOBBLE, {0: 0.1}), {"options": {"blanks": "unscored"}}
    check = required(replaced(LEVEL, {0: np.nan}), after, {"at_least": 0.79}, **lossy)
    own = scored(replaced(after, {0: np.nan}), **lossy).metrics["m"]
    assert (check.verdict, check.low, check.high) == ("pass", own.low, own.high)


@pytest.mark.parametrize(
    ("bias", "verdict"),
    [(0, "pass"), (0.095, "inconclusive"), (0.2, "fail"), (-0.095, "inconclusive"), (-0.2, "fail")],
)
def test_within_is_two_sided(bias, verdict):
    check = required(NOISE[0], NOISE[1] + bias, {"within": 0.1}, **BIAS)
    assert (check.verdict, check.good_side, check.estimate) == (verdict, "within", pytest.approx(bias))
    assert check.low < bias < check.high


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (0.5, 0.1, "pass"),
        (-0.5, -0.1, "pass"),
        (0.5, -0.4, "pass"),
        (0.1, -0.5, "fail"),
        (0, 0.3, "fail"),
        (0, -0.3, "fail"),
    ],
)
def test_a_bias_is_worse_when_it_is_further_from_zero(before, after, verdict):
    rule = {"metric": "m", "margin": 0.05}
    rules = {"require": rule, "watch": rule, "never_worse": "m"}
    found = compared(NOISE[0] + before, NOISE[1] + after, rules, **BIAS)
    for check in found.checks:
        assert (check.verdict, check.from_zero) == (verdict, True)
        assert (check.estimate, check.difference) == pytest.approx((abs(after) - abs(before), after - before))
        assert check.low < check.estimate < check.high
    assert not (found.broken if verdict == "pass" else found.fixed)


def test_a_sentinel_may_cross_zero_but_not_move_away_from_it():
    after = replaced(LEVEL, {0: -0.7, 1: -0.9})
    checks = compared(LEVEL, after, {"sentinels": ["c00", "c01"]}, **BIAS).checks
    assert [(c.verdict, c.estimate) for c in checks] == [("pass", -0.1), ("fail", 0.1)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"statistic": "p100", "margin": 1}, "not a known statistic"),
        ({"statistic": "median", "broken_by": 1, "max_share": 0.1}, "takes no statistic"),
        ({"within": 0.5}, "never negative"),
        ({"margin": 0.1, "guard": "strict"}, "worst_case"),
    ],
)
def test_a_rule_that_cannot_mean_anything_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        required(LEVEL, LEVEL, rule, options={"ranges": {"m": [0, 1]}})
