"""Lesions: the connected components of each class, paired between the reference and the prediction.

Components are found on runs and never on voxels, so a class costs as much as it has runs, however widely
they are scattered. Runs are cut into *spans*, each within one row. Spans are numbered as if every row had
one more voxel and every slice one more row, so a step off an edge meets nothing. Two spans are joined if
one, moved to a neighbouring row, overlaps the other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cohortgate.formats.compiled import Floats, Ints
from cohortgate.formats.volumes.layers import Layers, union_of

_AXES_CROSSED = {6: 1, 18: 2, 26: 3}
"""Along how many axes at once a voxel may differ from its neighbour."""
_LATER_ROWS = ((1, 0), (0, 1), (1, 1), (-1, 1))
"""The steps along y and z to the neighbouring rows that come later."""


@dataclass(frozen=True)
class Lesions:
    """The connected components of one class in one case."""

    voxels: tuple[int, ...]
    """The size of each lesion of the reference."""
    hit: tuple[bool, ...]
    false: int


class _Spans(NamedTuple):
    """Stretches of voxels in ascending order. No two overlap."""

    starts: Ints
    stops: Ints


class _Components(NamedTuple):
    spans: _Spans
    of_span: Ints
    voxels: Ints


def match_lesions(
    reference: Layers,
    prediction: Layers,
    regions: Mapping[int, Sequence[int]],
    *,
    least_iou: float,
    connectivity: int,
) -> dict[int, Lesions]:
    """Return the lesions of every label and region that occurs on either side."""
    shape, nothing = reference[0].grid.shape, _Spans(np.zeros(0, np.int64), np.zeros(0, np.int64))
    sides = [_runs_by_class(side, regions) for side in (reference, prediction)]
    found = {}
    for label in sorted({*sides[0], *sides[1]}):
        expected, predicted = (_components(side.get(label, nothing), shape, connectivity) for side in sides)
        hit = np.isin(np.arange(expected.voxels.size), _paired(*_candidates(expected, predicted, least_iou)))
        false = int(predicted.voxels.size - hit.sum())
        found[label] = Lesions(tuple(expected.voxels.tolist()), tuple(hit.tolist()), false)
    return found


def _runs_by_class(layers: Layers, regions: Mapping[int, Sequence[int]]) -> dict[int, _Spans]:
    found = {}
    for layer in layers:
        runs, stops = np.flatnonzero(layer.labels), layer.stops
        runs = runs[layer.labels[runs].argsort(kind="stable")]
        labels, firsts = np.unique(layer.labels[runs], return_index=True)
        for label, own in zip(labels.tolist(), np.split(runs, firsts)[1:], strict=True):
            found[label] = _Spans(layer.starts[own], stops[own])
    for region, members in regions.items():
        union = union_of(layers, members)
        if (inside := union.labels > 0).any():
            found[region] = _Spans(union.starts[inside], union.stops[inside])
    return found


def _components(runs: _Spans, shape: tuple[int, int, int], connectivity: int) -> _Components:
    """Label one class. Components are in order of their first voxel, by x, then y, then z, as in SciPy."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nx, ny, nz = shape
    run, row = _ranges(runs.starts // nx, (runs.stops - 1) // nx + 1)
    x, stop_x = ((edges[run] - row * nx).clip(0, nx) for edges in runs)
    z, y = np.divmod(row, ny)
    row_start = (row + z) * (nx + 1)
    spans = _Spans(row_start + x, row_start + stop_x)

    links = []
    for dy, dz in _LATER_ROWS:
        if (spare_axes := _AXES_CROSSED[connectivity] - abs(dy) - dz) >= 0:
            step, dx = (dy + dz * (ny + 1)) * (nx + 1), min(spare_axes, 1)
            links.append(_overlapping(spans.starts + step - dx, spans.stops + step + dx, spans))
    one, other = np.hstack(links)
    graph = coo_array((np.ones(one.size, bool), (one, other)), (row.size, row.size))
    count, component = connected_components(graph, directed=False)

    first_voxel = np.full(count, nx * ny * nz)
    np.minimum.at(first_voxel, component, (x * ny + y) * nz + z)
    of_span = first_voxel.argsort().argsort()[component]
    return _Components(spans, of_span, np.bincount(of_span, stop_x - x).astype(np.int64))


def _candidates(expected: _Components, predicted: _Components, least_iou: float) -> tuple[Ints, Ints, Floats]:
    """Return the reference's lesion, the prediction's and the IoU of each pair that overlaps enough."""
    ours, theirs = expected.spans, predicted.spans
    one, other = _overlapping(ours.starts, ours.stops, theirs)
    starts = np.maximum(ours.starts[one], theirs.starts[other])
    stops = np.minimum(ours.stops[one], theirs.stops[other])
    claimed = predicted.voxels.size
    pairs, pair = np.unique(expected.of_span[one] * claimed + predicted.of_span[other], return_inverse=True)
    (lesions, claims), shared = np.divmod(pairs, claimed), np.bincount(pair, stops - starts)
    ious = shared / (expected.voxels[lesions] + predicted.voxels[claims] - shared)
    enough = ious >= least_iou - 1e-12
    return lesions[enough], claims[enough], ious[enough]


def _paired(lesions: Ints, claims: Ints, ious: Floats) -> Ints:
    """Pair as many lesions as can be, one to one. Among equal pairings, the one with the most IoU counts."""
    (rows, row), (columns, column) = (np.unique(own, return_inverse=True) for own in (lesions, claims))
    if rows.size == columns.size == ious.size:  # No two candidates compete.
        return rows
    from scipy.optimize import linear_sum_assignment

    worth = np.zeros((rows.size, columns.size))
    worth[row, column] = rows.size + ious
    chosen = linear_sum_assignment(worth, maximize=True)
    paired: Ints = rows[chosen[0][worth[chosen] > 0]]
    return paired


def _overlapping(starts: Ints, stops: Ints, spans: _Spans) -> tuple[Ints, Ints]:
    """Return the index of the stretch, and that of the span, for every two that share a voxel."""
    return _ranges(spans.stops.searchsorted(starts, "right"), spans.starts.searchsorted(stops))


def _ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """List the numbers of all these ranges. Return the index of each one's range, and the numbers."""
    lengths = stops - starts
    index = np.arange(lengths.size).repeat(lengths)
    return index, np.arange(index.size) + (stops - lengths.cumsum())[index]
