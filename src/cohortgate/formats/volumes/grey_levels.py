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
    "If the masks run from 0 to 255, pass reference_cutoff=128, prediction_cutoff=128 or both, to count "
    "values from 128 as the structure."
)
_MANY_SCATTERED = 6
_LONG_RAMP = 64
"""So many values that step gently into one another are grey levels, however thick their lines are."""
_JPEG_NOISE, _SURELY_JPEG = 16, 4


def refusal(alternative: str = "") -> InputError:
    return InputError(
        "it holds grey levels, not labels. JPEG compression, smoothed edges or saved probabilities can cause "
        f"that. {REMEDY}" + alternative
    )


def check_levels(label_map: LabelMap) -> tuple[str, ...]:
    """Refuse a map of grey levels. Return a note where its values are too few to be sure."""
    if not 128 <= label_map.labels.max() <= 255:
        return ()
    levels = np.flatnonzero(np.bincount(label_map.labels)[1:]) + 1
    bright = int((levels >= 128).sum())
    if levels.size < 3 or bright < 2:  # One high value above low ones is a void label, as PASCAL VOC's 255.
        return ()
    error = refusal(" If its values are classes, name each of them, as in 'labels={128:liver,255:tumour}'.")
    is_jpeg = (np.minimum(levels, 255 - levels) < _JPEG_NOISE).all()
    if is_jpeg and min(bright, levels.size - bright) >= _SURELY_JPEG:
        raise error
    nx, ny, _ = label_map.grid.shape
    busiest = int(np.bincount(label_map.starts // (nx * ny)).argmax())
    scattered, solid = _count_levels(label_map.voxels(busiest, busiest + 1)[..., 0])
    if scattered < 2 or scattered <= solid:
        return ()
    if is_jpeg or scattered >= _MANY_SCATTERED:
        raise error
    return (f"has values in thin lines, which may be anti-aliasing and not classes. {REMEDY}",)


def _count_levels(plane: NDArray[Any]) -> tuple[int, int]:
    """Return how many values are thin and scattered, and how many make a region. A lone speck is neither."""
    from scipy import ndimage

    pixels = np.bincount(plane.ravel(), minlength=256)[1:]
    is_inner = ndimage.minimum_filter(plane, 3) == ndimage.maximum_filter(plane, 3)
    is_thin = 5 * np.bincount(plane[is_inner], minlength=256)[1:] < pixels
    boxes = np.array([plane[box].size if box else 0 for box in ndimage.find_objects(plane, 255)])
    steps = np.abs(np.diff(plane.astype(np.int16), axis=0))
    is_ramp = np.count_nonzero(pixels) >= _LONG_RAMP and 2 * (steps > 4).sum() < np.count_nonzero(steps)
    is_scattered = (4 * pixels < boxes) & (is_thin | is_ramp)
    return int(is_scattered.sum()), int((~is_scattered & (pixels >= 4)).sum())
