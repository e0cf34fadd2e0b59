import numpy as np
import pytest
from scipy import stats

from benchmarks.gate.cohorts import PLAIN, means
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.harm import Harm


def p_value(losses):
    return Harm(Contrast(means(PLAIN, losses), means(PLAIN, 0 * losses)), 0, 1).p_value


def t_test(losses):
    return stats.ttest_1samp(losses, 0, axis=-1, alternative="greater").pvalue


def test_with_no_large_loss_it_is_the_t_test():
    losses = np.linspace(-1, 1.6, 30)
    assert p_value(losses) == pytest.approx(t_test(losses))


@pytest.mark.parametrize("seed", range(8))
def test_it_is_the_best_t_test_under_any_cap(seed):
    losses = np.random.default_rng(seed).lognormal(size=25) - 0.7
    caps = np.geomspace(0.01, losses.max(), 5_000)[:, None]
    assert p_value(losses) == pytest.approx(t_test(np.minimum(losses, caps)).min(), rel=1e-3)


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_larger_loss_is_never_weaker_evidence(seeds):
    rng = np.random.default_rng(seeds)
    for _ in range(30):
        before, after = rng.normal(size=(2, seeds, 15)) + rng.normal(0, 0.2, (2, seeds, 1)) - [[[0]], [[0.5]]]
        found = []
        for _ in range(6):
            found.append(Harm(Contrast(means(PLAIN, *before), means(PLAIN, *after)), 0, 1).p_value)
            after = after.copy()
            after[rng.integers(seeds), rng.choice([slice(None), rng.integers(15)])] -= rng.lognormal(0, 2)
        assert (np.diff(np.log(np.maximum(found, 1e-6))) < 1e-3).all()
