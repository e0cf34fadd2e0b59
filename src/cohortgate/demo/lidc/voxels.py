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
    """Return the nodule's voxels by x, y and slice, in a box that holds the whole outline.

    All contours are filled at once, each in a layer of its own: one by one, they take twice as long.
    """
    contours, shape = outline.contours, box.stop - box.start
    lengths = np.array([len(contour.points) for contour in contours])
    points = np.concatenate([contour.points for contour in contours]) - box.start[:2]
    following, layers = np.arange(1, len(points) + 1), np.repeat(np.arange(len(contours)), lengths)
    following[lengths.cumsum() - 1] -= lengths
    edges = points[following] - points
    slices = np.array([contour.slice_index for contour in contours]) - box.start[2]

    # By the even-odd rule, each edge that crosses a row turns over the pixels from there on.
    edge, step = _counted(np.abs(edges[:, 1]))
    (x, y), (dx, dy) = points[edge].T, edges[edge].T
    rise = step + np.minimum(dy, 0)
    inside = np.zeros((shape[0], len(contours), shape[1]), np.bool_)
    np.logical_xor.at(inside, (x - (-rise * dx) // dy, layers[edge], y + rise), True)
    inside = np.logical_xor.accumulate(inside, axis=0)
    included, excluded = np.zeros((2, *shape), np.bool_)
    for layer, contour in enumerate(contours):
        (included if contour.inclusion else excluded)[:, :, slices[layer]] |= inside[:, layer]

    # Some contours skip pixels between their vertices.
    strides = np.maximum(np.gcd(*edges.T), 1)
    edge, step = _counted(strides)
    x, y = (points[edge] + step[:, None] * (edges // strides[:, None])[edge]).T
    excluded[x, y, slices[layers[edge]]] = True
    return np.asarray(included & ~excluded)


def _counted(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return each position as often as its count, and beside that 0, 1, 2 and so on."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
