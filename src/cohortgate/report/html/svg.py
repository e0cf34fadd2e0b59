"""Turn a chart's marks into the SVG paths of the page."""

import math

import numpy as np

from cohortgate.report.html.chart import Chart, Glyph, Mark
from cohortgate.stats.sums import Floats, Indices

_MARKERS = {
    "circle": "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z",
    "square": "m-3-3h6v6h-6z",
    "triangle": "m0-4l4 7h-8z",
    "diamond": "m0-4.2l4.2 4.2l-4.2 4.2l-4.2-4.2z",
    "cross": "m-2.8-2.8l5.6 5.6m0-5.6l-5.6 5.6",
    "dot": "h0",
    "ring": "m-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0z",
}
"""Paths that start at a marker's centre."""
_SAMPLES = {"line": "M0 6h28", "upright": "M14 0v12", "box": "M4 1h20v10h-20z"}


def mark_path(mark: Mark, chart: Chart) -> str:
    x, y = chart.x(mark.x), chart.y(mark.y)
    if mark.glyph == "box":
        boxes = zip(x.reshape(-1, 2).tolist(), y.reshape(-1, 2).tolist(), strict=True)
        return "".join(
            f"M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}z" for (left, right), (bottom, top) in boxes
        )
    kept = _visible(x, np.array(mark.y)) if mark.glyph == "line" else slice(None)
    pairs = [f"{a:g} {b:g}" for a, b in zip(x[kept].tolist(), y[kept].tolist(), strict=True)]
    if mark.glyph in ("line", "area"):
        return "M" + "L".join(pairs)
    widest = min((chart.right - chart.left) / chart.cells[0], chart.plot_height / chart.cells[1]) / 2 - 0.5
    marker = _MARKERS.get(mark.glyph) or _disc(widest * math.sqrt(mark.area))
    return "".join(f"M{pair}{marker}" for pair in pairs)


def sample_path(glyph: Glyph) -> str:
    """Return a glyph's path for a legend, in a box of 28 by 12."""
    return _SAMPLES.get(glyph) or f"M14 6{_MARKERS.get(glyph) or _disc(5)}"


def _disc(radius: float) -> str:
    r = round(max(radius, 0.6), 1)
    return f"m{-r:g} 0a{r:g} {r:g} 0 1 0 {2 * r:g} 0a{r:g} {r:g} 0 1 0{-2 * r:g} 0z"


def _visible(pixels: Floats, heights: Floats) -> Indices:
    """Thin a line to the first, lowest, highest and last point in each column of pixels."""
    starts = np.flatnonzero(np.diff(np.floor(pixels), prepend=np.nan) != 0)
    ends = np.append(starts[1:], len(pixels))
    by_height = np.lexsort((heights, np.repeat(starts, ends - starts)))
    return np.unique(np.concatenate([starts, ends - 1, by_height[starts], by_height[ends - 1]]))
