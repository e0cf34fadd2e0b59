"""How a volume is looked at, in the viewer and the report alike: its planes, windows and field of view."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.views import Volume
from cohortgate.formats.dicom.greyscale import Window
from cohortgate.formats.images.rendering import PRESETS


class Plane(NamedTuple):
    """A plane as radiologists see it: from the feet, from the front, or from the patient's left."""

    name: str
    across: int
    down: int
    """The volume's axes that run along the picture's rows and columns."""
    upward: bool
    """Whether the second of them runs up the picture."""
    letters: str
    """The patient's side at the left, right, top and bottom."""


PLANES = {
    2: Plane("Axial", 0, 1, False, "RLAP"),
    1: Plane("Coronal", 0, 2, True, "RLSI"),
    0: Plane("Sagittal", 1, 2, True, "APSI"),
}
"""By the axis that each one cuts."""

_CT = {"Soft tissue": "ct_soft_tissue", "Lung": "ct_lung", "Bone": "ct_bone", "Brain": "ct_brain"}
_AIR_HU, _LUNG_HU, _BONE_HU = -800, -400, 200
_NEAR_MM = 20


def cut(values: NDArray[Any], axis: int, index: int) -> NDArray[Any]:
    """Return one slice, by the rows and columns of its picture."""
    rows: NDArray[Any] = np.moveaxis(values, axis, 0)[index].swapaxes(0, 1)
    return rows[::-1] if PLANES[axis].upward else rows


def axes_shown(volume: Volume) -> list[int]:
    """Return the axes whose planes are more than a line, that of the finest pixels first."""
    axes = [
        axis
        for axis, plane in PLANES.items()
        if min(volume.shape[plane.across], volume.shape[plane.down]) > 1
    ]
    thickest = max(axes, key=volume.spacing_mm.__getitem__, default=2)
    first = thickest if 2 not in axes or volume.spacing_mm[thickest] > 1.5 * volume.spacing_mm[2] else 2
    return [first, *(axis for axis in axes if axis != first)]


def windows(volume: Volume) -> dict[str, Window]:
    """Return the windows that suit a scan, the one to open with first. Air below -800 tells a CT."""
    if volume.scan is None or volume.scan.ndim > 3:
        return {}
    seen = np.concatenate([cut(volume.scan, axis, volume.focus[axis]).ravel() for axis in axes_shown(volume)])
    seen = seen[np.isfinite(seen)].astype(np.float64)
    if not seen.size:
        return {"Automatic": Window(0.5, 1)}
    low, high = np.percentile(seen, [0.5, 99.5]).tolist()
    found = {
        name: Window((first + last) / 2, (last - first) or 1, "LINEAR_EXACT")
        for name, (first, last) in {"Automatic": (low, high), "Full range": (seen.min(), seen.max())}.items()
        if last > first or name == "Full range"
    }
    if low > _AIR_HU:
        return found
    reach = np.ceil(_NEAR_MM / np.array(volume.spacing_mm)).astype(int)
    near = volume.scan[
        tuple(slice(max(at - by, 0), at + by + 1) for at, by in zip(volume.focus, reach, strict=True))
    ]
    middle = np.median(near)
    first = "Lung" if middle < _LUNG_HU else "Bone" if middle > _BONE_HU else "Soft tissue"
    return {name: window for name in (first, *_CT) if (window := PRESETS[_CT[name]])} | found


def field_of_view(volume: Volume, axis: int, least_mm: float) -> tuple[NDArray[np.float64], float]:
    """Return the centre and side of a square around all that is marked on the focus's slice.

    The centre is in voxels from the volume's corner, and the side in mm, with room to spare.
    """
    plane, index = PLANES[axis], volume.focus[axis]
    within, steps = [plane.across, plane.down], np.array(volume.spacing_mm)
    points = [np.array(volume.focus)[within] + corner for corner in (0, 1)]
    for mask in volume.masks.values():
        if (at := np.argwhere(np.moveaxis(mask, axis, 0)[index])).size:
            points += [at.min(axis=0), at.max(axis=0) + 1]
    for shape in volume.shapes:
        if shape.low[axis] < index + 1 and shape.high[axis] > index:
            points += [np.array(shape.low)[within], np.array(shape.high)[within]]
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    whole = np.array(volume.shape)[within]
    side_mm = max(((high - low) * steps[within]).max() * 5 / 3, least_mm, 16 * steps[within].max())
    side_mm = min(side_mm, (whole * steps[within]).max())
    half = np.minimum(side_mm / steps[within], whole) / 2
    centre = np.array(volume.focus) + 0.5
    centre[within] = np.clip((low + high) / 2, half, whole - half)
    return centre, float(side_mm)
