import math

import numpy as np
import pytest
from scipy import optimize, stats

from cohortgate.stats.confidence import Binomial, Student, Tango, holm

METHODS = [
    Student(0.1, 0.02, 19),
    Tango(3, 7, 40),
    Tango(0, 0, 20),
    Binomial(3, 20),
]


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_bound_is_where_the_p_value_reaches_the_tail(method):
    low, high = method.bounds()
    assert (method.tails(low)[0], method.tails(high)[1]) == pytest.approx((0.025, 0.025))


def test_student_without_skew_is_scipys():
    assert Student(0.1, 0.02, 19).bounds() == pytest.approx(stats.t.interval(0.95, 19, 0.1, 0.02))


def test_halls_bounds_solve_his_cubic_and_reach_into_the_long_tail():
    values = np.random.default_rng(0).exponential(size=30)
    skew, error, n = stats.skew(values), stats.sem(values), len(values)
    low, high = Student(values.mean(), error, n - 1, skew / math.sqrt(n)).skewed_bounds()
    u = (values.mean() - np.array([low, high])) / error / math.sqrt(n)
    cubic = math.sqrt(n) * (u + skew * u**2 / 3 + skew**2 * u**3 / 27 + skew / (6 * n))
    assert cubic == pytest.approx(stats.t.ppf([0.975, 0.025], n - 1))
    assert high - values.mean() > values.mean() - low


def test_no_spread_leaves_no_doubt():
    certain = Student(0.5, 0, 9)
    assert (certain.bounds(), certain.tails(0.4), certain.tails(0.5)) == ((0.5, 0.5), (0, 1), (1, 1))


@pytest.mark.parametrize("counts", [(3, 7, 40), (0, 5, 20), (6, 0, 30), (10, 10, 20), (1, 1, 200)])
def test_tangos_bounds_are_those_of_a_likelihood_maximised_numerically(counts):
    gained, lost, pairs = counts
    observed = np.array([gained, lost, pairs - gained - lost])
    for bound in Tango(*counts).bounds():

        def chances(loss, bound=bound):
            return np.array([loss + bound, loss, 1 - 2 * loss - bound])

        fit = optimize.minimize_scalar(
            lambda loss: -observed @ np.log(chances(loss)),
            bounds=(max(0, -bound), (1 - bound) / 2),
            options={"xatol": 1e-12},
        )
        expected = pairs * chances(fit.x)
        assert ((observed - expected) ** 2 / expected).sum() == pytest.approx(
            stats.chi2.ppf(0.95, 1), rel=1e-4
        )


def test_tango_by_hand():
    z = stats.norm.ppf(0.975)
    assert Tango(0, 0, 20).bounds() == pytest.approx((-(z**2) / (20 + z**2), z**2 / (20 + z**2)))
    assert Tango(2, 8, 50).tails(0)[1] == pytest.approx(stats.norm.cdf(-6 / math.sqrt(10)))  # McNemar's test.
    assert Tango(0, 20, 20).bounds()[0] == pytest.approx(-1)


@pytest.mark.parametrize("successes", [0, 1, 7, 20])
def test_binomial_is_scipys_exact_test(successes):
    found = Binomial(successes, 20)
    assert found.bounds() == pytest.approx(tuple(stats.binomtest(successes, 20).proportion_ci()))
    assert found.tails(0.3) == pytest.approx(
        [stats.binomtest(successes, 20, 0.3, side).pvalue for side in ("greater", "less")]
    )


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert (holm([0.6, 0.7]), holm([])) == ([1, 1], [])
