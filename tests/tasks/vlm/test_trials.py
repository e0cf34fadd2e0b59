from itertools import combinations

import numpy as np
import pytest

from cohortgate.tasks.vlm.trials import pass_all, pass_at


@pytest.mark.parametrize("k", [1, 2, 3, 6])
def test_estimators_equal_the_mean_over_every_draw(k):
    draws = [list(combinations([True] * good + [False] * (6 - good), k)) for good in range(7)]
    for estimator, rule in [(pass_at, any), (pass_all, all)]:
        expected = [np.mean([rule(draw) for draw in own]) for own in draws]
        assert estimator(np.arange(7), np.full(7, 6), k) == pytest.approx(expected)


def test_too_few_trials_are_undefined():
    np.testing.assert_equal(pass_at([0, 1, 1], [0, 1, 2], 2), [np.nan, np.nan, 1])
    np.testing.assert_equal(pass_all([0, 1, 1], [0, 1, 2], 2), [np.nan, np.nan, 0])
    assert np.isnan(pass_at(1, 3, 10**12))


def test_many_trials_do_not_overflow():
    assert pass_all(1999, 2000, 1000) == pytest.approx(0.5)


def test_no_draws_are_refused():
    with pytest.raises(ValueError, match="at least 1"):
        pass_at([1], [1], 0)
