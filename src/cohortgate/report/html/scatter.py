"""Draw a task's scatter plot. In a comparison, the sides stand next to each other on the same axes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cohortgate.core.figures import Level, Scatter
from cohortgate.report import wording
from cohortgate.report.html.chart import FULL, HALF, PHONE, Chart
from cohortgate.report.html.scale import Scale

_CROWDS = (60, 600)
"""Past each of these counts, the points are drawn smaller and fainter."""
_LAYERS = 8
"""The parts of one path do not darken one another, so the points are dealt among several."""


def scatter_charts(sides: Mapping[str, Scatter]) -> list[Chart]:
    """Return a chart for each side. A lone side has an empty name."""
    if len(sides) > 1:
        return _charts(sides, HALF)
    (wide,), (narrow,) = _charts(sides, FULL), _charts(sides, PHONE)
    return [replace(wide, narrow=narrow)]


def _charts(sides: Mapping[str, Scatter], width: int) -> list[Chart]:
    plots = list(sides.values())
    xs, ys = ([point[axis] for plot in plots for point in plot.points] for axis in (0, 1))
    ends = [end for plot in plots for own in plot.levels for end in (own.y, own.low, own.high)]
    diagonal, steps = all(plot.diagonal for plot in plots), 8 if width == FULL else 4
    x = Scale.tight(xs + ys * diagonal, steps=steps)
    y = x if diagonal else Scale.tight([*ys, *ends, *([0.0] if ends else [])], steps=7)
    charts = []
    for side, plot in sides.items():
        x_label = (
            f"{side.capitalize()}: {plot.x_label[:1].lower()}{plot.x_label[1:]}" if side else plot.x_label
        )
        chart = Chart(plot.title, x_label, plot.y_label, x.labelled, y.labelled, width, 250, scales=(x, y))
        if diagonal or plot.levels:
            chart.line("origin", [0, 1], [0, 1] if diagonal else y.share([0, 0]))
        for level in plot.levels:
            if level.low is not None and level.high is not None:
                chart.box("band", [0, 1], y.share([level.low, level.high]))
        points, crowd = np.array(plot.points), np.searchsorted(_CROWDS, len(plot.points))
        for layer in (points[start::_LAYERS] for start in range(_LAYERS)):
            chart.stamp(f"dot crowd{crowd}", "dot", x.share(layer[:, 0]), y.share(layer[:, 1]))
        for level in plot.levels:
            style = "level dashed" if level.dashed else "level"
            chart.line(style, [0, 1], y.share([level.y, level.y]))
            chart.key(_described(level), ("line", style))
        charts.append(chart)
    return charts


def _described(level: Level) -> str:
    interval = "" if level.low is None else f" ({wording.span(level.low, level.high)})"
    return f"{level.label} {wording.figure(level.y, apart=(level.low, level.high))}{interval}"
