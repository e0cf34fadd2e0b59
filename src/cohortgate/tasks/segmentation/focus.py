"""Find the voxel at which to open a case: the middle of its largest error."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cohortgate.core.views import REFERENCE, Volume

Mask: TypeAlias = NDArray[np.bool_]
_MOST_CELLS = 1_000_000
"""In a larger box, errors are joined on a coarser grid, where those a few voxels apart count as one."""
_FAR_SHARE = 0.8


def largest_error(volume: Volume, *, by_distance: bool = False) -> tuple[int, int, int]:
    """Return the middle of the last side's largest connected error.

    Where it has none, an earlier side's will do, and then the structure itself. `by_distance` keeps to the
    errors that lie furthest from where both agree, since those decide a distance however small they are.
    """
    if (box := _box(list(volume.masks.values()))) is None:
        return volume.focus
    wrong, agreed = next(pair for pair in _errors(volume, box) if pair[0].any())
    step = math.ceil(math.cbrt(wrong.size / _MOST_CELLS))
    voxels = _voxels(wrong)
    cells = tuple(own // step for own in voxels)
    agreed = agreed[::step, ::step, ::step]
    chosen = np.zeros(agreed.shape, np.bool_)
    chosen[cells] = True
    if by_distance and agreed.any():
        distances = ndimage.distance_transform_edt(~agreed, sampling=volume.spacing_mm) * chosen
        chosen &= distances >= _FAR_SHARE * distances.max()
    parts = ndimage.label(chosen)[0][cells]
    is_largest = parts == np.bincount(parts[parts > 0]).argmax()
    middle = _middle([own[is_largest] for own in voxels], volume.spacing_mm)
    x, y, z = (int(own + edge.start) for own, edge in zip(middle, box, strict=True))
    return x, y, z


def _errors(volume: Volume, box: tuple[slice, ...]) -> Iterator[tuple[Mask, Mask]]:
    reference = volume.masks[REFERENCE][box]
    for name in reversed(list(volume.masks)):
        if name != REFERENCE:
            yield reference ^ volume.masks[name][box], reference & volume.masks[name][box]
    yield reference, np.zeros_like(reference)


def _box(masks: list[Mask]) -> tuple[slice, ...] | None:
    """Return the least box around all masks. Each axis is sought only within those before it."""
    box = [slice(None)] * 3
    for axis in np.argsort(np.abs(masks[0].strides))[::-1].tolist():
        others = tuple(own for own in range(3) if own != axis)
        reached = np.flatnonzero(np.any([mask[tuple(box)].any(axis=others) for mask in masks], axis=0))
        if not reached.size:
            return None
        box[axis] = slice(reached[0], reached[-1] + 1)
    return tuple(box)


def _voxels(mask: Mask) -> list[NDArray[np.intp]]:
    """Return a mask's voxels by axis. Searching flat, and in the order of memory, is many times quicker."""
    axes = np.argsort(np.abs(mask.strides))[::-1]
    stored = mask.transpose(axes)
    found = np.unravel_index(np.flatnonzero(stored), stored.shape)
    return [found[at] for at in np.argsort(axes)]


def _middle(voxels: list[NDArray[np.intp]], spacing_mm: tuple[float, float, float]) -> tuple[int, int, int]:
    """Return the deepest point of a region's widest axial slice. Its centroid may lie outside it."""
    areas = np.bincount(voxels[2])
    widest = np.flatnonzero(areas == areas.max())
    z = widest[len(widest) // 2]
    x, y = (own[voxels[2] == z] for own in voxels[:2])
    plane = np.zeros((np.ptp(x) + 3, np.ptp(y) + 3), np.bool_)
    at = x - x.min() + 1, y - y.min() + 1
    plane[at] = True
    depths = ndimage.distance_transform_edt(plane, sampling=spacing_mm[:2])[at]
    deepest = np.flatnonzero(depths == depths.max())
    best = deepest[len(deepest) // 2]
    return x[best], y[best], z
