import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from cohortgate.stats.kappa import cohen_kappa, cohen_terms, estimate_kappas, fleiss_terms


def test_fleiss_of_a_scene_worked_by_hand():
    # Agreement is (1 + 1/3 + 1 + 0) / 4, and the share of category 1 is (1 + 2/3 + 0 + 1/2) / 4.
    codes = np.array([[1, 1, 1], [1, 1, 0], [0, 0, 0], [1, 0, -1], [1, -1, -1]])
    (found,) = estimate_kappas([fleiss_terms(codes)], np.arange(5))
    chance = (13 / 24) ** 2 + (11 / 24) ** 2
    assert (found.value, found.denominator) == (pytest.approx((7 / 12 - chance) / (1 - chance)), 4)


def test_cohen_equals_scikit_learn_and_its_interval_is_over_patients():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (200, 2))
    codes[:100, 1] = codes[:100, 0]
    (once,) = estimate_kappas([cohen_terms(codes)], np.arange(200))
    (thrice,) = estimate_kappas([cohen_terms(codes.repeat(3, axis=0))], np.arange(200).repeat(3))
    assert once.value == pytest.approx(cohen_kappa_score(*codes.T))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))
    resampled = [cohen_kappa_score(*codes[rng.integers(0, 200, 200)].T) for _ in range(200)]
    assert (once.low, once.high) == pytest.approx(np.percentile(resampled, [2.5, 97.5]), abs=0.03)


def test_raters_who_never_vary_have_no_kappa_and_those_who_never_differ_no_interval():
    same, varied = np.zeros((20, 2), int), np.tile(np.arange(20)[:, None] % 2, 2)
    flat, perfect = estimate_kappas([fleiss_terms(same), cohen_terms(varied)], np.arange(20))
    assert (flat.value, perfect.value, perfect.low) == (None, 1, None)


@pytest.mark.parametrize("seed", range(10))
def test_kappa_equals_scikit_learns(seed):
    random = np.random.default_rng(seed)
    first = random.choice(list("ABCDE")[: 2 + seed % 4], 60)
    second = np.where(random.random(60) < seed / 10, first, random.choice(list("BCF"), 60))
    assert cohen_kappa(first.tolist(), second.tolist()) == pytest.approx(cohen_kappa_score(first, second))


def test_cohens_of_a_table_by_hand():
    assert cohen_kappa("YYYYYNNNNN", "YYYYNYYNNN") == 0.4
    assert np.isnan([cohen_kappa([], []), cohen_kappa("AA", "AA")]).all()
