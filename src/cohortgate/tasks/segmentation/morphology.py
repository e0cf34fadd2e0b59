"""Margins and lesions, which need a class's voxels and not only its runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, labels_in, union_of, united
from cohortgate.tasks.segmentation.kernel.metrics import SLACK_MM

_RANKS = {6: 1, 18: 2, 26: 3}


@dataclass(frozen=True)
class Lesions:
    """The connected components of one class in one case."""

    voxels: tuple[int, ...]
    """The size of each lesion of the reference."""
    hit: tuple[bool, ...]
    false: int


def padded(layers: Layers, pad_mm: float) -> Layers:
    """Grow each class by `pad_mm`, measured between voxel centres. Classes may then overlap."""
    from scipy import ndimage

    grid, grown = layers[0].grid, []
    for label in labels_in(layers):
        (mask,), start = _cropped(
            [union_of(layers, [label])], [int(pad_mm / step) + 1 for step in grid.spacing_mm]
        )
        # Spacings are stored in single precision, so two steps of 0.8 mm are a little over 1.6.
        within = ndimage.distance_transform_edt(~mask, grid.spacing_mm) <= pad_mm * (1 + 1e-6) + SLACK_MM
        grown.append(
            LabelMap.of_window(grid, within.view(np.uint8), start).relabelled({0: 0, 1: label}.__getitem__)
        )
    return united(grid, grown)


def match_lesions(reference: LabelMap, prediction: LabelMap, least_iou: float, connectivity: int) -> Lesions:
    """Pair as many lesions as can be, one to one. Among equal pairings, the one with the most IoU counts."""
    from scipy import ndimage, optimize, sparse

    neighbours = ndimage.generate_binary_structure(3, _RANKS[connectivity])
    masks, _ = _cropped([reference, prediction], (0, 0, 0))
    (expected, count), (predicted, claimed) = (ndimage.label(mask, neighbours) for mask in masks)
    sizes = [np.bincount(own[mask])[1:] for own, mask in zip((expected, predicted), masks, strict=True)]
    both = masks[0] & masks[1]
    shared = sparse.coo_array(
        (np.ones(both.sum()), (expected[both] - 1, predicted[both] - 1)), (count, claimed)
    )
    shared.sum_duplicates()
    ious = shared.data / (sizes[0][shared.row] + sizes[1][shared.col] - shared.data)
    enough = ious >= least_iou - 1e-12
    (rows, row), (columns, column) = (np.unique(own[enough], return_inverse=True) for own in shared.coords)
    worth = np.zeros((len(rows), len(columns)))
    worth[row, column] = len(rows) + ious[enough]
    chosen = optimize.linear_sum_assignment(worth, maximize=True)
    hit = np.isin(np.arange(count), rows[chosen[0][worth[chosen] > 0]])
    return Lesions(tuple(sizes[0].tolist()), tuple(hit.tolist()), int(claimed - hit.sum()))


def _cropped(maps: Sequence[LabelMap], room: Sequence[int]) -> tuple[list[NDArray[np.bool_]], list[int]]:
    """Crop the maps to the box around their labels, plus `room`. Return the masks and the box's start."""
    shape = maps[0].grid.shape
    ends = np.concatenate([edge[own.labels > 0] for own in maps for edge in (own.starts, own.stops - 1)])
    slices = ends // math.prod(shape[:2])
    first, stop = max(int(slices.min()) - room[2], 0), min(int(slices.max()) + 1 + room[2], shape[2])
    masks = [own.voxels(first, stop) > 0 for own in maps]
    seen = np.logical_or.reduce([mask.any(axis=2) for mask in masks])
    spans = [np.flatnonzero(seen.any(axis=1 - axis)) for axis in (0, 1)]
    box = [
        slice(max(int(own[0]) - extra, 0), own[-1] + 1 + extra)
        for own, extra in zip(spans, room, strict=False)
    ]
    return [mask[tuple(box)] for mask in masks], [box[0].start, box[1].start, first]
