"""RTSTRUCT: closed contours in patient coordinates. A structure has the voxels whose centre is inside."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.formats.compiled import Floats
from cohortgate.formats.volumes.grid import LPS_TO_RAS, Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.segments import Part, Segments, Structure

_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
_OFF_SLICE = 0.25
"""How far, in slices, a contour may lie from the middle of one."""


def structures_in(dataset: Any) -> list[Structure]:
    """Return the structures that have closed contours, without numbers, which only give their order."""
    return [Structure(name) for name, _ in _closed_contours(dataset)]


def read_rtstruct(dataset: Any, grid: Grid) -> Segments:
    to_voxels, parts = np.linalg.solve(grid.affine, LPS_TO_RAS), []
    for name, contours in _closed_contours(dataset):
        points = [np.array(contour.ContourData, np.float64).reshape(-1, 3) for contour in contours]
        if any(
            len(own) != contour.NumberOfContourPoints for own, contour in zip(points, contours, strict=True)
        ):
            raise EOFError
        parts.append(
            Part(
                _rasterise(name, [own @ to_voxels[:3, :3].T + to_voxels[:3, 3] for own in points], grid), name
            )
        )
    return Segments(grid, parts, columns_first=True)


def _closed_contours(dataset: Any) -> list[tuple[str, list[Any]]]:
    names = {
        int(own.ROINumber): str(own.get("ROIName") or own.ROINumber)
        for own in dataset.StructureSetROISequence
    }
    found = (
        (
            names[int(own.ReferencedROINumber)],
            [c for c in own.get("ContourSequence", []) if c.ContourGeometricType in _CLOSED],
        )
        for own in dataset.ROIContourSequence
    )
    return [(name, contours) for name, contours in found if contours]


def _rasterise(name: str, contours: Sequence[Floats], grid: Grid) -> LabelMap:
    """Return the label map inside contours that are given in voxels. One inside another is a hole."""
    extents = np.sum([np.ptp(points, axis=0) for points in contours], axis=0)
    axis = 2 - int(extents[::-1].argmin())
    plane = [other for other in range(3) if other != axis]
    every = np.concatenate(contours)
    start = np.clip(np.floor(every.min(axis=0)), 0, grid.shape).astype(np.int64)
    stop = np.clip(np.ceil(every.max(axis=0)) + 1, start, grid.shape).astype(np.int64)
    window = np.zeros(stop - start, np.bool_)
    for points in contours:
        index = int(np.rint(points[0, axis]))
        if np.abs(points[:, axis] - index).max() > _OFF_SLICE or not 0 <= index < grid.shape[axis]:
            raise InputError(
                f"a contour of {name!r} lies on no slice of its grid ({grid}). Put the whole series that it "
                "was drawn on beside it, or name that with images=."
            )
        sheet = np.moveaxis(window, axis, 0)[index - start[axis]]
        sheet ^= inside_polygon(points[:, plane] - start[plane], sheet.shape)
    return LabelMap.of_window(grid, window.view(np.uint8), start.tolist())


def inside_polygon(polygon: Floats, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return which pixel centres lie inside a polygon, by the even-odd rule along the first axis."""
    # Tools that trace pixel centres leave every vertex within rounding of one, on either side.
    polygon = np.where(np.abs(polygon - np.rint(polygon)) < 0.01, np.rint(polygon), polygon)
    following, lines = np.roll(polygon, -1, axis=0), np.arange(shape[1])
    edge, line = np.nonzero((polygon[:, 1:] <= lines) != (following[:, 1:] <= lines))
    (x, y), (dx, dy) = polygon[edge].T, (following - polygon)[edge].T
    crossings = np.zeros((shape[0] + 1, shape[1]), np.bool_)
    np.logical_xor.at(
        crossings, (np.ceil(x + (line - y) * dx / dy).clip(0, shape[0]).astype(np.intp), line), True
    )
    return np.logical_xor.accumulate(crossings, axis=0)[:-1]
