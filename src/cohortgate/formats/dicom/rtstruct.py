"""RTSTRUCT: closed contours in patient coordinates. A structure has the voxels whose centre is inside."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.compiled import Floats
from cohortgate.formats.dicom.codes import details_of
from cohortgate.formats.dicom.contour_slices import OFF_SLICE, Canvas, flat_axis, interpolated, sparse_step
from cohortgate.formats.dicom.polygons import Mask, enclosed
from cohortgate.formats.volumes.grid import TOLERANCE_VOXELS
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.segments import Need, Part, Segments, Selection, Structure

_OPEN = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")
_XOR = "CLOSEDPLANAR_XOR"
_LEAVE_OUT = "or leave the structure out with labels="


class _Outline(NamedTuple):
    name: str
    need: Need
    contours: list[Floats]
    """In the patient's axes."""
    is_xor: bool


def structures_in(dataset: Any) -> list[Structure]:
    """Return the structures that have closed contours, without numbers, which only give their order."""
    return [structure for structure, _ in _closed_contours(dataset)]


def read_rtstruct(dataset: Any, canvases: Iterable[Canvas], selection: Selection) -> Segments:
    """Draw the structures on the first canvas that suits them."""
    outlines = []
    for structure, contours in _closed_contours(dataset):
        if need := selection.need_of(name := selection.name_of(structure)):
            is_xor = any(contour.ContourGeometricType == _XOR for contour in contours)
            outlines.append(_Outline(name, need, list(map(_points, contours)), is_xor))
    is_rt_utils, failures = dataset.get("ManufacturerModelName") == "rt-utils", []
    for canvas in canvases:
        try:
            return _Drawing(canvas, is_rt_utils, _step_between_planes(dataset, canvas)).segments(outlines)
        except InputError as error:
            failures.append(error)
    raise failures[0]


def _closed_contours(dataset: Any) -> list[tuple[Structure, list[Any]]]:
    rois = {int(own.ROINumber): own for own in dataset.StructureSetROISequence}
    observed = {own.get("ReferencedROINumber"): own for own in dataset.get("RTROIObservationsSequence") or ()}
    found = []
    for own in dataset.ROIContourSequence:
        number = int(own.ReferencedROINumber)
        roi = rois.get(number, {"ROIName": f"ROI {number}"})
        details = details_of(observed.get(number, {}), roi.get("ROIDescription"))
        contours = [c for c in own.get("ContourSequence", []) if c.get("ContourGeometricType") not in _OPEN]
        if contours:
            found.append((Structure(str(roi.get("ROIName") or number), details=details), contours))
    return found


def _points(contour: Any) -> Floats:
    # Explicit VR has no room for over 64 kB of numbers, and stores their text as bytes of unknown type.
    data = contour.get_item("ContourData").value
    numbers = data.rstrip(b"\0 ").split(b"\\") if isinstance(data, bytes) else data
    points = np.array(list(map(float, numbers))).reshape(-1, 3)
    if len(points) != contour.NumberOfContourPoints or not np.isfinite(points).all():
        raise EOFError
    return points


def _step_between_planes(dataset: Any, canvas: Canvas) -> float | None:
    """Return how many slices of a lent grid make one of the contours' series, if that is more than one."""
    if canvas.heights is not None:
        return None
    structures = []
    for _, contours in _closed_contours(dataset):
        with suppress(AttributeError, EOFError, TypeError, ValueError):  # It may not be scored.
            structures.append([canvas.voxels(_points(contour)) for contour in contours])
    if not structures:
        return None
    axis = flat_axis([points for own in structures for points in own])
    with suppress(AttributeError, IndexError):
        study = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
        if len(study.RTReferencedSeriesSequence[0].ContourImageSequence) == canvas.grid.shape[axis]:
            return None
    return sparse_step([np.array([points[0, axis] for points in own]) for own in structures])


