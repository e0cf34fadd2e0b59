"""Read a SEG or an RTSTRUCT, on the grid of its series where that can be found."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom import rtstruct, seg
from cohortgate.formats.dicom.files import opened
from cohortgate.formats.dicom.series import ImageSeries
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.segments import Segments, Structure
from cohortgate.formats.volumes.voxel_values import Cut

FindSeries: TypeAlias = Callable[[str | None, str | None], ImageSeries | None]
"""By the ids of a series and of its frame of reference."""


def structures_in(path: Path) -> list[Structure]:
    with opened(path, stop_before_pixels=True) as dataset:
        return seg.structures_in(dataset) if _is_seg(dataset) else rtstruct.structures_in(dataset)


def read_object(path: Path, find: FindSeries, fallback: Grid | None, cut: Cut | None) -> Segments:
    """Read a SEG or RTSTRUCT. Contours whose series is not found are drawn on `fallback`."""
    with opened(path) as dataset:
        if _is_seg(dataset):
            grid = _grid_of(find(_series_id(dataset), dataset.get("FrameOfReferenceUID", "")))
            return seg.read_seg(dataset, cut, grid).on_scan(grid)
        frames = [own.get("ReferencedFrameOfReferenceUID") for own in dataset.StructureSetROISequence]
        series = find(_series_id(dataset), next(filter(None, frames), ""))
        if (grid := series.stacked()[0] if series else fallback) is None:
            raise InputError(
                "contours have no grid of their own, and their series was not found. Put it in the same "
                "folder, or name it with images='scans/{case}'."
            )
        return rtstruct.read_rtstruct(dataset, grid)


def _is_seg(dataset: Any) -> bool:
    if "SegmentSequence" not in dataset and "StructureSetROISequence" not in dataset:
        raise InputError(
            "this is no DICOM SEG or RTSTRUCT, or it is truncated. Choose the segmentations with a pattern "
            "such as 'scans/{case}/RS*.dcm'."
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
