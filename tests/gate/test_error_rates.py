"""A quick, seeded version of `benchmarks.gate.errors`."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortgate
from benchmarks.gate import cohorts, exact, nih, power, ranking, watch
from benchmarks.gate.errors import errors, worst_cell
from benchmarks.gate.scenarios import Family, families
from cohortgate.gate.claim import Claim
from cohortgate.gate.verdict import Verdict
from tests.gate.scenes import required

FAMILIES = families()
UNEVEN = "1 or 10 cases, correlation 0.5 (all or none)"


@pytest.mark.parametrize(
    ("name", "scenario", "patients", "trials"),
    [
        ("normal", "1 case", 20, 2000),
        ("normal", "1 or 10 cases, correlation 0.5", 22, 2000),
        ("clustered", f"margin 0.1, 0% gained, {UNEVEN}", 175, 1000),
        ("clustered", "margin 0.1, 0% gained, 1-4 cases, correlation 0.5 (all or none)", 175, 1000),
        ("f1", f"margin 0.1, 1% errors, more misses, {UNEVEN}", 200, 1000),
        ("power", "t test's power about 50%", 20, 2000),
    ],
)
def test_hard_cells_are_within_their_targets(name, scenario, patients, trials):
    family = FAMILIES[name]
    allowed = family.target + math.sqrt(family.target / trials)
    assert errors(family, scenario, patients, trials, (0, 0)) / trials <= allowed


def test_only_the_worst_case_guard_holds_against_rare_collapses():
    usual, worst_case = (
        errors(FAMILIES["collapse"], "margin 0.02", 20, 300, (0, 0), guard) / 300
        for guard in ("usual", "worst_case")
    )
    assert (usual, worst_case) == (pytest.approx(0.58, abs=0.1), 0)


@pytest.mark.parametrize(
    ("name", "layout", "most"),
    [("Normal differences", (100, 5), 0.07), ("Most lose a little, a few gain much", (200, 20), 0.12)],
)
def test_a_watch_seldom_blocks_a_model_that_is_as_good(name, layout, most):
    assert watch.rates(watch.EQUAL[name], *layout, trials=200)[1] <= most


def test_a_watch_finds_a_harmed_subgroup_as_often_as_t_tests_do():
    fails, _, by_t = watch.rates(watch.EQUAL["Normal differences"], 200, 20, trials=100, loss=1)
    assert fails >= by_t > 0.25


def test_patients_who_all_agree_are_needed_in_the_published_number():
    assert not exact.passes(0, 0, 72, 0.05)
    assert exact.passes(0, 0, 73, 0.05)


def test_an_equally_good_model_does_pass():
    standard, none, usual, worst_case = power.DESIGNS["clustered"]().rates(400, loss=0, trials=100)
    assert standard - 0.05 < usual <= none
    assert worst_case > 0.75


@pytest.mark.realdata
def test_on_real_films_the_intervals_are_a_patient_bootstraps(real_data):
    study, models = nih.Study(real_data / "classification/nih"), nih.MODELS[:2]
    results = {model: study.result(model) for model in models}
    found = pd.DataFrame(nih.intervals(study, results, resamples=1_000))
    assert len(found) == 28
    assert found["width"].between(0.85, 1.15).all()
    (check,) = cohortgate.compare(*results.values(), {"watch": {"metric": "auroc/macro"}}).checks
    assert check.verdict is Verdict.FAIL
    assert (check.low, check.high) == pytest.approx((-0.0137, -0.0065), abs=2e-4)


def test_exact_rates_are_within_their_targets():
    assert 0.02 < exact.worst_margin([20, 37, 73]).rate <= 0.035
    assert 0.01 < exact.worst_margin([37, 73], "worst_case").rate <= 0.025
    assert 0.02 < exact.worst_share([72, 127]).rate <= 0.025
    assert exact.identical_passes(20, 0.05) == 0 < exact.identical_passes(80, 0.05)


def test_the_enumeration_skips_no_cohort():
    cohorts_of_20 = [
        (gained, lost, 20 - gained - lost) for gained in range(21) for lost in range(21 - gained)
    ]
    passing = [counts for counts in cohorts_of_20 if exact.passes(*counts[:2], 20, 0.1)]
    gain = exact.GAINS[30]
    expected = stats.multinomial.pmf(passing, 20, [gain, gain + 0.1, 0.9 - 2 * gain]).sum()
    assert exact.false_passes(20, 0.1)[30] == pytest.approx(expected)


def test_the_search_finds_the_worst_cell():
    trials = {
        name: lambda rng, n, guard, top=top: rng.random() < top / n for name, top in (("a", 4), ("b", 6))
    }
    cell, error = worst_cell(Family("", trials), effort=1, seed=0)
    assert (cell.patients, cell.scenario, cell.rate) == (20, "b", pytest.approx(0.3, abs=3 * error))


@pytest.mark.parametrize("model", ["beta", "all or none"])
def test_random_cohorts_have_the_stated_difference_and_correlation(model):
    rng = np.random.default_rng(0)
    f1 = cohorts.clustered(rng, 100_000, cohorts.micro_f1(0.15, 0.05, "misses"), "1-4 cases", 0.5, model)
    assert f1.value == pytest.approx(-0.05, abs=0.003)
    right = (
        cohorts.clustered(rng, 100_000, cohorts.binary(0, 0.1), "5 cases", 0.5, model).candidate[0].numerators
    )
    assert right.var() == pytest.approx(5 * 0.1 * 0.9 * (1 + 4 * 0.5), rel=0.03)


def test_a_simulated_cohort_gets_the_verdict_that_compare_gives():
    contrast = cohorts.clustered(np.random.default_rng(0), 60, cohorts.binary(0.02, 0.1), "1-4 cases", 0.5)
    cases = contrast.baseline[0].sizes[:, 0].astype(int)
    sides = [
        np.concatenate(
            [np.arange(count) < right for count, right in zip(cases, side[0].numerators, strict=True)]
        )
        * 1
        for side in (contrast.baseline, contrast.candidate)
    ]
    low = Claim.no_worse(contrast, 0).guarded("usual")
    for margin, verdict in ((1e-9 - low, "pass"), (-1e-9 - low, "inconclusive")):
        found = required(*sides, {"margin": margin}, patient=np.repeat(range(60), cases))
        assert found.verdict == Claim.no_worse(contrast, margin).verdict() == verdict


def test_ranking_metrics_keep_their_error_rates():
    false_passes, _, coverage = ranking.rates(ranking.true_values(50_000), 100, 200).T
    assert (false_passes <= 0.05).all()
    assert (coverage >= 0.9).all()
