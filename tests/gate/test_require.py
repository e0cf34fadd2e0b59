import numpy as np
import pytest
from scipy import stats

from tests.gate.scenes import LEVEL, WOBBLE, compared, replaced, required, scored, verdicts

LOWER = {"options": {"lower_is_better": ["m"]}}


@pytest.mark.parametrize(
    ("shift", "margin", "verdict"),
    [
        (-0.015, 0.02, "pass"),
        (-0.016, 0.02, "inconclusive"),
        (-0.024, 0.02, "inconclusive"),
        (-0.025, 0.02, "fail"),
        (0.005, 0, "pass"),
        (0.004, 0, "inconclusive"),
        (-0.005, 0, "fail"),
    ],
)
def test_the_whole_interval_decides_in_either_direction(shift, margin, verdict):
    after = LEVEL + shift + WOBBLE
    check = required(LEVEL, after, {"margin": margin})
    assert (check.verdict, check.limit, check.patients) == (verdict, -margin, 20)
    assert (check.baseline, check.candidate, check.difference) == pytest.approx((0.8, 0.8 + shift, shift))
    assert (check.low, check.high) == pytest.approx(
        tuple(stats.ttest_rel(after, LEVEL).confidence_interval())
    )
    mirrored = required(-LEVEL, -after, {"margin": margin}, **LOWER)
    assert (mirrored.verdict, mirrored.limit, mirrored.good_side) == (verdict, margin, "below")
    assert (mirrored.low, mirrored.high) == pytest.approx((-check.high, -check.low))


def test_rounding_is_no_worsening():
    assert required(np.full(20, 0.1 + 0.2), np.full(20, 0.3), {"margin": 0}).verdict == "pass"


def test_the_unit_is_the_patient():
    change = np.repeat(WOBBLE, 3)
    check = required(np.full(60, 0.8), 0.8 + change, {"margin": 0.004}, patient=np.repeat(range(20), 3))
    assert (check.verdict, check.patients) == ("inconclusive", 20)
    assert check.high == pytest.approx(stats.ttest_1samp(WOBBLE, 0).confidence_interval().high)


def test_under_ten_patients_is_inconclusive_with_the_figures_shown():
    nine, ten = (required(LEVEL[:n], LEVEL[:n] - 0.5 + WOBBLE[:n], {"margin": 0.02}) for n in (9, 10))
    assert (nine.verdict, nine.patients_needed, ten.verdict) == ("inconclusive", 10, "fail")
    assert nine.low < nine.difference < nine.high < -0.4
    assert "9 with a denominator" in nine.reason


def test_patients_needed_is_the_first_size_that_settles_it():
    def settles(n):
        return stats.t.ppf(0.975, n - 1) * 0.01 / np.sqrt(n - 1) <= 0.002

    needed = required(LEVEL, LEVEL + WOBBLE, {"margin": 0.002}).patients_needed
    assert (settles(needed - 1), settles(needed)) == (False, True)
    on_the_limit = required(LEVEL, LEVEL + WOBBLE, {"margin": 0})
    assert on_the_limit.patients_needed is None
    assert on_the_limit.reason.startswith("the estimate is at the limit")


@pytest.mark.parametrize("cases", [1, 2, 50])
def test_twenty_identical_binary_patients_prove_no_margin_of_five_points(cases):
    right = np.ones(20 * cases)
    check = required(right, right, {"margin": 0.05}, patient=np.repeat(range(20), cases))
    assert check.verdict == "inconclusive"
    assert check.patients_needed == 73  # 73 is the first n past z² / 0.05 - z².


def test_a_column_that_is_binary_on_one_side_only_is_no_proportion():
    after = 0.9 + WOBBLE
    for sides in ((np.ones(20), after), (after, np.ones(20))):
        check = required(*sides, {"margin": 0.2})
        assert check.high - check.low == pytest.approx(2 * 0.0048, abs=1e-4)


def test_by_checks_subgroups_beside_the_whole_cohort():
    after, size = LEVEL + WOBBLE + np.repeat([-0.05, 0.05], 10), np.repeat(["small", "large"], 10)

    def by(axes):
        rules = {"require": {"metric": "m", "margin": 0.03, "by": axes}}
        return compared(LEVEL, after, rules, size=size)

    assert verdicts(by(["size"])) == verdicts(by("all")) == {None: "pass", "large": "pass", "small": "fail"}
    assert verdicts(by({"size": ["large"]})) == {None: "pass", "large": "pass"}
    assert by(["size"]).verdict == "fail"


@pytest.mark.parametrize(
    ("goal", "verdict"),
    [
        ({"at_least": 0.79}, "pass"),
        ({"at_least": 0}, "pass"),
        ({"at_least": 0.799}, "inconclusive"),
        ({"at_least": 0.81}, "fail"),
        ({"at_most": 0.81}, "pass"),
        ({"at_most": 0}, "fail"),
    ],
)
def test_a_goal_is_about_the_candidate_alone(goal, verdict):
    check = required(np.linspace(0.1, 0.9, 20), LEVEL + WOBBLE, goal)
    assert (check.verdict, check.estimate, check.difference) == (verdict, 0.8, 0.3)
    own = scored(LEVEL + WOBBLE).metrics["m"]
    assert (check.low, check.high) == (own.low, own.high)
    assert abs(check.guarded - 0.8) == pytest.approx(stats.t.ppf(0.975, 19) * stats.sem(WOBBLE))


@pytest.mark.parametrize(("share", "verdict"), [(0.45, "pass"), (0.1, "inconclusive"), (0.01, "fail")])
def test_broken_by_counts_patients_with_a_case_worse_by_that_much_or_more(share, verdict):
    # The first patient has two broken cases, the second one by exactly 0.3, and the third falls just short.
    before = np.full(40, 0.7)
    after = replaced(before, {0: 0.1, 1: 0.2, 2: 0.4, 3: 1.0, 4: 0.41})
    check = required(before, after, {"broken_by": 0.3, "max_share": share}, patient=np.repeat(range(20), 2))
    assert (check.verdict, check.estimate, check.patients) == (verdict, 0.1, 20)
    assert (check.low, check.high) == pytest.approx(tuple(stats.binomtest(2, 20).proportion_ci()))


def test_broken_by_in_a_subgroup_sees_only_its_cases():
    rules = {"require": {"metric": "m", "broken_by": 0.3, "max_share": 0.5, "by": "scan"}}
    after = replaced(LEVEL, {0: 0.1, 2: 0.1})
    found = compared(LEVEL, after, rules, patient=np.repeat(range(10), 2), scan=["a", "b"] * 10)
    assert {check.level: check.estimate for check in found.checks} == {None: 0.2, "a": 0.2, "b": 0}
