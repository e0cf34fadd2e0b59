"""Move a label map to another grid: exactly, where both share one lattice, or by nearest neighbour."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.label_map import LabelMap


def lattice_offset(part: Grid, whole: Grid) -> NDArray[np.int64] | None:
    """Return the voxel of `whole` where `part` begins, once reoriented. None unless voxels coincide."""
    part = part.reoriented(part.reorientation_to(whole))
    offset = np.rint(np.linalg.solve(whole.affine, np.array(part.affine)[:, 3])[:3]).astype(np.int64)
    # A lone slice's thickness says little of how far apart its series' slices are.
    differences = set(_window(whole, offset, part.shape).differences(part))
    spacings = np.isclose(part.spacing_mm, whole.spacing_mm, 1e-4) | (np.array(part.shape) == 1)
    return None if differences - ({"spacing"} if spacings.all() else set()) else offset


def joint_grid(grids: Sequence[Grid]) -> Grid | None:
    """Return the least grid, on the first one's lattice, that holds them all."""
    first, corners = grids[0], []
    for grid in grids:
        if (offset := lattice_offset(grid, first)) is None:
            return None
        corners += [offset, offset + grid.reoriented(grid.reorientation_to(first)).shape]
    start = np.min(corners, axis=0)
    return _window(first, start, (np.max(corners, axis=0) - start).tolist())


def covering(grid: Grid, other: Grid) -> Grid:
    """Return `grid`, grown until it holds every voxel centre of `other`."""
    corners = np.array([(*corner, 1) for corner in product(*((0, length - 1) for length in other.shape))])
    inside = np.rint(corners @ np.linalg.solve(grid.affine, other.affine).T)[:, :3].astype(np.int64)
    start = np.minimum(inside.min(axis=0), 0)
    return _window(grid, start, (np.maximum(inside.max(axis=0) + 1, grid.shape) - start).tolist())


def embedded(label_map: LabelMap, grid: Grid) -> LabelMap | None:
    """Return the same voxels on `grid`, or None if they do not coincide or a labelled one is outside."""
    if label_map.grid == grid:
        return label_map
    if (offset := lattice_offset(label_map.grid, grid)) is None:
        return None
    change = label_map.grid.reorientation_to(grid)
    values = (label_map if change == Reorientation() else label_map.reoriented(change)).voxels()
    start = np.clip(offset, 0, grid.shape)
    stop = np.clip(offset + values.shape, start, grid.shape)
    inside = values[tuple(map(slice, np.maximum(start - offset, 0), np.maximum(stop - offset, 0)))]
    if np.count_nonzero(inside) < np.count_nonzero(values):
        return None
    return LabelMap.of_window(grid, inside, start.tolist())


def resampled(label_map: LabelMap, grid: Grid) -> tuple[LabelMap, bool]:
    """Return the map resampled by nearest neighbour, and whether a labelled voxel fell off the grid."""
    from scipy import ndimage

    values, to_source = label_map.voxels(), np.linalg.solve(label_map.grid.affine, grid.affine)
    # Headers are rounded, so a centre on the border of two voxels is sent firmly to the later one.
    to_source[:3, 3] += 1e-4
    moved = ndimage.affine_transform(
        values.T,
        to_source[2::-1, 2::-1],
        to_source[2::-1, 3],
        grid.shape[::-1],
        order=0,
        mode="grid-constant",
    )
    to_target = np.linalg.inv(to_source)
    landed = np.argwhere(values) @ to_target[:3, :3].T + to_target[:3, 3]
    return LabelMap.of_array(grid, moved.T), bool(
        ((landed < -0.51) | (landed > np.array(grid.shape) - 0.49)).any()
    )


def _window(grid: Grid, start: NDArray[np.int64], shape: Sequence[int]) -> Grid:
    affine = np.array(grid.affine)
    affine[:3, 3] += affine[:3, :3] @ start
    return Grid.of(shape, grid.spacing_mm, affine, planar=grid.planar and shape[2] == 1)
