"""The geometry of boxes against objects, compiled.

An object is a rectangle, or a convex quadrilateral once its image is rotated. Each image's detections come
by falling score, and every step takes them in that order. So what holds at a threshold is a prefix of
what holds at a lower one, and a single pass answers for every threshold.

Coverage is exact. Each mask, less the masks before it, is cut into disjoint rectangles. An object's covered
area is then the sum of its areas inside those pieces, each found by clipping its outline.

The small steps take tuples, since numba counts references to every array that a call is given.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.compiled import Floats, Ints, compiled

SCORED, DEPICTION, IGNORED, CROWD = range(4)
"""The kinds of object."""
NEUTRAL, HIT, FALSE = range(3)
"""As `cohortgate.core.rankings.Outcome`."""

PROTECTED, COMPLETE = 0.9, 1.0
FOUND_IOU, FALSE_MASK_IOU = 0.5, 0.1
TOLERANCE = 1e-9
COCO_IOUS = np.linspace(0.5, 0.95, 10)

Rectangle: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""


class Scene(NamedTuple):
    """Many images' objects and boxes, as arrays. Image i has those from `starts[i]` to `starts[i + 1]`."""

    limits: Floats
    """Each canvas as a rectangle, which is endless where the size is unknown."""
    object_starts: Ints
    bounds: Floats
    """The rectangle around each object."""
    corners: Floats
    """Each object's four corners. Empty when the objects are their bounds."""
    areas: Floats
    kinds: Ints
    object_classes: Ints
    box_starts: Ints
    boxes: Floats
    """x, y, width and height."""
    scores: Floats
    box_classes: Ints
    in_pixels: bool


@compiled
def cover(scene: Scene, threshold: float, pad: float) -> tuple[Floats, Floats, Floats, NDArray[np.bool_]]:
    """Return each object's coverage, the scores that make it protected and complete, and the false masks."""
    coverage = np.zeros(scene.areas.size)
    protected_at, complete_at = np.full(coverage.size, -np.inf), np.full(coverage.size, -np.inf)
    is_false = np.zeros(scene.scores.size, np.bool_)
    scratch = np.empty((2, 16, 2))
    masks = [(0.0, 0.0, 0.0, 0.0)]
    pieces, spare = [masks[0]], [masks[0]]
    for image in range(len(scene.limits)):
        objects = range(scene.object_starts[image], scene.object_starts[image + 1])
        masks.clear()
        for box in range(scene.box_starts[image], scene.box_starts[image + 1]):
            if scene.scores[box] < threshold:
                break
            mask = _clipped(_padded(_row(scene.boxes, box), pad, scene.in_pixels), _row(scene.limits, image))
            area = _area(mask)
            if area == 0:
                continue
            is_false[box], is_cut = True, False
            for item in objects:
                bounds = _row(scene.bounds, item)
                if not _meet(bounds, mask):
                    continue
                inside = _inside(scene.corners, item, _clipped(mask, bounds), scratch)
                enough = FOUND_IOU if scene.kinds[item] == CROWD else FALSE_MASK_IOU
                is_false[box] &= (
                    _overlap(inside, area, scene.areas[item], scene.kinds[item]) < enough - TOLERANCE
                )
                if not is_cut:
                    _subtract(mask, masks, pieces, spare)
                    is_cut = True
                for piece in pieces:
                    if _meet(bounds, piece):
                        inside = _inside(scene.corners, item, _clipped(piece, bounds), scratch)
                        coverage[item] += inside / scene.areas[item]
                if coverage[item] >= PROTECTED - TOLERANCE:
                    protected_at[item] = max(protected_at[item], scene.scores[box])
                if coverage[item] >= COMPLETE - TOLERANCE:
                    complete_at[item] = max(complete_at[item], scene.scores[box])
            if is_cut and len(pieces):  # Any other mask hides nothing new of an object.
                masks.append(mask)
    return np.minimum(coverage, 1.0), protected_at, complete_at, is_false


