import numpy as np
import pytest
from scipy import stats

from cohortgate import InputError
from cohortgate.report.wording import doubt
from tests.gate.scenes import LEVEL, WOBBLE, compared, required

DICE = {"options": {"ranges": {"m": [0, 1]}}}


def steady(patients, rule, loss=0, **described):
    before = np.full(patients, 0.8)
    return required(before, before + np.resize(WOBBLE, patients) - loss, rule, **described)


def test_a_guard_changes_no_interval_and_no_fail():
    checks = [steady(20, {"margin": 0.02, "guard": g}, 0.03, **DICE) for g in ("none", "usual", "worst_case")]
    assert len({(c.verdict, c.low, c.high, c.worst_case) for c in checks}) == 1
    assert (checks[0].verdict, checks[0].guarded, checks[2].guarded) == (
        "fail",
        checks[0].low,
        checks[0].worst_case,
    )


def test_when_only_the_guard_blocks_the_check_says_so_and_how_many_patients_lift_it():
    rule = {"margin": 0.05, "guard": "worst_case"}
    check = steady(20, rule, **DICE)
    assert (check.verdict, check.would_settle_as) == ("inconclusive", "pass")
    assert check.guarded == pytest.approx(0.025 ** (1 / 20) - 1, abs=0.002)  # 1 patient in 6 may lose all.
    assert "the interval clears the limit, but the worst_case guard does not" in check.reason
    assert steady(check.patients_needed + 1, rule, **DICE).verdict == "pass"
    assert steady(check.patients_needed - 3, rule, **DICE).verdict == "inconclusive"


@pytest.mark.parametrize(("loss", "way"), [(0.018, "pass"), (0.022, "fail")])
def test_more_patients_would_settle_it_one_way(loss, way):
    check = steady(20, {"margin": 0.02}, loss)
    assert doubt(check).endswith(f"patients like these would settle it as a {way}.")
    assert steady(2 * check.patients_needed, {"margin": 0.02}, loss).verdict == way


def test_a_rules_guard_overrides_the_files_and_every_check_shows_the_worst_case():
    rules = {
        "guard": "worst_case",
        "require": [{"metric": "m", "margin": 0.05}, {"metric": "m", "margin": 0.05, "guard": "usual"}],
        "watch": {"metric": "m"},
        "never_worse": "m",
    }
    checks = compared(LEVEL, LEVEL + WOBBLE, rules, **DICE).checks
    assert [(c.guard, c.verdict) for c in checks[:2]] == [("worst_case", "inconclusive"), ("usual", "pass")]
    assert [c.worst_case for c in checks] == [checks[0].guarded] * 4


def test_without_a_guard_an_interval_with_no_width_proves_nothing():
    outcomes = np.arange(400) % 2
    check = required(outcomes, outcomes, {"margin": 0.05, "guard": "none"}, patient=np.arange(400) // 2)
    assert (check.verdict, check.low, check.high, check.patients_needed) == ("inconclusive", 0, 0, None)
    assert "no width proves nothing" in check.reason


def test_a_note_on_an_interval_with_no_width_is_for_passes_that_no_guard_protects():
    outcomes, rules = np.arange(400) % 2, {"require": {"metric": "m", "margin": 0.05}}
    found = [compared(own, own, rules, patient=np.arange(400) // 2) for own in (outcomes, outcomes / 2)]
    assert [(own.verdict, "no width" in " ".join(own.notes)) for own in found] == [
        ("pass", False),
        ("pass", True),
    ]


def test_an_unbounded_mean_has_no_worst_case():
    assert steady(20, {"margin": 0.05}).worst_case is None
    with pytest.raises(InputError, match=r"m has no worst case.*ranges="):
        steady(20, {"margin": 0.05, "guard": "worst_case"})


def test_a_goal_for_a_percentile_needs_patients_beyond_it():
    """The largest of n values is under the 95th percentile with a chance of 0.95 ** n."""
    rule, enough = {"statistic": "p95", "at_most": 5}, int(np.ceil(np.log(0.025) / np.log(0.95)))
    few, many = (required(np.zeros(n), np.linspace(1, 2, n), rule) for n in (enough - 1, enough))
    assert (few.verdict, few.guarded, few.patients_needed) == ("inconclusive", None, enough)
    assert (many.verdict, many.guarded) == ("pass", 2)


def test_a_goal_for_a_median_is_guarded_by_the_sign_tests_bound():
    after = np.random.default_rng(0).lognormal(size=50)
    check = required(after, after, {"statistic": "median", "at_most": 3})
    assert check.worst_case == pytest.approx(stats.quantile_test(after).confidence_interval().high)


def test_a_margin_on_a_percentile_needs_a_patient_in_the_tail():
    """Fewer than 59 patients lack anybody past the 95th percentile more than one time in 20."""
    rule, distance = {"statistic": "p95", "margin": 1}, {"options": {"lower_is_better": ["m"]}}
    few, many = (steady(patients, rule, **distance) for patients in (58, 59))
    assert (few.verdict, few.patients_needed, many.verdict) == ("inconclusive", 59, "pass")
