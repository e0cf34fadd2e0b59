"""Resample patients: every metric in every subgroup, from one set of resamples.

A resample is a count of how often each patient was drawn. Multiplying a block of such counts by the
table of per-patient sums gives every metric's numerator and denominator in every resample at once.
The draws are those of `default_rng(0).integers(0, n, (10_000, n))`, which SciPy's bootstrap also uses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cohortgate.execution.progress import track
from cohortgate.stats.sums import Floats, Indices, Sums, ratio

RESAMPLES = 10_000
_BLOCK_CELLS = 2**21
_CACHED_CELLS = 2**17
"""How many draws are made and counted at once, so that they stay in the processor's cache."""
_FEWEST_RESAMPLES = 48
_BLOCK_RESAMPLES = 500
"""With few patients and many classes, a block's product would be far larger than its counts."""
_PICKING_COST = 30
"""Picking out a group's patients takes about as long as multiplying them by this many columns."""
_STATISTICS_PER_PASS = 600
"""Bounds the memory held in resampled values, at 80 kB for each statistic."""


@dataclass(frozen=True, eq=False)
class Group:
    """The sums of one slice."""

    members: Indices
    """The position of each row of `sums` among all patients."""
    sums: Sums


def resampled_ratios(groups: Sequence[Group], patients: int) -> Iterator[Floats]:
    """Yield each group's ratios, with a row for each resample. One with no denominator is NaN."""
    for batch in _batches(groups, _STATISTICS_PER_PASS):
        tables, homes = zip(*(_without_twins(group.sums) for group in batch), strict=True)
        ratios = [np.empty((RESAMPLES, group.sums.numerator.shape[1]), order="F") for group in batch]
        shared, places = _side_by_side(batch, tables, patients)
        for block, counts in resample_counts(patients):
            product = counts @ shared
            for group, table, home, place, values in zip(batch, tables, homes, places, ratios, strict=True):
                totals = product[:, place] if place else counts.take(group.members, axis=1) @ table
                values[block] = ratio(totals[:, : len(home)], totals[:, home])
        yield from ratios


def resample_counts(patients: int) -> Iterator[tuple[slice, Floats]]:
    """Yield blocks of resamples: their place among all, and how often each draws each patient."""
    generator = np.random.default_rng(0)
    size = min(_BLOCK_RESAMPLES, max(_FEWEST_RESAMPLES, _BLOCK_CELLS // patients))
    for start in track(range(0, RESAMPLES, size), "Resampling patients"):
        block = slice(start, min(start + size, RESAMPLES))
        counts = np.empty((block.stop - start, patients))
        _count_draws(generator, counts)
        yield block, counts


def percentiles(values: Floats) -> tuple[float, float]:
    """Return the ends of the middle 95% of the defined values."""
    defined = np.sort(values[~np.isnan(values)])  # Quicker than the partitions of `percentile` alone.
    low, high = np.percentile(defined, [2.5, 97.5]).tolist() if len(defined) else (np.nan, np.nan)
    return low, high


def _count_draws(generator: np.random.Generator, counts: Floats) -> None:
    """Fill each row of `counts` with how often the next resample draws each patient."""
    patients = counts.shape[1]
    step = min(len(counts), max(1, _CACHED_CELLS // patients))
    ones, edges = np.ones(step * patients), patients * np.arange(step + 1, dtype=np.int32)
    for rows in np.split(counts, range(step, len(counts), step)):
        draws = generator.integers(0, patients, rows.size, dtype=np.int32)
        # Making a sparse matrix dense adds up its repeated entries, faster than `bincount` does.
        sparse.csr_array((ones[: rows.size], draws, edges[: len(rows) + 1]), rows.shape).toarray(out=rows)


def _without_twins(sums: Sums) -> tuple[Floats, Indices]:
    """Return the numerators beside the distinct denominators, and the column of each one's denominator."""
    first: dict[bytes, int] = {}
    twins = [first.setdefault(column.tobytes(), index) for index, column in enumerate(sums.denominator.T)]
    distinct, places = np.unique(np.array(twins, np.intp), return_inverse=True)
    return np.concatenate([sums.numerator.T, sums.denominator.T[distinct]]).T, len(twins) + places


def _side_by_side(
    groups: Sequence[Group], tables: Sequence[Floats], patients: int
) -> tuple[Floats, list[slice | None]]:
    """Return the large groups' tables as one, with zeros for other patients, and the columns of each."""
    places: list[slice | None] = []
    width = 0
    for table in tables:
        members, columns = table.shape
        is_large = patients * columns <= members * (columns + _PICKING_COST)
        places.append(slice(width, width := width + columns) if is_large else None)
    shared = np.zeros((patients, width))
    for group, table, place in zip(groups, tables, places, strict=True):
        if place:
            shared[group.members, place] = table
    return shared, places


def _batches(groups: Sequence[Group], statistics: int) -> Iterator[list[Group]]:
    batch: list[Group] = []
    for group in groups:
        if batch and sum(g.sums.numerator.shape[1] for g in [*batch, group]) > statistics:
            yield batch
            batch = []
        batch.append(group)
    yield batch