@compiled
def find(scene: Scene, threshold: float) -> tuple[Floats, NDArray[np.int8]]:
    """Return the score of the box that finds each object, and each box's outcome. No pad is applied."""
    found_at = np.full(scene.areas.size, -np.inf)
    outcomes = np.full(scene.scores.size, NEUTRAL, np.int8)
    starts, near, overlaps = _neighbours(scene, threshold, FOUND_IOU - TOLERANCE, True)
    for box in range(scene.scores.size):
        if scene.scores[box] < threshold:
            continue
        best, most, is_neutral = -1, 0.0, False
        for at in range(starts[box], starts[box + 1]):
            item = near[at]
            is_neutral |= scene.kinds[item] >= IGNORED
            if scene.kinds[item] < IGNORED and found_at[item] == -np.inf and overlaps[at] > most:
                best, most = item, overlaps[at]
        if best >= 0:
            found_at[best] = scene.scores[box]
            outcomes[box] = HIT if scene.kinds[best] == SCORED else NEUTRAL
        elif not is_neutral:
            outcomes[box] = FALSE
    return found_at, outcomes


@compiled
def rank(scene: Scene, classes: int, froc_iou: float, cap: int) -> tuple[NDArray[np.int8], Ints]:
    """Return each box's outcome at COCO's ten IoU thresholds and last for FROC, and the object that it hits.

    Boxes are as written. The object is FROC's, or -1.
    AP takes the first `cap` boxes of an image and class.
    FROC takes every box, and does not hold a second box on one object against the detector.
    """
    limits, objects = np.append(COCO_IOUS, froc_iou), scene.areas.size
    outcomes = np.full((scene.scores.size, limits.size), NEUTRAL, np.int8)
    hit = np.full(scene.scores.size, -1, np.int64)
    taken, seen = np.zeros((objects, limits.size), np.bool_), np.zeros(classes, np.int64)
    starts, near, overlaps = _neighbours(scene, -np.inf, limits.min(), False)
    for image in range(len(scene.limits)):
        seen[:] = 0
        for box in range(scene.box_starts[image], scene.box_starts[image + 1]):
            seen[scene.box_classes[box]] += 1
            first = 0 if seen[scene.box_classes[box]] <= cap else COCO_IOUS.size
            for column in range(first, limits.size):
                best, most, is_neutral = -1, 0.0, False
                for at in range(starts[box], starts[box + 1]):
                    item = near[at]
                    if overlaps[at] >= limits[column]:
                        is_neutral |= scene.kinds[item] != SCORED or column == COCO_IOUS.size
                        if scene.kinds[item] == SCORED and not taken[item, column] and overlaps[at] >= most:
                            best, most = item, overlaps[at]
                if best >= 0:
                    taken[best, column], outcomes[box, column] = True, HIT
                elif not is_neutral:
                    outcomes[box, column] = FALSE
                hit[box] = best  # FROC's column comes last.
    return outcomes, hit


@compiled
def _neighbours(
    scene: Scene, threshold: float, least: float, clip: bool
) -> tuple[Ints, list[int], list[float]]:
    """List the objects of its class that each box overlaps by at least `least`, and the overlaps.

    Box i has those from `starts[i]` to `starts[i + 1]`. One that scores under the threshold has none.
    """
    starts, scratch = np.zeros(scene.scores.size + 1, np.int64), np.empty((2, 16, 2))
    near: list[int] = []
    overlaps: list[float] = []
    for image in range(len(scene.limits)):
        for box in range(scene.box_starts[image], scene.box_starts[image + 1]):
            shape, area = (
                _padded(_row(scene.boxes, box), 0.0, False),
                scene.boxes[box, 2] * scene.boxes[box, 3],
            )
            if clip:
                shape = _clipped(shape, _row(scene.limits, image))
                area = _area(shape)
            if area > 0 and scene.scores[box] >= threshold:
                for item in range(scene.object_starts[image], scene.object_starts[image + 1]):
                    bounds = _row(scene.bounds, item)
                    if scene.object_classes[item] == scene.box_classes[box] and _meet(bounds, shape):
                        inside = _inside(scene.corners, item, _clipped(shape, bounds), scratch)
                        overlap = _overlap(inside, area, scene.areas[item], scene.kinds[item])
                        if overlap >= least:
                            near.append(item)
                            overlaps.append(overlap)
            starts[box + 1] = len(near)
    return starts, near, overlaps


