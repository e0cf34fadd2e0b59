"""Tell grey levels from labels.

JPEG, anti-aliasing and probabilities scaled to bytes all leave values that lie in thin, scattered lines and
specks around the object. A label fills a region, or at least keeps to one place.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.formats.volumes.label_map import LabelMap

REMEDY = (
    "Binarise each side that runs from 0 to 255, with reference_cutoff=128, prediction_cutoff=128 or both."
)
_MANY_SCATTERED = 6
_MORE_THAN_AN_ATLAS = 64
"""So many scattered values in one slice are grey levels, however thick their lines are."""
_JPEG_NOISE = 16


def refusal() -> InputError:
    return InputError(
        f"it holds grey levels, not labels, as JPEG, anti-aliasing or scaled probabilities leave. {REMEDY}"
    )


def check_levels(label_map: LabelMap) -> tuple[str, ...]:
    """Refuse a map of grey levels. Return a note where its values are too few to be sure."""
    if not 128 <= label_map.labels.max() <= 255:
        return ()
    levels = np.flatnonzero(np.bincount(label_map.labels)[1:]) + 1
    if levels.size < 3:
        return ()
    nx, ny, _ = label_map.grid.shape
    busiest = int(np.bincount(label_map.starts // (nx * ny)).argmax())
    scattered, solid = _count_levels(label_map.voxels(busiest, busiest + 1)[..., 0])
    if scattered < 2 or scattered <= solid:
        return ()
    is_jpeg = (np.minimum(levels, 255 - levels) < _JPEG_NOISE).all() and (levels >= 128).sum() > 1
    if is_jpeg or scattered >= _MANY_SCATTERED:
        raise refusal()
    return (f"has values in thin lines, which may be anti-aliasing and not classes. {REMEDY}",)


def _count_levels(plane: NDArray[Any]) -> tuple[int, int]:
    """Return how many values are thin and scattered, and how many make a region. A lone speck is neither."""
    from scipy import ndimage

    pixels = np.bincount(plane.ravel(), minlength=256)[1:]
    is_inner = ndimage.minimum_filter(plane, 3) == ndimage.maximum_filter(plane, 3)
    is_thin = 5 * np.bincount(plane[is_inner], minlength=256)[1:] < pixels
    boxes = np.array([plane[box].size if box else 0 for box in ndimage.find_objects(plane, 255)])
    is_scattered = (4 * pixels < boxes) & (is_thin | (np.count_nonzero(pixels) >= _MORE_THAN_AN_ATLAS))
    return int(is_scattered.sum()), int((~is_scattered & (pixels >= 4)).sum())
