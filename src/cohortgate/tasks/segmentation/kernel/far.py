"""Distances to a surface at any range: a separable distance transform, evaluated only where it is needed.

The squared distance is a sum over the axes, so it can be minimised one axis at a time. The source voxels
are taken in *planes* of equal x. For each plane:

1. along x, every row of the target offers its voxel nearest to the plane;
2. along y, the rows of one target slice are parabolas, whose lower envelope (Felzenszwalb and
   Huttenlocher's method) is the distance within that slice;
3. along z, each source voxel keeps its best slice.

The cost is the target's rows for each plane plus its slices for each voxel. It depends neither on how far
apart the surfaces are nor on how many target voxels are almost equally near, which defeats a k-d tree.
"""

import math
from typing import NamedTuple

import numpy as np

from cohortgate.formats.compiled import Floats, Ints, compiled, trailing_zeros
from cohortgate.tasks.segmentation.kernel.masks import Layout, Mask


class _Rows(NamedTuple):
    """A mask as nested lists: slices hold rows, and rows hold the x of their voxels in ascending order."""

    slice_z: Ints
    slice_bounds: Ints
    row_y: Ints
    row_bounds: Ints
    x: Ints


class _Envelope(NamedTuple):
    """A lower envelope: `height[i] + (y - apex[i])²` is lowest from `start[i]` to `start[i + 1]`."""

    apex: Floats
    height: Floats
    start: Floats


def far_distances(
    positions: Ints, target: Mask, layout: Layout, spacing_mm: tuple[float, float, float]
) -> Floats:
    """Return the distance in mm from the voxel at each bit position to the target, in no set order."""
    z, in_slice = np.divmod(positions - 64 * layout.first_word, 64 * layout.slice_words)
    y, x = np.divmod(in_slice, 64 * layout.row_words)
    order = (x * layout.slice_words + y).argsort()
    distances_mm: Floats = np.sqrt(_sweep(x[order], y[order], z[order], _rows(target, layout), spacing_mm))
    return distances_mm


@compiled
def _rows(mask: Mask, layout: Layout) -> _Rows:
    slice_z = np.empty(mask.words.size, np.int64)
    slice_bounds = np.empty(mask.words.size + 1, np.int64)
    row_y = np.empty(mask.words.size, np.int64)
    row_bounds = np.empty(mask.words.size + 1, np.int64)
    x = np.empty(mask.voxels, np.int64)
    slices = rows = voxels = 0
    slice_word, row_word = -layout.slice_words, -layout.row_words
    for i in range(mask.words.size):
        word, bits = mask.words[i] - layout.first_word, mask.bits[i]
        if word >= slice_word + layout.slice_words:
            slice_z[slices], slice_bounds[slices] = word // layout.slice_words, rows
            slice_word = slice_z[slices] * layout.slice_words
            slices += 1
        if word >= row_word + layout.row_words:
            row_y[rows], row_bounds[rows] = (word - slice_word) // layout.row_words, voxels
            row_word = slice_word + row_y[rows] * layout.row_words
            rows += 1
        while bits:
            x[voxels] = (word - row_word) * 64 + trailing_zeros(bits)
            voxels += 1
            bits &= bits - np.uint64(1)
    slice_bounds[slices], row_bounds[rows] = rows, voxels
    return _Rows(slice_z[:slices], slice_bounds[: slices + 1], row_y[:rows], row_bounds[: rows + 1], x)


@compiled
def _sweep(x: Ints, y: Ints, z: Ints, target: _Rows, spacing_mm: tuple[float, float, float]) -> Floats:
    """Return the squared distances of voxels that are sorted by x, then y."""
    sx, sy, sz = spacing_mm
    rows = target.row_y.size
    nearest = target.row_bounds.copy()
    row_mm2 = np.empty(rows)
    envelope = _Envelope(np.empty(rows), np.empty(rows), np.empty(rows + 1))
    best_mm2 = np.empty(x.size)
    first = stop = 0
    while first < x.size:
        while stop < x.size and x[stop] == x[first]:
            best_mm2[stop] = math.inf
            stop += 1
        _along_x(target, x[first], sx, nearest, row_mm2)
        for level in range(target.slice_z.size):
            _along_y(target, level, sy, row_mm2, envelope)
            piece = 0
            for voxel in range(first, stop):
                y_mm = y[voxel] * sy
                while envelope.start[piece + 1] < y_mm:
                    piece += 1
                in_slice_mm2 = envelope.height[piece] + (y_mm - envelope.apex[piece]) ** 2
                dz_mm = (z[voxel] - target.slice_z[level]) * sz
                best_mm2[voxel] = min(best_mm2[voxel], in_slice_mm2 + dz_mm**2)
        first = stop
    return best_mm2


@compiled
def _along_x(target: _Rows, x: int, sx: float, nearest: Ints, row_mm2: Floats) -> None:
    """Fill in each row's squared distance to the plane. Planes come in order, so `nearest` only rises."""
    for row in range(row_mm2.size):
        voxel, last = nearest[row], target.row_bounds[row + 1] - 1
        while voxel < last and target.x[voxel + 1] - x < x - target.x[voxel]:
            voxel += 1
        nearest[row] = voxel
        row_mm2[row] = ((target.x[voxel] - x) * sx) ** 2


@compiled
def _along_y(target: _Rows, level: int, sy: float, row_mm2: Floats, envelope: _Envelope) -> None:
    """Build the lower envelope of one slice's rows. Each new parabola removes those that it hides."""
    top = -1
    for row in range(target.slice_bounds[level], target.slice_bounds[level + 1]):
        apex, height = target.row_y[row] * sy, row_mm2[row]
        start = -math.inf
        while top >= 0:
            slope = (height - envelope.height[top]) / (apex - envelope.apex[top])
            start = (slope + apex + envelope.apex[top]) / 2
            if start > envelope.start[top]:
                break
            top -= 1
        top += 1
        envelope.apex[top], envelope.height[top], envelope.start[top] = apex, height, start
    envelope.start[top + 1] = math.inf
