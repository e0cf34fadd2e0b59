import numpy as np
import pytest
from scipy import stats

from benchmarks.gate.cohorts import DICE, PLAIN, means
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.gaffke import gaffke_bound


@pytest.mark.parametrize("patients", [10, 40, 2500])
@pytest.mark.parametrize("most_cases", [1, 4])
def test_the_bound_is_the_percentile_of_randomly_weighted_means(patients, most_cases):
    rng = np.random.default_rng(patients)
    cases = rng.integers(1, most_cases + 1, patients)
    before, after = rng.beta(8, 2, (2, patients)) * cases
    contrast = Contrast([sample_of(DICE, before, cases)], [sample_of(DICE, after, cases)])
    weights = rng.standard_exponential((min(200_000, 20_000_000 // patients), patients + 1))
    for side, level in ((-1, 0.025), (1, 0.975)):
        changes, sizes = np.append(after - before, side * cases.max()), np.append(cases, cases.max())
        reach = np.quantile(weights @ changes / (weights @ sizes), level) - contrast.value
        assert gaffke_bound(contrast, side, 1) - contrast.value == pytest.approx(reach, rel=0.03)


@pytest.mark.parametrize(("successes", "trials"), [(20, 20), (17, 20), (50, 100), (1, 10), (0, 10)])
def test_on_binary_outcomes_it_is_clopper_and_pearsons(successes, trials):
    contrast = Contrast([], means(DICE, np.arange(trials) < successes))
    expected = stats.binomtest(successes, trials).proportion_ci()
    assert [gaffke_bound(contrast, side, 1) for side in (-1, 1)] == pytest.approx(list(expected), abs=2e-3)


def test_a_metric_with_no_range_has_no_worst_case():
    assert gaffke_bound(Contrast([], means(PLAIN, np.arange(20))), -1, 1) is None
