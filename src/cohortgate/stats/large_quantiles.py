"""The bootstrap of a percentile in a large cohort, without drawing every patient.

A resample's percentile lies close to the cohort's. The cases further off matter only by how many of them are
drawn below it, and how many above. So only the patients who have a near case are drawn one by one. The others
fall into a few kinds, by their numbers of cases below and above, and each kind's total is multinomial. That
is the very distribution of the full bootstrap.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortgate.execution.progress import track
from cohortgate.stats.bootstrap import RESAMPLES
from cohortgate.stats.families import CaseScores
from cohortgate.stats.sums import Floats, Indices, Mask

_NEAR_ERRORS, _NEAR_CASES = 6, 20
"""How far the near cases reach each way: so many standard errors of a rank, and so many cases more."""
_BLOCK_CELLS = 2**17


class _Split(NamedTuple):
    """A sample's near cases in order, and each patient's number of cases below and above them."""

    scores: Floats
    patients: Indices
    below: Indices
    above: Indices


def resampled_quantiles(
    samples: Sequence[CaseScores], level: float, quantile: Callable[[Floats, Floats, float], Floats]
) -> Floats | None:
    """Return a row of values for each sample, or None if any resample needs a case that was not near."""
    present = np.logical_or.reduce([sample.present for sample in samples])
    splits = [_split(sample, level, present) for sample in samples]
    kinds, singles = _kinds(splits)
    members = np.unique(kinds, return_index=True)[1]  # One patient of each kind.
    shares = np.append(singles, np.bincount(kinds)[singles:]) / len(kinds)

    generator, size = np.random.default_rng(0), max(1, _BLOCK_CELLS // len(members))
    values = np.empty((len(samples), RESAMPLES))
    for start in track(range(0, RESAMPLES, size), "Resampling patients"):
        totals = generator.multinomial(len(kinds), shares, min(size, RESAMPLES - start))
        weights = np.hstack([_dealt(totals[:, 0], singles, generator), totals[:, 1:]]).astype(np.float64)
        for row, split in zip(values, splits, strict=True):
            below, above = (
                np.einsum("rk,k", weights, 1.0 * own[members]) for own in (split.below, split.above)
            )
            counts = np.column_stack([below, weights.take(kinds[split.patients], axis=1), above])
            found = quantile(np.concatenate([[np.nan], split.scores, [np.nan]]), counts, level)
            has_cases = counts.any(axis=1)
            if np.isnan(found[has_cases]).any():
                return None
            row[start : start + size] = np.where(has_cases, found, np.nan)
    return values


def _split(sample: CaseScores, level: float, present: Mask) -> _Split:
    """Divide a sample's cases, and number the patients among those `present`."""
    patients, count = (np.cumsum(present) - 1)[sample.patients], int(present.sum())
    middle = int(level * len(patients))
    surplus = np.bincount(patients[:middle], minlength=count) - level * np.bincount(patients, minlength=count)
    reach = int(_NEAR_ERRORS * np.sqrt((surplus**2).sum())) + _NEAR_CASES
    near = slice(max(0, middle - reach), middle + reach)
    below, above = (
        np.bincount(own, minlength=count) for own in (patients[: near.start], patients[near.stop :])
    )
    return _Split(sample.scores[near], patients[near], below, above)


def _kinds(splits: Sequence[_Split]) -> tuple[Indices, int]:
    """Return each patient's kind, and how many have a near case. Each of those is a kind, and they lead."""
    singles = np.unique(np.concatenate([split.patients for split in splits]))
    kinds = np.zeros(len(splits[0].below), np.intp)
    for cases in (own for split in splits for own in (split.below, split.above)):
        kinds = pd.factorize(kinds * (cases.max() + 1) + cases)[0]
    kinds += len(singles)
    kinds[singles] = np.arange(len(singles))
    return np.unique(kinds, return_inverse=True)[1], len(singles)


def _dealt(draws: Indices, patients: int, generator: np.random.Generator) -> Indices:
    """Return how often each patient (a column) is drawn, where each row has so many draws."""
    rows = np.repeat(np.arange(len(draws)) * patients, draws)
    cells = rows + generator.integers(0, patients, len(rows), dtype=np.int32)
    return np.bincount(cells, minlength=len(draws) * patients).reshape(-1, patients)
