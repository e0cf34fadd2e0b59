"""Place objects and marks, whose coordinates are in millimetres, in their scan or in an empty volume."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.options import Options
from cohortgate.core.views import Shape, Volume
from cohortgate.stats.sums import Floats

if TYPE_CHECKING:
    from cohortgate.formats.volumes.scans import Scan

_MARGIN_MM = 20.0
_MOST_VOXELS = 512
"""Along an axis of an empty volume."""
_URGENCY = ("missed", "invented", "reference", "hit", "ignored")


class ScanView:
    def __init__(self, images: str | None, options: Options) -> None:
        self._images, self._options = images, options

    def show(self, case: str, shapes: Sequence[Shape], side: str) -> tuple[Volume | None, list[str]]:
        """Return the volume, opened at `side`'s first error, and warnings."""
        warnings = []
        if self._images is not None:
            try:
                return _in_scan(self._read(case), shapes, side)
            except InputError as error:
                warnings.append(str(error))
        return (_in_empty_volume(shapes, side) if shapes else None), warnings

    def _read(self, case: str) -> "Scan":
        from cohortgate.formats.volumes.scans import read_scan  # Facts alone need no imaging library.

        if case not in self._paths:
            raise InputError(f"{self._images} has no scan of {case}. Check --images.")
        scan = read_scan(self._paths[case])
        if not scan.placed:
            raise InputError(f"{self._paths[case]} does not say where it lies, so it cannot hold the marks.")
        return scan.in_lps()

    @cached_property
    def _paths(self) -> dict[str, Path]:
        from cohortgate.formats.volumes.scans import scans_by_case

        return scans_by_case(self._images or "", self._options)


def _in_scan(scan: "Scan", shapes: Sequence[Shape], side: str) -> tuple[Volume, list[str]]:
    spacing = np.linalg.norm(np.array(scan.grid.affine)[:3, :3], axis=0)
    size = np.array(scan.values.shape[:3])
    volume = _volume(size, spacing, lambda point: scan.index_of(point.tolist()) + 0.5, shapes, side)
    outside = sum(not ((_centre(own) >= 0) & (_centre(own) <= size)).all() for own in volume.shapes)
    warning = (
        f"The scan does not hold {outside:,} of the {len(shapes):,} objects and marks. They are read as "
        "millimetres towards the patient's left, back and head, as in DICOM and LUNA16."
    )
    return replace(volume, scan=scan.values), [warning] if outside else []


def _in_empty_volume(shapes: Sequence[Shape], side: str) -> Volume:
    low = np.min([own.low for own in shapes], axis=0) - _MARGIN_MM
    extent = np.max([own.high for own in shapes], axis=0) + _MARGIN_MM - low
    spacing = np.full(3, extent.max() / _MOST_VOXELS)
    volume = _volume(np.ceil(extent / spacing), spacing, lambda point: (point - low) / spacing, shapes, side)
    return replace(volume, oriented=False)


def _volume(
    size: Floats, spacing: Floats, place: Callable[[Floats], Floats], shapes: Sequence[Shape], side: str
) -> Volume:
    placed = []
    for shape in shapes:
        centre, radii = place(_centre(shape)), np.subtract(shape.high, shape.low) / 2 / spacing
        low, high = (centre - radii).tolist(), (centre + radii).tolist()
        placed.append(replace(shape, low=tuple(low), high=tuple(high)))
    first = min(placed, key=lambda own: (_URGENCY.index(own.outcome), own.side != side), default=None)
    focus = np.clip(_centre(first) if first else size / 2, 0, size - 1)
    return Volume(
        tuple(size.astype(int).tolist()),
        tuple(spacing.tolist()),
        tuple(focus.astype(int).tolist()),
        shapes=tuple(placed),
    )


def _centre(shape: Shape) -> Floats:
    return np.asarray(np.add(shape.low, shape.high) / 2)
