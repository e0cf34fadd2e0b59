import numpy as np
import pytest
from scipy import stats

from tests.gate.scenes import LEVEL, WOBBLE, compared, verdicts


def test_without_rules_the_headlines_are_watched_everywhere():
    site = np.repeat(["A", "B", "C"], [10, 6, 4])
    found = compared(LEVEL, LEVEL + WOBBLE + np.repeat([-0.05, 0.05], 10), site=site)
    assert (found.verdict, verdicts(found)) == ("fail", {None: "pass", "A": "fail"})
    assert [(part.level, part.patients) for part in found.judgement.untested] == [("B", 6), ("C", 4)]


def test_all_watches_are_one_family_under_holms_correction():
    worse = LEVEL + WOBBLE - 0.0055
    own = stats.ttest_rel(worse, LEVEL, alternative="less").pvalue
    assert 0.0125 < own < 0.025
    before, after = dict.fromkeys("abcd", LEVEL), dict.fromkeys("bcd", LEVEL + WOBBLE) | {"a": worse}
    for names, tests, verdict in (("a", 1, "fail"), ("aab", 2, "fail"), ("abcd", 4, "pass")):
        found = compared(before, after, {"watch": [{"metric": name} for name in names]})
        assert (found.verdict, len(found.checks)) == (verdict, tests)
        assert found.checks[0].p_value == pytest.approx(tests * own)
        assert any("deserve a look: a." in note for note in found.notes) == (verdict == "pass")


def test_no_failure_contradicts_its_own_interval():
    (check,) = compared(LEVEL, LEVEL + WOBBLE - 0.0045).checks
    assert check.p_value < 0.05
    assert (check.high > 0, check.verdict) == (True, "pass")


@pytest.mark.parametrize(
    ("shift", "margin", "verdict"), [(0.03, 0.02, "fail"), (0.03, 0.03, "pass"), (-1, 0, "pass")]
)
def test_only_harm_past_the_margin_blocks(shift, margin, verdict):
    rules, options = {"watch": {"metric": "*", "margin": margin}}, {"lower_is_better": ["m"]}
    assert compared(LEVEL, LEVEL + WOBBLE + shift, rules, options=options).verdict == verdict


def test_a_watch_with_nothing_testable_is_inconclusive():
    before = {"m": LEVEL, "rare": np.where(np.arange(20) < 9, 0.8, np.nan)}
    rules = {"watch": [{"metric": "m"}, {"metric": "rare"}, {"metric": "rare"}]}
    found = compared(before, before, rules, options={"blanks": "undefined"})
    assert [(check.metric, check.verdict) for check in found.checks] == [
        ("m", "pass"),
        ("rare", "inconclusive"),
    ]
    assert compared(LEVEL[:9], LEVEL[:9] - 0.5).verdict == "inconclusive"


def test_the_detectable_drop_is_found_four_times_in_five():
    (check,) = compared(LEVEL, LEVEL + WOBBLE).checks
    power = stats.nct.sf(stats.t.ppf(0.975, 19), 19, check.detectable / stats.sem(WOBBLE))
    assert power == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("cases", [1, 3])
def test_the_detectable_drop_of_a_proportion_allows_for_the_variance_that_it_adds(cases):
    def losing(count):
        patient = np.repeat(range(50), cases)
        return compared(np.ones(50 * cases), 1.0 * (patient >= count), patient=patient).checks[0]

    first_found = next(count for count in range(50) if losing(count).verdict == "fail")
    assert 0.8 <= stats.binom.sf(first_found - 1, 50, losing(0).detectable) < 0.98


def test_a_candidate_cannot_escape_by_having_no_values():
    after = {"a": LEVEL + WOBBLE, "b": np.where(np.arange(20) < 5, 0.1, np.nan)}
    found = compared(dict.fromkeys("ab", LEVEL), after, options={"blanks": "undefined"})
    assert [(check.metric, check.verdict) for check in found.checks] == [("a", "pass"), ("b", "inconclusive")]
