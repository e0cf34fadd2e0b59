"""More harm never improves a verdict."""

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate.core.metric import Metric
from cohortgate.gate.claim import Claim
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.ratio import sample_of
from tests.gate.scenes import compared, replaced, scored, verdicts

pytestmark = pytest.mark.usefixtures("few_resamples")


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr("cohortgate.stats.bootstrap.RESAMPLES", 400)


@pytest.mark.parametrize("patients", [20, 40])
@pytest.mark.parametrize(
    "rules", [None, {"require": {"metric": "m", "margin": 0.01}}], ids=["watch", "require"]
)
def test_one_collapse_does_not_hide_what_every_patient_lost(patients, rules):
    before = np.linspace(0.8, 0.95, patients)
    assert compared(before, before - 0.02, rules).verdict == "fail"
    found = compared(before, replaced(before - 0.02, {13: 0.05}), rules)
    (check,) = found.checks
    assert (found.verdict, found.broken[0].case) == ("fail", "c13")
    assert (
        check.high < check.limit or "the loss in c13 is so large that it widens the interval" in check.reason
    )


def test_one_collapsed_seed_does_not_hide_what_every_seed_lost():
    rng = np.random.default_rng(0)
    ease = rng.normal(0, 0.04, 200)
    baseline, candidate = (
        [scored(mean + ease + rng.normal(0, 0.02, 200)) for mean in means]
        for means in ([0.85] * 3, [0.8, 0.78, 0.5])
    )
    assert [cohortgate.compare(baseline, seed).verdict for seed in candidate] == ["fail"] * 3
    found = cohortgate.compare(baseline, candidate)
    assert found.verdict == "fail"
    assert found.checks[0].high > 0
    assert "The candidate's worst seed for m is candidate 3, with 0.50" in " ".join(found.notes)


def rules_on(metric, *, by_case=True):
    """Every kind of rule, with limits that the first candidate breaks about half of the time."""
    tests = [{"margin": 0.01}, {"at_least": 0.8}, {"margin": 0.01, "by": "all", "guard": "none"}]
    tests += [{"broken_by": 0.05, "max_share": 0.1}, {"margin": 0, "statistic": "median"}] * by_case
    watches = [{"by": "all"}, {"margin": 0.01}, *[{"statistic": "p25"}] * by_case]
    return {
        "require": [{"metric": metric, **test} for test in tests],
        "watch": [{"metric": metric, **watch} for watch in watches],
        "never_worse": metric,
        "sentinels": ["c01"] * by_case,
    }


def harmed(rng, values, size):
    """Lower a few scores by much, or many by a little, in one seed or in all."""
    seeds = rng.random((len(values), 1)) < rng.choice([0.4, 1])
    cases = rng.random(values.shape[1]) < rng.choice([0.03, 0.1, 0.5, 1])
    return values - seeds * cases * rng.exponential(size * rng.choice([0.1, 1, 10]), values.shape)


def means(rng, cases):
    return 0.8 + rng.normal(0, 0.05, cases), 0.02, lambda own, cohort: scored(own, **cohort), rules_on("m")


def outcomes(rng, cases):
    def result(own, cohort):
        return scored((own > 0.5) * 1, **cohort)

    return 0.8 + rng.normal(0, 0.2, cases), 0.2, result, rules_on("m")


def rankings(rng, cases):
    labels = np.arange(cases) % 2
    table = pd.DataFrame({"case": [f"c{number:02}" for number in range(cases)]})

    def result(own, cohort):
        scores = own * (2 * labels - 1)
        return cohortgate.score(
            "classification",
            table.assign(a=labels, b=1 - labels),
            table.assign(a=scores, b=-scores + ease / 2 * (1 - 2 * labels)),
            cohort=table.assign(**cohort),
            threshold=0,
        )

    ease = rng.normal(0.8, 1, cases)
    return ease, 0.3, result, rules_on(["auroc/a", "auroc/macro"], by_case=False)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("scene", [means, outcomes, rankings])
