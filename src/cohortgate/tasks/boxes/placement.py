"""Move a prediction's coordinates to the reference's frame: undo a resize, turn the axes, and scale."""

from collections.abc import Sequence

import numpy as np

from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.options import Padding


def unresized(boxes: Floats, sizes: Floats, resized: Sequence[float], padding: Padding | None) -> Floats:
    """Return boxes of a resized image in the original's pixels. With padding, it kept its proportions."""
    target = np.resize(np.array(resized, np.float64), 2)
    factors = target / sizes if padding is None else (target / sizes).min(axis=1, keepdims=True)
    margins = (target - sizes * factors) / 2 if padding == "centre" else 0
    return np.hstack([(boxes[:, :2] - margins) / factors, boxes[:, 2:] / factors])


def turned(shapes: Floats, sizes: Floats, axes: Sequence[str]) -> Floats:
    """Take x, y and any z from the named axes. A minus negates a centre, and mirrors a box in its image."""
    order = ["xyz".index(axis[-1]) for axis in axes]
    flipped = np.array([axis.startswith("-") for axis in axes])
    starts = shapes[:, order]
    if len(axes) == 3:
        return np.where(flipped, -starts, starts)
    extents = shapes[:, 2:][:, order]
    return np.hstack([np.where(flipped, sizes - starts - extents, starts), extents])


def scaled(shapes: Floats, factors: Sequence[float]) -> Floats:
    """Multiply by one factor, or by one for each axis."""
    return shapes * np.resize(np.array(factors, np.float64), shapes.shape[1])
