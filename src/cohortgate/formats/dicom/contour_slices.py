"""Find the slice of each contour: in its own series, even or not, or in a grid that another file lends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.formats.compiled import Floats
from cohortgate.formats.dicom.polygons import Mask, is_traced
from cohortgate.formats.dicom.series import ImageSeries
from cohortgate.formats.volumes.grid import LPS_TO_RAS, TOLERANCE_VOXELS, Grid

OFF_SLICE = 0.25
"""How far, in slices, a contour may lie from the middle of one."""


@dataclass(frozen=True, eq=False)
class Canvas:
    """An even grid to draw contours on."""

    grid: Grid
    heights: Floats | None = None
    """Where its series' slices really lie along the last axis, in voxels. None for a lent grid."""

    def voxels(self, points_mm: Floats) -> Floats:
        to_voxels = np.linalg.solve(self.grid.affine, LPS_TO_RAS)
        return np.asarray(points_mm @ to_voxels[:3, :3].T + to_voxels[:3, 3])

    def slice_of(self, along: Floats, axis: int) -> int | None:
        """Return the slice that a contour lies on, which may be past an end of the grid. None if none."""
        height = float(np.rint(along[0]))
        if self.heights is not None and axis == 2 and 0 <= height < self.grid.shape[2]:
            height = float(self.heights[np.abs(self.heights - along[0]).argmin()])
        return _nearest(height) if np.abs(along - height).max() <= OFF_SLICE else None

    def is_at_a_gap(self, along: Floats) -> bool:
        """Return whether any of these heights is a slice whose neighbour is nearer or further than usual."""
        if self.heights is None:
            return False
        uneven = np.flatnonzero(np.abs(np.diff(self.heights) - 1) > 2 * TOLERANCE_VOXELS)
        return bool((np.abs(along[:, None] - self.heights[[*uneven, *(uneven + 1)]]) <= OFF_SLICE).any())

    @property
    def is_uneven(self) -> bool:
        return self.heights is not None and self.is_at_a_gap(self.heights)

    def as_rt_utils_meant(self, contours: Sequence[Floats]) -> list[Floats] | None:
        """Return the voxels that rt-utils traced, or None if these contours did not come about in its way.

        It gives each axis of a slice the other's spacing, and stacks the slices evenly and without tilt.
        """
        affine, shape = np.array(self.grid.affine)[:3, :3], np.array(self.grid.shape)
        axis = 2 if self.heights is not None else flat_axis(contours)
        plane = [other for other in range(3) if other != axis]
        corner, stretch = np.zeros(3), np.ones(3)
        stretch[plane] = np.divide(*np.array(self.grid.spacing_mm)[[plane, plane[::-1]]])
        shear = np.zeros(3)
        if self.heights is None:
            # A DICOM slice usually begins at the patient's right, front and top.
            corner[plane] = ((affine[np.abs(affine).argmax(axis=0), range(3)] > 0) * (shape - 1))[plane]
        else:
            corner[2] = self.heights[0]
            stretch[2] = (len(self.heights) - 1) / np.ptp(self.heights) if len(self.heights) > 1 else 1
            shear[:2] = np.linalg.lstsq(affine[:, :2], affine[:, 2])[0]
        meant = [(own - corner + (own[:, 2:] - corner[2]) * shear) * stretch for own in contours]
        if not all(is_traced(own[:, plane]) for own in meant):
            return None
        if self.heights is None:
            return [own + corner for own in meant]
        for own in meant:
            if not (is_traced(own) and 0 <= _nearest(own[0, 2]) < len(self.heights)):
                return None
            own[:, 2] = self.heights[_nearest(own[0, 2])]
        return meant


def canvases_of(series: ImageSeries) -> Iterator[Canvas]:
    """Yield a series' grid. An uneven series has one for each even run of slices, the longest first."""
    try:
        grid = series.stacked()[0]
    except InputError:
        slices = series.distinct().slices
    else:
        yield Canvas(grid, np.arange(grid.shape[2], dtype=np.float64))
        return
    positions = np.array([own.position for own in slices])
    gaps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    changes = np.flatnonzero(np.abs(gaps[1:] / gaps[:-1] - 1) > TOLERANCE_VOXELS) + 1
    runs = [slices[first : last + 1] for first, last in pairwise([0, *changes, len(gaps)])]
    for run in sorted(runs, key=len, reverse=True):
        even = Canvas(ImageSeries(run).stacked()[0])
        heights, affine = even.voxels(positions)[:, 2], np.array(even.grid.affine)
        first, last = _nearest(heights[0]), _nearest(heights[-1])
        affine[:3, 3] += affine[:3, 2] * first
        yield Canvas(
            Grid.of((*even.grid.shape[:2], last - first + 1), even.grid.spacing_mm, affine), heights - first
        )


def flat_axis(contours: Sequence[Floats]) -> int:
    """Return the axis that the contours lie across. For points and lines that is the last, if it can be."""
    extents = np.array([np.ptp(points, axis=0) for points in contours])
    return 2 if extents[:, 2].max() < TOLERANCE_VOXELS else 2 - int(extents.sum(axis=0)[::-1].argmin())


def sparse_step(heights: Sequence[Floats]) -> float | None:
    """Return the distance in slices between the structures' planes, if they were drawn on thicker slices."""

    def gaps(own: Floats) -> Floats:
        found = np.diff(np.sort(own))
        return found[found > OFF_SLICE]

    step = gaps(np.concatenate(heights)).min(initial=np.inf)
    # One gap may just be a gap in the structure.
    is_regular = any((gaps(own) < step + OFF_SLICE).sum() > 1 for own in heights)
    return float(step) if is_regular and step > 1 + OFF_SLICE else None


def interpolated(sheets: dict[float, Mask], step: float, slices: range) -> Iterator[tuple[int, Mask]]:
    """Yield the slices that planes `step` apart cover. Between two, their distance maps are blended."""
    from scipy.ndimage import distance_transform_edt as distances

    def depth(sheet: Mask) -> Floats:
        padded = np.pad(sheet, 1)
        inside = np.where(padded, distances(padded) - 0.5, 0.5 - np.asarray(distances(~padded)))
        return np.asarray(inside[1:-1, 1:-1])

    heights = np.array(sorted(sheets))
    for index in slices:
        near = heights[np.abs(heights - index) < step - TOLERANCE_VOXELS]
        if len(near) > 1:
            (below, above), share = near[:2], (index - near[0]) / (near[1] - near[0])
            if (sheets[below] & sheets[above]).any():
                yield index, (1 - share) * depth(sheets[below]) + share * depth(sheets[above]) >= 0
            else:
                yield index, sheets[below if share < 0.5 else above]
        elif len(near) and abs(near[0] - index) < step / 2 - TOLERANCE_VOXELS:
            yield index, sheets[near[0]]


def _nearest(height: float) -> int:
    """Round a height. Halves all go up, so that a run of them keeps its spacing."""
    return int(np.floor(height + 0.501))