def test_making_the_candidate_worse_never_turns_a_fail_into_a_pass(scene, seed):
    rng = np.random.default_rng(seed)
    cases, seeds = rng.choice([40, 60, 100]), rng.choice([1, 1, 3])
    patient = np.sort(rng.integers(0, cases, cases)) if seed % 2 else np.arange(cases)
    cohort = {"patient": patient, "site": np.array(["a", "b"])[patient // 2 % 2]}
    ease, size, result, rules = scene(rng, cases)
    before, after = ease + rng.normal(0, size, (2, seeds, cases))
    baseline, after, failed = [result(own, cohort) for own in before], after - size, set()
    for _ in range(4):
        checks = cohortgate.compare(baseline, [result(own, cohort) for own in after], rules).checks
        verdicts = {(c.rule, c.test, c.guard, c.limit, c.subject, c.case): c.verdict for c in checks}
        assert [key for key in failed if verdicts[key] == "pass"] == []
        failed |= {key for key, verdict in verdicts.items() if verdict == "fail"}
        after = harmed(rng, after, size)
    assert failed


def test_losing_a_rare_class_in_all_three_who_have_it_fails():
    cases = pd.DataFrame({"case": range(40), "common": np.arange(40) % 2, "rare": np.arange(40) < 3}) * 1
    sides = [cohortgate.score("classification", cases, own) for own in (cases, cases.assign(rare=0))]
    assert cohortgate.compare(*sides, {"watch": {"metric": "sensitivity/macro"}}).verdict == "fail"


def test_a_flood_of_false_marks_in_one_patient_does_not_hide_the_others():
    hits, marks = np.full(40, 3), 4 + np.arange(40) % 2
    for after in (marks, replaced(marks, {7: 500})):
        precision = Contrast(
            [sample_of(Metric.share(), hits, hits)], [sample_of(Metric.share(), hits, after)]
        )
        assert Claim.no_worse(precision, 0.1).verdict() == "fail"


@pytest.mark.parametrize("rules", [None, {"require": {"metric": "m", "margin": 0.01}}, {"never_worse": "m"}])
def test_having_no_value_in_the_hardest_cases_earns_no_pass(rules):
    before = np.r_[np.linspace(0.8, 0.9, 28), np.full(12, 0.2)]
    after = np.where(before > 0.5, before - 0.03, np.nan)
    (check,) = compared(before, after, rules, options={"blanks": "undefined"}).checks
    assert (check.difference > 0, check.verdict) == (True, "inconclusive")
    assert check.reason.endswith("28 patients are shown to be worse, by 0.03")


def test_a_subgroup_does_not_escape_a_watch_by_losing_its_patients():
    before, site = np.linspace(0.8, 0.9, 200), np.where(np.arange(200) % 10, "a", "b")
    after = np.where(site == "a", before + 0.01, np.where(np.arange(200) < 80, before - 0.1, np.nan))
    assert verdicts(compared(before, after, site=site, options={"blanks": "undefined"}))["b"] == "fail"


@pytest.mark.parametrize(
    ("size", "gains", "verdict"),
    [(10, [0.06] * 190, "fail"), (100, [8, *[-0.02] * 99], "fail"), (10, [0.4, *[-0.02] * 9] * 19, "pass")],
    ids=["ordinary gains", "one freak", "a few gain much"],
)
def test_only_a_pattern_of_large_gains_excuses_a_subgroup(size, gains, verdict):
    change = np.r_[np.full(size, -0.02), gains] + np.resize([-0.001, 0.001], 200)
    found = compared(np.zeros(200), change, site=np.where(np.arange(200) < size, "a", "b"))
    assert verdicts(found)["a"] == verdict
    assert ("can easily include none of them" in " ".join(found.notes)) == (verdict == "pass")


def test_one_collapsed_seed_among_sound_ones_is_no_pass():
    rng = np.random.default_rng(0)
    sides = [[scored(rng.normal(mean, 0.02, 50)) for mean in own] for own in ([0.85] * 3, [0.86, 0.85, 0.5])]
    (check,) = cohortgate.compare(*sides).checks
    assert (check.verdict, check.reason[:27]) == ("inconclusive", "the worst seed is far below")
