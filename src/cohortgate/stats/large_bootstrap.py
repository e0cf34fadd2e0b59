"""The bootstrap of a large cohort, without drawing every patient.

A resample matters only through its totals. The total of many patients, none of whom stands out, is normal,
with a covariance that has a closed form. So only those who do stand out are drawn one by one: the rare
events, the outliers, and everyone in a small subgroup or a rare class. They carry the skew. In a large
cohort, the number of times that a resample draws one patient is Poisson with mean 1.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from cohortgate.stats.bootstrap import RESAMPLES
from cohortgate.stats.sums import Floats, Mask, Sums, ratio

LARGE_FROM = 20_000
"""The fewest patients of a large cohort."""
_SHARE_OF_VARIANCE = 1 / 400
"""If no patient has more, skew moves a bound by under 0.025 standard errors, as the choice of a seed does."""
_SHARE_OF_DENOMINATOR = 1 / 50
"""If no patient has more, no resample is left without a denominator."""
_MOST_DRAWN = 512
_BLOCK = 128
_CACHED_CELLS = 2**15
"""How many sums are worked on at once, so that they stay in the processor's cache."""


def resampled_values(inputs: Sequence[Sums], formula: Callable[[Floats], Floats]) -> Floats:
    """Return a formula of the ratios of these inputs, in each resample. One with no denominator is NaN."""
    above = np.concatenate([sums.numerator.T for sums in inputs])
    below = np.concatenate([sums.denominator.T for sums in inputs])
    if not (used := (below != 0).any(axis=0)).all():
        above, below = above.compress(used, axis=1), below.compress(used, axis=1)
    drawn = _stand_out(above, below, formula)
    own = np.concatenate([above[:, drawn], below[:, drawn]])
    above[:, drawn] = below[:, drawn] = 0
    totals = _normal_totals(above, below)
    for start in range(0, own.shape[1], _BLOCK):
        block = own[:, start : start + _BLOCK]
        totals += block @ _counts(start)[: block.shape[1]]
    return formula(ratio(*np.split(totals, 2)).T)


def _stand_out(above: Floats, below: Floats, formula: Callable[[Floats], Floats]) -> Mask:
    """Mark the patients (columns) whom a normal distribution could not stand in for."""
    if above.shape[1] <= _MOST_DRAWN:
        return np.ones(above.shape[1], np.bool_)
    numerator, denominator = above.sum(axis=1, keepdims=True), below.sum(axis=1, keepdims=True)
    influence = np.concatenate(
        [formula(ratio(numerator - above[:, at], denominator - below[:, at]).T) for at in _pieces(above)]
    )
    squares = (influence - formula(ratio(numerator, denominator).T)) ** 2
    squares[np.isnan(squares)] = 0
    # Each is held against the lesser patients alone, since many resamples lack the greater ones.
    ordered = np.sort(squares)
    top = ordered[-_MOST_DRAWN:]
    blends_in = top <= _SHARE_OF_VARIANCE * (ordered[:-_MOST_DRAWN].sum() + top.cumsum())
    large = (below > _SHARE_OF_DENOMINATOR * denominator).any(axis=0)
    # The allowance keeps equal patients together, whatever the rounding.
    return np.asarray(large | (squares > top[blends_in].max(initial=top[0]) * (1 + 1e-6)))


def _normal_totals(above: Floats, below: Floats) -> Floats:
    """Return a row of resampled totals for each numerator, and then for each denominator."""
    numerator, denominator = above.sum(axis=1, keepdims=True), below.sum(axis=1, keepdims=True)
    mean = np.nan_to_num(ratio(numerator, denominator))
    # Residuals, so that patients who all score 0, or all 1, do so exactly in every resample.
    covariance = np.zeros((2 * len(above),) * 2)
    for at in _pieces(above):
        rows = np.concatenate([above[:, at] - mean * below[:, at], below[:, at]])
        covariance += rows @ rows.T if len(rows) > 2 else np.einsum("ip,jp->ij", rows, rows)
    scale = np.sqrt(covariance.diagonal())[:, None]
    variances, axes = np.linalg.eigh(np.nan_to_num(ratio(covariance, scale * scale.T)))
    root = scale * (axes * np.sqrt(np.where(variances > 1e-10, variances, 0))) @ axes.T
    residual, change = np.split(root @ np.array([_normals(row) for row in range(len(root))]), 2)
    resampled = denominator + change
    return np.concatenate([np.where(denominator > 0, mean * resampled, numerator) + residual, resampled])


def _pieces(sums: Floats) -> list[slice]:
    """Divide the patients (columns). With many classes, a piece stays large enough to be worth a call."""
    width = max(4096, _CACHED_CELLS // len(sums))
    return [slice(start, start + width) for start in range(0, sums.shape[1], width)]


@lru_cache(maxsize=256)
def _normals(seed: int) -> Floats:
    """Return evenly spaced quantiles in a random order, whose percentiles have no noise."""
    return np.asarray(
        special.ndtri((np.random.default_rng([0, seed]).permutation(RESAMPLES) + 0.5) / RESAMPLES)
    )


@lru_cache(maxsize=8)
def _counts(seed: int) -> Floats:
    """Return how often each of a block of patients (a row) is drawn in each resample."""
    return np.random.default_rng([1, seed]).poisson(1, (_BLOCK, RESAMPLES)).astype(np.float64)
