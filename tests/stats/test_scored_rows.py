import numpy as np
import pytest

from cohortgate.stats.scored_rows import falling


@pytest.mark.parametrize("count", [0, 1, 5_000])
def test_falling_scores_keep_ties_in_order(count):
    scores = np.random.default_rng(0).choice([-np.inf, -0.0, 0.0, 0.25, 1.0], count)
    np.testing.assert_array_equal(falling(scores), np.argsort(-scores, kind="stable"))
