"""Margins, which need a class's voxels and not only its runs."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, labels_in, union_of, united
from cohortgate.tasks.segmentation.kernel.metrics import SLACK_MM


def padded(layers: Layers, pad_mm: float) -> Layers:
    """Grow each class by `pad_mm`, measured between voxel centres. Classes may then overlap."""
    from scipy import ndimage

    grid, grown = layers[0].grid, []
    for label in labels_in(layers):
        mask, start = _cropped(
            union_of(layers, [label]), [int(pad_mm / step) + 1 for step in grid.spacing_mm]
        )
        # Spacings are stored in single precision, so two steps of 0.8 mm are a little over 1.6.
        within = ndimage.distance_transform_edt(~mask, grid.spacing_mm) <= pad_mm * (1 + 1e-6) + SLACK_MM
        grown.append(
            LabelMap.of_window(grid, within.view(np.uint8), start).relabelled({0: 0, 1: label}.__getitem__)
        )
    return united(grid, grown)


def _cropped(label_map: LabelMap, room: Sequence[int]) -> tuple[NDArray[np.bool_], list[int]]:
    """Crop a map to the box around its labels, plus `room`. Return the mask and the box's start."""
    shape = label_map.grid.shape
    ends = np.concatenate([edge[label_map.labels > 0] for edge in (label_map.starts, label_map.stops - 1)])
    slices = ends // math.prod(shape[:2])
    first, stop = max(int(slices.min()) - room[2], 0), min(int(slices.max()) + 1 + room[2], shape[2])
    mask = label_map.voxels(first, stop) > 0
    seen = np.asarray(mask.any(axis=2))
    spans = [np.flatnonzero(seen.any(axis=1 - axis)) for axis in (0, 1)]
    box = [
        slice(max(int(own[0]) - extra, 0), own[-1] + 1 + extra)
        for own, extra in zip(spans, room, strict=False)
    ]
    return mask[tuple(box)], [box[0].start, box[1].start, first]
