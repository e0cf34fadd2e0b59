"""YOLO's longer lines: polygons, rotated boxes, keypoints and tracks, each reduced to its box.

A line does not say which it is. Polygons differ in length, a rotated box is a parallelogram, and keypoints
lie in the box that the first four numbers give.
"""

from collections.abc import Sequence

import numpy as np

from cohortgate.core.errors import InputError, counted
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.text_files import Line, numbers_in

_MOST, _SLACK = 0.8, 0.02


def long_lines(
    lines: Sequence[Line], options: BoxOptions, *, may_score: bool
) -> tuple[Floats, tuple[str, ...]]:
    """Return each line's centre, size and any score, and a note on how the lines were read."""
    rows = [
        numbers_in([line], len(line.words) - 1, "only numbers may follow the class", start=1)[0]
        for line in lines
    ]
    alike = np.array(rows) if len({len(row) for row in rows}) == 1 else None
    if may_score and alike is not None and _ends_in_tracks(alike):
        rows = list(alike := alike[:, :-1])
    if options.kpt_shape is not None:
        extra = options.kpt_shape[0] * options.kpt_shape[1]
    else:
        extra = 0 if alike is None else _keypoint_numbers(alike, lines[0], may_score)
    is_scored = may_score and (len(rows[0]) - extra) % 2 == 1
    boxes, polygons = np.empty((len(rows), 4 + is_scored)), 0
    for box, row, line in zip(boxes, rows, lines, strict=True):
        count = len(row) - is_scored - extra
        if count < 4 or count % 2 or (extra and count > 4):
            shape = f"a box and {extra} numbers of keypoints" if extra else "a box or a polygon"
            raise InputError(
                f"{line.where}: {counted(len(row), 'number')} after the class cannot be {shape}"
                f"{' and a score' * is_scored}. Correct it, or give the keypoints' kpt_shape, as in [17,3]."
            )
        box[:4], box[4:] = row[:4], row[-1]
        if count > 4:
            points, polygons = row[:count].reshape(-1, 2), polygons + 1
            low, high = points.min(axis=0), points.max(axis=0)
            box[:4] = *(low + high) / 2, *(high - low)
    side = "prediction" if may_score else "reference"
    if extra:
        doubt = " If they are polygons, pass kpt_shape=[0,0]." * (options.kpt_shape is None)
        return boxes, (f"The {side}'s lines end in keypoints, which are not scored.{doubt}",)
    note = f"The {side} has {counted(polygons, 'polygon')}. Each is scored as the upright box around it."
    if alike is not None and options.kpt_shape is None:
        note += " If the lines hold keypoints, pass their kpt_shape, as in [17,3]."
    return boxes, (note,) if polygons else ()


def _ends_in_tracks(rows: Floats) -> bool:
    """Return whether the last number is a tracker's id, and not a share, a score or a keypoint's flag."""
    ids, count = rows[:, -1], rows.shape[1]
    are_flags = count % 3 == 1 and np.isin(rows[:, 6::3], (0, 1, 2)).all()
    return bool(
        (ids == ids.round()).all() and ids.min() >= 1 and (ids.max() > 1 or count == 6) and not are_flags
    )


def _keypoint_numbers(rows: Floats, first: Line, may_score: bool) -> int:
    """Return how many numbers of each line are keypoints, which is 0 for polygons."""
    count = rows.shape[1]
    if count in (8, 9) and np.allclose(rows[:, :2] + rows[:, 4:6], rows[:, 2:4] + rows[:, 6:8], atol=1e-3):
        return 0
    shapes = [
        (extra // size, size)
        for extra in range(count - 4, count - 5 - may_score, -1)
        for size in (3, 2)
        if extra > 1
        and extra % size == 0
        and _are_keypoints(rows[:, :4], rows[:, 4 : 4 + extra].reshape(len(rows), -1, size))
    ]
    if len({points * size for points, size in shapes}) > 1:
        named = " or ".join(f"kpt_shape=[{points},{size}]" for points, size in shapes)
        raise InputError(f"{first.where}: it is unclear whether a score follows the keypoints. Pass {named}.")
    return shapes[0][0] * shapes[0][1] if shapes else 0


def _are_keypoints(boxes: Floats, points: Floats) -> bool:
    if points.shape[2] == 3 and np.isin(points[..., 2], (0, 1, 2)).all() and (points[..., 2] == 2).any():
        return True
    centres, sizes, places = boxes[:, None, :2], boxes[:, None, 2:], points[..., :2]

    def inside(own: Floats) -> Floats:
        return np.asarray((np.abs(own - centres) <= sizes / 2 + _SLACK).all(axis=2), np.float64)

    fits_image = (np.abs(centres - 0.5) + sizes / 2 <= 0.5 + _SLACK).all()
    # In a polygon, the third and fourth number are a corner beside the first, and not a size.
    is_corner = inside(sizes).mean() > _MOST
    return bool(
        fits_image and not is_corner and np.maximum(inside(places), (places == 0).all(axis=2)).mean() >= _MOST
    )