@dataclass
class _Drawing:
    """Draws one file's structures, and gathers what it had to assume."""

    canvas: Canvas
    is_rt_utils: bool
    step: float | None
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """The structures that each note is about."""
    corrections: set[str] = field(default_factory=set)

    def segments(self, outlines: Sequence[_Outline]) -> Segments:
        parts = [Part(self._label_map(outline), outline.name) for outline in outlines]
        notes = [text.format(listing(sorted(set(names)))) for text, names in self.remarks.items()]
        if self.canvas.is_uneven:
            notes.append("is on an unevenly spaced series, whose slices were put on the nearest even grid.")
        corrections = tuple(sorted(self.corrections))
        return Segments(self.canvas.grid, parts, tuple(notes), columns_first=True, corrections=corrections)

    def _label_map(self, outline: _Outline) -> LabelMap:
        grid, contours = self.canvas.grid, self._in_voxels(outline)
        axis, every = flat_axis(contours), np.concatenate(contours)
        plane = [other for other in range(3) if other != axis]
        reach = np.eye(3)[axis] * (self.step or 1)
        start = np.clip(np.floor(every.min(axis=0) - reach), 0, grid.shape).astype(np.int64)
        stop = np.clip(np.ceil(every.max(axis=0) + reach) + 1, start, grid.shape).astype(np.int64)
        window = np.zeros(stop - start, np.bool_)
        sheets = {
            height: self._sheet(
                [points[:, plane] - start[plane] for points in own], (stop - start)[plane], outline
            )
            for height, own in self._by_plane(outline, contours, axis).items()
        }
        placed: Iterable[tuple[float, Mask]] = sheets.items()
        if self.step:
            placed = interpolated(sheets, self.step, range(start[axis], stop[axis]))
            self._remark(
                f"has contours {self.step * grid.spacing_mm[axis]:.3g} mm apart, and no series. The slices "
                "between them were interpolated, for {}. Name the series with images= to avoid that.",
                outline,
            )
            self.corrections.add("Slices between contours that have no series are interpolated.")
        for index, sheet in placed:
            np.moveaxis(window, axis, 0)[int(index) - start[axis]] = sheet
        return LabelMap.of_window(grid, window.view(np.uint8), start.tolist())

    def _in_voxels(self, outline: _Outline) -> list[Floats]:
        stated = list(map(self.canvas.voxels, outline.contours))
        if not self.is_rt_utils:
            return stated
        if (meant := self.canvas.as_rt_utils_meant(stated)) is None:
            if self.canvas.heights is None:
                self._remark(
                    "is from rt-utils, but was not traced on this grid, so half a pixel may be lost around "
                    "{}. Name its series with images=.",
                    outline,
                )
            return stated
        if np.abs(np.concatenate(meant) - np.concatenate(stated)).max() < TOLERANCE_VOXELS:
            return stated
        self._remark(
            "is from rt-utils, which misplaces contours unless pixels are square and slices even and "
            "upright. It was read as the mask that was traced, but other programs will misplace {}.",
            outline,
        )
        self.corrections.add("Contours that rt-utils misplaced are read as the mask that it traced.")
        return meant

    def _by_plane(
        self, outline: _Outline, contours: Sequence[Floats], axis: int
    ) -> dict[float, list[Floats]]:
        """Group the contours by their slice or, if slices are to be interpolated, by their own height."""
        grid, is_scored = self.canvas.grid, outline.need is Need.WHOLE
        if axis == 2 and self.canvas.is_at_a_gap(np.array([points[0, 2] for points in contours])):
            if is_scored:
                raise InputError(
                    f"the slices of its series are missing, repeated or unevenly spaced at {outline.name!r}. "
                    f"Give each slice of the series once, {_LEAVE_OUT}."
                )
            self._remark("has {} across a gap in its series, so those rows are approximate.", outline)
        planes: dict[float, list[Floats]] = {}
        for points in contours:
            along = points[:, axis]
            height: float | None = self.canvas.slice_of(along, axis)
            if self.step and np.ptp(along) <= OFF_SLICE:
                height = next((own for own in planes if abs(own - along[0]) <= OFF_SLICE), float(along[0]))
            is_past = not -0.5 <= (along[0] if height is None else height) <= grid.shape[axis] - 0.5
            if is_past and not is_scored:
                self._remark("has {} past the end of its scan. Only the part within it counts.", outline)
            elif is_past or height is None:
                raise InputError(
                    f"a contour of {outline.name!r} lies on no slice of its grid ({grid}). Put the whole "
                    f"series that it was drawn on beside it, name that with images=, {_LEAVE_OUT}."
                )
            else:
                planes.setdefault(height, []).append(points)
        return planes

    def _sheet(self, polygons: Sequence[Floats], shape: Iterable[int], outline: _Outline) -> Mask:
        sheet, even_odd = enclosed(polygons, tuple(shape), xor=outline.is_xor)
        if not np.array_equal(sheet, even_odd):
            self.corrections.add(
                "Pixels whose centre lies on a contour count as inside it, and contours that overlap "
                "are united."
            )
        return sheet

    def _remark(self, text: str, outline: _Outline) -> None:
        self.remarks.setdefault(text, []).append(outline.name)
