import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.gate.auroc import AUROC, Scenario
from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.auroc import Area


def area(scores, positive):
    return Area.of(AUROC, np.asarray(scores, float), positive, np.arange(len(scores)), len(scores))


def delong(before, after, positive):
    """DeLong, DeLong and Clarke-Pearson (1988), from the table of all pairs."""
    wins = np.array([(np.sign(s[positive, None] - s[~positive]) + 1) / 2 for s in (before, after)])
    covariance = np.cov(wins.mean(axis=2)) / positive.sum() + np.cov(wins.mean(axis=1)) / (~positive).sum()
    contrast = np.array([-1, 1])
    return stats.norm.interval(
        0.95, contrast @ wins.mean(axis=(1, 2)), np.sqrt(contrast @ covariance @ contrast)
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_replicate_is_the_area_without_that_patient(seed):
    rng = np.random.default_rng(seed)
    scores, positive, patient = rng.integers(0, 6, 60) * 1.0, rng.random(60) < 0.4, rng.integers(0, 14, 60)
    expected = [roc_auc_score(positive[patient != p], scores[patient != p]) for p in range(15)]
    found, weights = Area.of(AUROC, scores, positive, patient, 15), rng.integers(0, 4, 15)
    np.testing.assert_allclose(found.replicates, expected, atol=1e-14)
    weighted = roc_auc_score(positive, scores, sample_weight=weights[patient])
    assert found.values(1.0 * weights[None]) == pytest.approx([weighted])


@pytest.mark.parametrize(("patients", "tolerance"), [(200, 0.025), (500, 0.01), (2000, 0.003)])
@pytest.mark.parametrize("decimals", [0, 8])
def test_the_paired_interval_agrees_with_delongs(patients, tolerance, decimals):
    rng = np.random.default_rng(patients)
    positive, shared = rng.random(patients) < 0.4, rng.normal(size=patients)
    before, after = (
        np.round(k * positive + shared + rng.normal(size=patients), decimals) for k in (1.8, 1.5)
    )
    low, high = delong(before, after, positive)
    found = Contrast([area(before, positive)], [area(after, positive)]).interval()
    assert found[0] <= low
    assert found[1] >= high
    np.testing.assert_allclose(found, (low, high), atol=tolerance * (high - low) / 2)


def test_perfect_rankings_prove_only_what_the_rarer_class_can():
    positive = np.arange(1000) < 50
    same = Contrast([area(positive, positive)], [area(positive, positive)])
    assert Claim.no_worse(same, 0.05).verdict() is Verdict.INCONCLUSIVE
    assert Claim.no_worse(same, 0.05).patients_needed() == (1200, Verdict.PASS)  # 3 in 60 positives are 5%.
    assert Claim.no_worse(same, 0.07).verdict() is Verdict.PASS
    assert Claim(Quantity(Contrast([], same.candidate)), 0.95, 1).verdict() is Verdict.INCONCLUSIVE


def test_nine_positive_patients_are_too_few_for_any_margin():
    positive = np.arange(1000) < 9
    same = Contrast([area(positive, positive)], [area(positive, positive)])
    assert Claim.no_worse(same, 0.9).verdict() is Verdict.INCONCLUSIVE


@pytest.mark.parametrize(
    ("scenario", "patients"),
    [
        (Scenario(0.95, margin=0.15, prevalence=0.5), 50),
        (Scenario(0.75, margin=0.15, most_cases=4), 50),
        (Scenario(0.95, margin=0.05, prevalence=0.5, correlation=1, harm="collapse"), 50),
    ],
    ids=["high", "clustered", "collapse"],
)
def test_false_passes_at_the_margin_are_rare(scenario, patients):
    assert (scenario.false_passes(patients, 400) <= [0.05, 0.025]).all()


def test_an_equally_good_model_passes():
    rng = np.random.default_rng(0)
    claims = [Claim.no_worse(Scenario(margin=0, correlation=0.9).contrast(rng, 400), 0.05) for _ in range(40)]
    assert sum(claim.verdict() is Verdict.PASS for claim in claims) >= 36


def test_a_results_own_interval_holds_the_true_area_and_little_more():
    assert 0.92 < Scenario(0.9).coverage(100, 400) < 0.98