@compiled
def _overlap(inside: float, box_area: float, object_area: float, kind: int) -> float:
    """Return the IoU, or for a crowd the share of the box that lies in it."""
    return inside / (box_area if kind == CROWD else box_area + object_area - inside)


@compiled
def _row(table: Floats, row: int) -> Rectangle:
    return table[row, 0], table[row, 1], table[row, 2], table[row, 3]


@compiled
def _padded(box: tuple[float, float, float, float], pad: float, outward: bool) -> Rectangle:
    x, y, width, height = box
    left, right = x - pad * width, x + width + pad * width
    top, bottom = y - pad * height, y + height + pad * height
    if outward:
        return np.floor(left), np.floor(top), np.ceil(right), np.ceil(bottom)
    return left, top, right, bottom


@compiled
def _clipped(shape: Rectangle, to: Rectangle) -> Rectangle:
    return max(shape[0], to[0]), max(shape[1], to[1]), min(shape[2], to[2]), min(shape[3], to[3])


@compiled
def _area(shape: Rectangle) -> float:
    return max(shape[2] - shape[0], 0.0) * max(shape[3] - shape[1], 0.0)


@compiled
def _meet(one: Rectangle, other: Rectangle) -> bool:
    return bool(one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3])


@compiled
def _subtract(
    mask: Rectangle, earlier: list[Rectangle], pieces: list[Rectangle], spare: list[Rectangle]
) -> None:
    """Leave in `pieces` disjoint rectangles that make up what the earlier masks do not hide of this one."""
    pieces.clear()
    pieces.append(mask)
    for hole in earlier:
        if not _meet(hole, mask):
            continue
        spare.clear()
        for piece in pieces:
            if not _meet(hole, piece):
                spare.append(piece)
                continue
            left, top, right, bottom = piece
            upper, lower = max(top, hole[1]), min(bottom, hole[3])
            for rest in (
                (left, top, right, upper),
                (left, lower, right, bottom),
                (left, upper, hole[0], lower),
                (hole[2], upper, right, lower),
            ):
                if _area(rest) > 0:
                    spare.append(rest)
        pieces.clear()
        pieces.extend(spare)
        if not len(pieces):
            return


@compiled
def _inside(corners: Floats, item: int, shape: Rectangle, scratch: Floats) -> float:
    """Return an object's area within a rectangle that lies within its bounds."""
    return _inside_outline(corners, item, shape, scratch) if len(corners) else _area(shape)


@compiled
def _inside_outline(corners: Floats, item: int, shape: Rectangle, scratch: Floats) -> float:
    """Clip a rotated object by Sutherland and Hodgman's method."""
    # Near the origin, the shoelace formula loses no digits.
    for corner in range(4):
        for axis in range(2):
            scratch[0, corner, axis] = corners[item, corner, axis] - shape[axis]
    count = 4
    for side, limit in enumerate((0.0, 0.0, shape[2] - shape[0], shape[3] - shape[1])):
        old, axis, inward, kept = side % 2, side % 2, 1.0 if side < 2 else -1.0, 0
        for this in range(count):
            after = (this + 1) % count
            here = inward * (scratch[old, this, axis] - limit)
            there = inward * (scratch[old, after, axis] - limit)
            if here >= 0:
                scratch[1 - old, kept, 0] = scratch[old, this, 0]
                scratch[1 - old, kept, 1] = scratch[old, this, 1]
                kept += 1
            if here * there < 0:
                start, end = scratch[old, this, 1 - axis], scratch[old, after, 1 - axis]
                scratch[1 - old, kept, axis] = limit
                scratch[1 - old, kept, 1 - axis] = start + (end - start) * here / (here - there)
                kept += 1
        count = kept
    twice = 0.0
    for this in range(count):
        after = (this + 1) % count
        twice += scratch[0, this, 0] * scratch[0, after, 1] - scratch[0, after, 0] * scratch[0, this, 1]
    return math.fabs(twice) / 2
