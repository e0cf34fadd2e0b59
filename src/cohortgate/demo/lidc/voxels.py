"""Turn a reader's outline into the voxels of the nodule.

LIDC's readers drew an outer border: the pixels that a contour runs through are not part of the nodule,
whether it surrounds the nodule or a hole in it (Armato et al. 2011).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cohortgate.demo.lidc.database import Outline
from cohortgate.formats.dicom.polygons import inside_polygon


@dataclass(frozen=True, eq=False)
class Box:
    """A block of a scan's grid, as (x, y, slice) indices; `stop` is the first index past it."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]

    @classmethod
    def around(cls, outlines: Iterable[Outline]) -> Self:
        """Return the smallest box that holds every contour."""
        contours = [contour for outline in outlines for contour in outline.contours]
        points = np.concatenate([contour.points for contour in contours])
        slices = [contour.slice_index for contour in contours]
        return cls(np.append(points.min(axis=0), min(slices)), np.append(points.max(axis=0), max(slices)) + 1)


def rasterise(outline: Outline, box: Box) -> NDArray[np.bool_]:
    """Return the nodule's voxels by x, y and slice, in a box that holds the whole outline."""
    included = np.zeros(box.stop - box.start, dtype=np.bool_)
    excluded = np.zeros_like(included)
    for contour in outline.contours:
        polygon = contour.points - box.start[:2]
        z = contour.slice_index - box.start[2]
        inside = inside_polygon(polygon.astype(np.float64), included.shape[:2])
        (included if contour.inclusion else excluded)[:, :, z] |= inside
        x, y = _border(polygon).T
        excluded[x, y, z] = True
    return included & ~excluded


def _border(polygon: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the pixels whose centre is on an edge. Some contours skip pixels between their vertices."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    strides = np.maximum(np.gcd(*edges.T), 1)[:, None]
    edge, stride = np.nonzero(np.arange(strides.max()) < strides)
    pixels: NDArray[np.int64] = polygon[edge] + stride[:, None] * (edges // strides)[edge]
    return pixels
