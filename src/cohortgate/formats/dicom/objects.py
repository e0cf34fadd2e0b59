"""Read a SEG or an RTSTRUCT, on the grid of its series where that can be found."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom import rtstruct, seg
from cohortgate.formats.dicom.contour_slices import Canvas, canvases_of
from cohortgate.formats.dicom.files import opened
from cohortgate.formats.dicom.series import ImageSeries
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.segments import Segments, Selection, Structure
from cohortgate.formats.volumes.voxel_values import Cut

FindSeries: TypeAlias = Callable[[str | None, str | None], ImageSeries | None]
"""By the ids of a series and of its frame of reference."""


def structures_in(path: Path) -> list[Structure]:
    with opened(path, stop_before_pixels=True) as dataset:
        return _structures(dataset)


def drawn_on(path: Path, find: FindSeries) -> ImageSeries | None:
    """Return the image series that a SEG or RTSTRUCT names by its id."""
    with opened(path, stop_before_pixels=True) as dataset:
        named = _series_id(dataset)
    return find(named, "") if named else None


def read_object(
    path: Path,
    find: FindSeries,
    lent: Callable[[], Grid | None],
    cut: Cut | None,
    selection: Selection,
    pixel_mm: float | None,
) -> Segments:
    """Read a SEG or RTSTRUCT. Contours whose series is not found are drawn on the `lent` grid."""
    with opened(path) as dataset:
        if not _is_seg(dataset):
            segments = rtstruct.read_rtstruct(dataset, _canvases(dataset, find, lent), selection)
        elif seg.is_placed(dataset):
            grid = _grid_of(find(_series_id(dataset), dataset.get("FrameOfReferenceUID", "")))
            segments = seg.read_seg(dataset, cut, grid, selection).on_scan(grid)
        else:
            segments = seg.read_picture(dataset, cut, pixel_mm, selection)
        if all(selection.name_of(own) == own.name for own in _structures(dataset)):
            return segments
    correction = "Structures that share a name are told apart by their codes or descriptions."
    return replace(segments, corrections=(*segments.corrections, correction))


def _structures(dataset: Any) -> list[Structure]:
    return seg.structures_in(dataset) if _is_seg(dataset) else rtstruct.structures_in(dataset)


def _canvases(dataset: Any, find: FindSeries, lent: Callable[[], Grid | None]) -> list[Canvas]:
    frames = [own.get("ReferencedFrameOfReferenceUID") for own in dataset.StructureSetROISequence]
    if series := find(_series_id(dataset), next(filter(None, frames), "")):
        canvases = list(canvases_of(series))
        # Both sides of a case must choose alike.
        return sorted(canvases, key=lambda own: len(canvases) > 1 and own.grid != lent())
    if (grid := lent()) is None:
        raise InputError(
            "contours have no grid of their own, and their series was not found. Put the series (the scan "
            "that they were drawn on) in the same folder. Or give the path of the series, or of a volume "
            "made from it, as in images='scans/{case}'."
        )
    return [Canvas(grid)]


def _is_seg(dataset: Any) -> bool:
    if "SegmentSequence" not in dataset and "StructureSetROISequence" not in dataset:
        raise InputError(
            "this is not a DICOM SEG or RTSTRUCT, or it is truncated. Choose the segmentations with a "
            "pattern such as 'scans/{case}/RS*.dcm'."
        )
    return "SegmentSequence" in dataset


def _series_id(dataset: Any) -> str | None:
    with suppress(AttributeError, IndexError):
        if "SegmentSequence" in dataset:
            return str(dataset.ReferencedSeriesSequence[0].SeriesInstanceUID)
        study = dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
        return str(study.RTReferencedSeriesSequence[0].SeriesInstanceUID)
    return None


def _grid_of(series: ImageSeries | None) -> Grid | None:
    """Return the series' grid, or None if it forms none. That is no fault, since a SEG has its own."""
    with suppress(InputError):
        return series.stacked()[0] if series else None
    return None
