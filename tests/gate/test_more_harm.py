"""More harm never improves a verdict."""

import numpy as np
import pandas as pd
import pytest

import cohortgate
from tests.gate.scenes import compared, replaced, scored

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
    assert check.high < check.limit or "the loss in c13 widens the interval" in check.reason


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
