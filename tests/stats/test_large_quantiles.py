import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortgate
from cohortgate.core.metric import Metric
from cohortgate.stats import large_quantiles
from cohortgate.stats.estimator import resample
from cohortgate.stats.estimators.quantile import ESTIMATOR, quantile
from cohortgate.stats.families import CaseScores
from cohortgate.stats.large_bootstrap import LARGE_FROM
from cohortgate.stats.large_quantiles import resampled_quantiles

PATIENTS = 1_500


def sample(scores, patients, level):
    order = np.argsort(scores)[: np.count_nonzero(~np.isnan(scores))]
    sizes = np.bincount(patients[order], minlength=PATIENTS + 5)[:, None] * 1.0
    metric = Metric(estimator="quantile", parameters={"level": level})
    return CaseScores(ESTIMATOR, metric, sizes, scores[order], patients[order], in_large_cohort=True)


def pair(scene, level):
    """Two systems on patients who have several cases each."""
    rng = np.random.default_rng(1)
    patients = np.repeat(np.arange(PATIENTS), rng.geometric(0.5, PATIENTS))
    before = rng.normal(size=PATIENTS)[patients] + 0.3 * rng.normal(size=len(patients))
    after = before + 0.2 * rng.normal(size=len(patients))
    if scene == "ties":
        before, after = before.round(1), after.round(1)
    if scene == "few values":
        after[2:] = np.nan
    return [sample(own, patients, level) for own in (before, after)]


@pytest.mark.parametrize(
    ("scene", "level"), [("plain", 0.5), ("plain", 0.99), ("ties", 0.05), ("few values", 0.5)]
)
def test_each_side_and_their_difference_are_distributed_as_in_the_full_bootstrap(scene, level):
    samples = pair(scene, level)
    found, full = (
        [*own, own[1] - own[0]] for own in (resampled_quantiles(samples, level, quantile), resample(samples))
    )
    for own, expected in zip(found, full, strict=True):
        assert stats.ks_2samp(np.nan_to_num(own, nan=99), np.nan_to_num(expected, nan=99)).pvalue > 0.001


def test_every_patient_is_drawn_where_a_resample_goes_past_the_near_cases(monkeypatch):
    monkeypatch.setattr(large_quantiles, "_NEAR_ERRORS", 1)
    own = pair("plain", 0.5)[0]
    assert resampled_quantiles([own], 0.5, quantile) is None
    assert ESTIMATOR.interval(own) == tuple(np.percentile(resample([own])[0], [2.5, 97.5]))


def test_a_large_cohorts_median_has_the_binomial_interval():
    scores = np.random.default_rng(0).lognormal(size=LARGE_FROM)
    cases = pd.DataFrame({"case": np.arange(LARGE_FROM)})
    result = cohortgate.score("table", cases, cases.assign(error=scores), statistics=["median"])
    found, exact = (
        result.statistics["median"].metrics["error"],
        stats.quantile_test(scores).confidence_interval(),
    )
    assert found.value == pytest.approx(np.median(scores))
    assert [found.low, found.high] == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))
