"""What k of a task's trials would show, averaged over every way to draw them (Chen et al., 2021)."""

import numpy as np
from numpy.typing import ArrayLike

from cohortgate.stats.sums import Floats


def pass_at(passed: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """Return the chance that any of k trials passes. NaN where there are fewer than k."""
    return 1 - pass_all(np.subtract(trials, passed, dtype=np.float64), trials, k)


def pass_all(passed: ArrayLike, trials: ArrayLike, k: int) -> Floats:
    """Return the chance that all of k trials pass, C(passed, k) / C(trials, k), or NaN with too few."""
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}")
    good, total = np.broadcast_arrays(np.asarray(passed, np.float64), np.asarray(trials, np.float64))
    chance = np.ones(total.shape)
    for drawn in range(min(k, int(total.max(initial=0)))):
        chance *= np.maximum(good - drawn, 0) / np.maximum(total - drawn, 1)
    return np.where(total >= k, chance, np.nan)
