"""Draw a task's line plot. In a comparison, both sides share the axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cohortgate.core.errors import listing
from cohortgate.core.figures import LinePlot, MarkedPoint, Series
from cohortgate.report import wording
from cohortgate.report.html.chart import FULL, LETTER_WIDTH, MARKERS, PHONE, Chart, Marker, shortened
from cohortgate.report.html.scale import Scale

_MOST_SERIES = 24
_MOST_MARKERS = 25
_LABEL_HEIGHT = 13
_LINE_WIDTH = 0.004
"""About a pixel, as a share of an axis."""


def line_charts(sides: Mapping[str, LinePlot]) -> tuple[list[Chart], str]:
    """Return a chart for every few series, and what they leave out. A lone side has an empty name."""
    plots = list(sides.values())
    plot, xs = plots[-1], [x for plot in plots for x in plot.xs]
    x = Scale.doubling(xs) if all(plot.log2_x for plot in plots) else Scale.over(xs, steps=8)
    y = Scale.over(y for plot in plots for y in plot.ys)
    names = list(dict.fromkeys(series.name for plot in reversed(plots) for series in plot.series))

    def draw(start: int, width: int) -> Chart:
        ticks = x.labelled[:: 2 if width < FULL and len(x.ticks) > 6 else 1]
        chart = Chart(plot.title, plot.x_label, plot.y_label, ticks, y.labelled, width, 230, scales=(x, y))
        low, high = max(x.low, y.low), min(x.high, y.high)
        if plot.diagonal and low < high:
            chart.line("origin", x.share([low, high]), y.share([low, high]))
        for index, (name, marker) in enumerate(zip(names[start:], MARKERS, strict=False)):
            for side, own in sides.items():
                for series in (series for series in own.series if series.name == name):
                    _curve(chart, series, x, y, f"s{index} {side}", marker, _named(name, side))
        for side, own in sides.items():
            if mark := own.mark:
                chart.stamp(f"ring {side}", "ring", x.share([mark.x]), y.share([mark.y]))
                text = f"{_named(mark.label, side)} ({wording.figure(mark.x)}, {wording.figure(mark.y)})"
                chart.key(text, ("ring", f"ring {side}"))
        _labelled(chart, list(dict.fromkeys(mark for own in plots for mark in own.marks)), x, y)
        return chart

    starts = range(0, min(len(names), _MOST_SERIES), len(MARKERS))
    charts = [replace(draw(start, FULL), narrow=draw(start, PHONE)) for start in starts]
    left_out = wording.left_out(len(names) - _MOST_SERIES, "curve", "figures.json")
    return charts, " ".join(filter(None, [*_hidden(plots, x, y), left_out]))


def _labelled(chart: Chart, marks: Sequence[MarkedPoint], x: Scale, y: Scale) -> None:
    """Draw points with their labels. A label that would cover another moves down, on a thin line."""
    width, row = chart.right - chart.left, _LABEL_HEIGHT / chart.plot_height
    taken: list[tuple[float, float, float]] = []
    for mark in sorted(marks, key=lambda mark: -mark.y):
        across, up, text = float(x.share(mark.x)), float(y.share(mark.y)), shortened(mark.label, 20)
        length, gap = LETTER_WIDTH * len(text) / width, 12 / width
        way = 1 if across + gap + length <= 1 else -1
        start = across + way * gap
        left, right = sorted([start, start + way * length])
        near = [at for low, high, at in taken if low < right and left < high]
        places = [up + step * row for step in (*range(-1, -20, -1), *range(20))]
        free = (at for at in places if row / 2 < at < 1 and all(abs(at - own) > row * 0.99 for own in near))
        height = next(free, up)
        taken.append((left, right, height))
        chart.line("origin", [across, start - way * 2 / width], [up, height])
        chart.stamp("marker named", "diamond", [across], [up])
        chart.write("count start" if way > 0 else "count end", start, height, text)


def _hidden(plots: Sequence[LinePlot], x: Scale, y: Scale) -> list[str]:
    """Say which of the baseline's curves lie under the candidate's."""
    if len(plots) < 2:
        return []
    before, after = ({own.name: own.points for own in plot.series} for plot in plots)
    alike: dict[str, list[str]] = {}
    for name, points in before.items():
        if points and len(points) == len(after.get(name, ())):
            both = np.array([points, after[name]], np.float64)
            places = np.stack([x.share(both[..., 0]), y.share(both[..., 1])], axis=-1)
            if np.allclose(places[0], places[1], rtol=0, atol=_LINE_WIDTH, equal_nan=True):
                alike.setdefault("The same" if points == after[name] else "Almost the same", []).append(name)
    return [
        f"{how} on both sides, so the candidate's curve hides the baseline's: {listing(names)}."
        for how, names in alike.items()
    ]


def _named(name: str, side: str) -> str:
    return f"{name}, {side}" if side else name


def _curve(chart: Chart, series: Series, x: Scale, y: Scale, style: str, marker: Marker, name: str) -> None:
    points = np.array(series.points, np.float64).reshape(-1, 2)
    across, up = x.share(points[:, 0]), y.share(points[:, 1])
    defined = np.flatnonzero(~np.isnan(up))
    runs = np.split(defined, np.flatnonzero(np.diff(defined) > 1) + 1)
    for run in (run for run in runs if len(run) > 1):
        chart.line(f"curve {style}", across[run], up[run])
    marked = defined
    if len(defined) > _MOST_MARKERS:
        alone = [run[0] for run in runs if len(run) == 1]
        marked = np.array([*defined[np.linspace(0, len(defined) - 1, 8).astype(int)], *alone], np.intp)
    chart.stamp(f"marker {style}", marker, across[marked], up[marked])
    text = name if len(defined) else f"{name} (undefined)"
    chart.key(text, ("line", f"curve {style}"), (marker, f"marker {style}"))
