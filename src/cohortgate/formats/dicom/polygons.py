"""The pixels that one slice's contours enclose. Coordinates are in pixels, with centres at whole numbers."""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.compiled import Floats
from cohortgate.formats.volumes.grid import TOLERANCE_VOXELS

Mask: TypeAlias = NDArray[np.bool_]

_ROUNDING = 0.01
_EXACT = 1e-9


def enclosed(polygons: Sequence[Floats], shape: tuple[int, ...], *, xor: bool) -> tuple[Mask, Mask]:
    """Return the pixels of a structure, and those that the even-odd rule alone would give it.

    A centre on a path is inside (PS3.3 C.8.8.6.3). Polygons are united, but one wholly inside another is a
    hole. With `xor`, every overlap is.
    """
    insides = [inside_polygon(polygon, shape) for polygon in polygons]
    even_odd = np.logical_xor.reduce(insides)
    shapes: dict[bytes, _Shape] = {}
    for polygon, inside in zip(polygons, insides, strict=True):
        shapes[polygon.tobytes()] = _Shape(polygon, inside)
    distinct = list(shapes.values())
    mask = even_odd.copy() if xor else _nested(distinct)
    for own in distinct:
        mask[own.path] = True
    return mask, even_odd


def is_traced(points: Floats) -> bool:
    """Return whether every vertex is a pixel's centre, as when a tool traces the border of a mask."""
    return bool(np.abs(points - np.rint(points)).max() < TOLERANCE_VOXELS)


def inside_polygon(polygon: Floats, shape: tuple[int, ...]) -> Mask:
    """Return which pixel centres lie inside a polygon, by the even-odd rule along the first axis."""
    # Tools that trace pixel centres leave every vertex within rounding of one, on either side.
    polygon = np.where(np.abs(polygon - np.rint(polygon)) < _ROUNDING, np.rint(polygon), polygon)
    following, lines = np.roll(polygon, -1, axis=0), np.arange(shape[1])
    edge, line = np.nonzero((polygon[:, 1:] <= lines) != (following[:, 1:] <= lines))
    (x, y), (dx, dy) = polygon[edge].T, (following - polygon)[edge].T
    crossings = np.zeros((shape[0] + 1, shape[1]), np.bool_)
    np.logical_xor.at(
        crossings, (np.ceil(x + (line - y) * dx / dy).clip(0, shape[0]).astype(np.intp), line), True
    )
    return np.logical_xor.accumulate(crossings, axis=0)[:-1]


class _Shape:
    def __init__(self, polygon: Floats, inside: Mask) -> None:
        self.is_traced = is_traced(polygon)
        points = np.rint(polygon) if self.is_traced else polygon
        self.edges = np.roll(points, -1, axis=0) - points
        self.low, self.high = points.min(axis=0), points.max(axis=0)
        self.area = float((points[:, 0] * self.edges[:, 1] - points[:, 1] * self.edges[:, 0]).sum() / 2)
        """Its sign is the direction in which the path runs."""
        self.path = _centres_on(points, self.edges, inside.shape)
        self.pixels = inside
        self.pixels[self.path] = True

    def holds(self, other: "_Shape", *, is_earlier: bool) -> bool:
        """Return whether the other lies wholly inside this one, and is no copy of it."""
        if (other.pixels > self.pixels).any():
            return False
        if abs(self.area) - abs(other.area) > _ROUNDING * np.abs(other.edges).sum() * (not other.is_traced):
            return True
        # Both borders of a ring that is one pixel wide pass the same centres. The inner one is traced
        # later and the other way round, and cuts its corners.
        is_ring = self.is_traced and other.is_traced and self.area == -other.area != 0
        return is_ring and is_earlier and bool(other.edges.all(axis=1).any())


def _nested(shapes: Sequence[_Shape]) -> Mask:
    """Return the union of the outermost shapes, each without its holes, which may have islands."""
    low, high = np.array([own.low for own in shapes]), np.array([own.high for own in shapes])
    boxed = ((low[:, None] <= low + _ROUNDING) & (high[:, None] >= high - _ROUNDING)).all(axis=2)
    inner: list[set[int]] = [set() for _ in shapes]
    for at, other in np.argwhere(boxed).tolist():
        if at != other and shapes[at].holds(shapes[other], is_earlier=at < other):
            inner[at].add(other)

    def outermost(among: set[int]) -> Mask:
        union = np.zeros_like(shapes[0].pixels)
        for at in among.difference(*(inner[at] for at in among)):
            union |= region(at)
        return union

    @cache
    def region(at: int) -> Mask:
        return shapes[at].pixels & ~outermost(inner[at]) if inner[at] else shapes[at].pixels

    return outermost(set(range(len(shapes))))


def _centres_on(points: Floats, edges: Floats, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """Return the indices of the centres on a path. Each edge is walked along the axis that it favours."""
    every, axis = np.arange(len(points)), np.abs(edges).argmax(axis=1)
    begin, length = points[every, axis], edges[every, axis]
    limit = np.array(shape)[axis]
    first = np.ceil(np.minimum(begin, begin + length) - _EXACT).clip(0, limit)
    stop = (np.floor(np.maximum(begin, begin + length) + _EXACT) + 1).clip(first, limit)
    counts = (stop - first).astype(np.intp)
    edge = every.repeat(counts)
    along = np.arange(len(edge)) + (first - begin - counts.cumsum() + counts)[edge]
    found = points[edge] + edges[edge] * (along / np.where(length == 0, 1, length)[edge])[:, None]
    centres = np.rint(found)
    is_on = ((np.abs(found - centres) <= _EXACT) & (centres >= 0) & (centres < shape)).all(axis=1)
    return tuple(centres[is_on].astype(np.intp).T)
