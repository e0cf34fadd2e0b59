"""Cohen's and Fleiss' kappa, with percentile intervals over patients.

Both are (observed - chance) / (1 - chance), where chance is the product of two sets of shares: each rater's
own for Cohen, and the pooled ones twice for Fleiss. All of that is sums over cases, so one matrix product
resamples every kappa at once.
"""

import math
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cohortgate.core.hashing import rounded
from cohortgate.core.scorecard import Estimate
from cohortgate.stats.bootstrap import RESAMPLES, percentiles, resample_counts
from cohortgate.stats.sums import Floats, Indices, ratio


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float:
    """Return the unweighted kappa of two raters' labels, or NaN where chance alone makes them agree."""
    codes = pd.factorize(pd.Series([*first, *second], dtype=object))[0].reshape(2, -1).T
    return float(_kappa(cohen_terms(codes).sum(axis=0, keepdims=True))[0])


def cohen_terms(codes: Indices) -> Floats:
    """Return each case's terms of Cohen's kappa. `codes` is cases by two raters: a category, or -1."""
    first, second = _one_hot(codes).transpose(1, 0, 2)
    return _terms(codes.min(axis=1) >= 0, (first * second).sum(axis=1), first, second)


def fleiss_terms(codes: Indices) -> Floats:
    """Return each case's terms of Fleiss' kappa. Cases with two raters or more all weigh the same."""
    votes = _one_hot(codes).sum(axis=1)
    raters = votes.sum(axis=1)
    agreeing = (votes * (votes - 1)).sum(axis=1) / np.maximum(raters * (raters - 1), 1)
    shares = votes / np.maximum(raters, 1)[:, None]
    return _terms(raters > 1, agreeing, shares, shares)


def estimate_kappas(terms: Sequence[Floats], patients: Indices) -> list[Estimate]:
    """Return each kappa with its interval. `patients` numbers each case's patient, from 0."""
    if not terms:
        return []
    owners = sparse.csr_array((np.ones(len(patients)), (patients, np.arange(len(patients)))))
    sums, edges = owners @ np.hstack(terms), np.cumsum([own.shape[1] for own in terms])[:-1]
    resampled = np.empty((len(terms), RESAMPLES))
    for block, counts in resample_counts(len(sums)):
        resampled[:, block] = [_kappa(totals) for totals in np.hsplit(counts @ sums, edges)]
    return [_estimate(own, values) for own, values in zip(np.hsplit(sums, edges), resampled, strict=True)]


def _one_hot(codes: Indices) -> Floats:
    return np.asarray(codes[..., None] == np.arange(codes.max(initial=-1) + 1), np.float64)


def _terms(rated: NDArray[np.bool_], agreeing: Floats, first: Floats, second: Floats) -> Floats:
    return np.where(rated[:, None], np.column_stack([np.ones(len(rated)), agreeing, first, second]), 0.0)


def _kappa(totals: Floats) -> Floats:
    """Return the kappa of each row of summed terms."""
    cases, agreeing, (first, second) = totals[:, 0], totals[:, 1], np.hsplit(totals[:, 2:], 2)
    by_chance = (first * second).sum(axis=1)
    return ratio(cases * agreeing - by_chance, cases**2 - by_chance)


def _estimate(sums: Floats, resampled: Floats) -> Estimate:
    totals, (low, high) = sums.sum(axis=0, keepdims=True), percentiles(resampled)
    if high - low < 1e-12:
        low = high = math.nan  # Raters who never differ here may yet differ elsewhere.
    return Estimate(
        **rounded({"value": float(_kappa(totals)[0]), "low": float(low), "high": float(high)}),
        patients=int(np.count_nonzero(sums[:, 0])),
        denominator=int(totals[0, 0]),
    )
