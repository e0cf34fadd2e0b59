"""Draw a task's line plot. In a comparison, both sides share the axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cohortgate.core.errors import listing
from cohortgate.core.figures import Histogram, LinePlot, MarkedPoint, Series
from cohortgate.report import wording
from cohortgate.report.html.chart import (
    FULL,
    HALF,
    LETTER_WIDTH,
    MARKERS,
    PHONE,
    THIRD,
    Chart,
    Glyph,
    Marker,
    shortened,
)
from cohortgate.report.html.scale import Scale

_MOST_SERIES = 24
_MOST_MARKERS = 25
_LABEL_HEIGHT = 13
_LINE_WIDTH = 0.004
"""About a pixel, as a share of an axis."""
_STRIP = 0.2
"""The share of a chart's height that its histograms take."""


def line_charts(sides: Mapping[str, LinePlot]) -> tuple[list[Chart], str]:
    """Return a chart for every few series, and what they leave out. A lone side has an empty name."""
    plots = list(sides.values())
    names = list(dict.fromkeys(series.name for plot in reversed(plots) for series in plot.series))
    shown, charts = names[:_MOST_SERIES], []
    alike: dict[str, list[str]] = {}
    apart = any(plot.apart for plot in plots)
    for start in range(0, len(shown), 1 if apart else len(MARKERS)):
        if apart:
            own, held = shown[start : start + 1], _only(sides, shown[start])
            charts.append(_chart(held, own, THIRD if len(names) > 2 else HALF, apart=True))
        else:
            own, held = shown[start : start + len(MARKERS)], dict(sides)
            charts.append(replace(_chart(held, own, FULL), narrow=_chart(held, own, PHONE)))
        for name in own:
            if how := _likeness(held, name, charts[-1]):
                alike.setdefault(how, []).append(name)
    hidden = [
        f"{how} on both sides, so the candidate's curve hides the baseline's: {listing(own)}."
        for how, own in alike.items()
    ]
    left_out = wording.left_out(len(names) - _MOST_SERIES, "curve", "figures.json")
    return charts, " ".join(filter(None, [*hidden, left_out]))


def _only(sides: Mapping[str, LinePlot], name: str) -> dict[str, LinePlot]:
    return {
        side: plot.model_copy(update={"series": tuple(own for own in plot.series if own.name == name)})
        for side, plot in sides.items()
    }


def _scales(plots: Sequence[LinePlot], *, apart: bool) -> tuple[Scale, Scale]:
    xs, ys = [x for plot in plots for x in plot.xs], [y for plot in plots for y in plot.ys]
    if any(plot.square_root for plot in plots) and min(xs + ys, default=0) >= 0:
        return (Scale.rooted(xs + ys),) * 2
    x = Scale.doubling(xs) if all(plot.log2_x for plot in plots) else Scale.over(xs, steps=5 if apart else 8)
    return x, Scale.over(ys)


def _chart(sides: Mapping[str, LinePlot], names: Sequence[str], width: int, *, apart: bool = False) -> Chart:
    """Draw the series of these names. A series that stands `apart` has a colour for each side."""
    plots = list(sides.values())
    plot, (x, y) = plots[-1], _scales(plots, apart=apart)
    drawn = [
        (series, side, f"s{int(side == 'baseline') if apart else index}", marker)
        for index, (name, marker) in enumerate(zip(names, MARKERS, strict=False))
        for side, own in sides.items()
        for series in own.series
        if series.name == name
    ]
    low, high = max(x.low, y.low), min(x.high, y.high)
    if any(series.histogram for series, *_ in drawn):
        y = y.with_room_below(_STRIP)
    ticks = x.labelled[:: 2 if width < FULL and len(x.ticks) > 6 and not x.square_root else 1]
    height = width - 85 if apart else 230
    chart = Chart(plot.title, plot.x_label, plot.y_label, ticks, y.labelled, width, height, scales=(x, y))
    if apart:
        chart.title = f"{plot.title}: {names[0]}"
        chart.write("heading", 0.5, 1 + 10 / height, shortened(names[0], 30))
    if plot.diagonal and low < high:
        chart.line("origin", x.share([low, high]), y.share([low, high]))
    elif apart and y.low < 0 < y.high:
        chart.line("origin", [0, 1], y.share([0, 0]))
    for series, side, colour, _ in drawn:
        _backdrop(chart, series, x, y, colour, side)
    bare = apart or any(own.marks for own in plots)  # A long curve's markers would pass for named points.
    for series, side, colour, marker in drawn:
        name = ": ".join(filter(None, [side if apart else _named(series.name, side), series.summary]))
        _curve(chart, series, x, y, f"{colour} {side}", marker, name or series.name, apart=bare)
    guides = dict.fromkeys(series.guide for series, *_ in drawn if series.guide)
    for guide in guides:
        points = np.array(guide.points, np.float64).reshape(-1, 2)
        points = points[~np.isnan(points[:, 1])]
        chart.line("guide", x.share(points[:, 0]), y.share(points[:, 1]))
    for name in dict.fromkeys(guide.name for guide in guides):
        chart.key(name, ("line", "guide"))
    for side, own in sides.items():
        if mark := own.mark:
            chart.stamp(f"ring {side}", "ring", x.share([mark.x]), y.share([mark.y]))
            text = f"{_named(mark.label, side)} ({wording.figure(mark.x)}, {wording.figure(mark.y)})"
            chart.key(text, ("ring", f"ring {side}"))
    _labelled(chart, list(dict.fromkeys(mark for own in plots for mark in own.marks)), x, y)
    return chart


def _backdrop(chart: Chart, series: Series, x: Scale, y: Scale, colour: str, side: str) -> None:
    if series.band:
        across, low, high = np.array(series.band).T
        around = x.share([*across, *across[::-1]]), y.share([*low, *high[::-1]])
        chart.stamp(f"range {colour}", "area", *around)
    if series.histogram:
        _histogram(chart, series.histogram, x, colour, side)


def _histogram(chart: Chart, histogram: Histogram, x: Scale, colour: str, side: str) -> None:
    """Draw the bars in the strip at the foot. The baseline's are an outline, so that both show."""
    edges, tallest = np.repeat(x.share(histogram.edges), 2), 0.42 * _STRIP
    base = 0.47 * _STRIP if histogram.below else 0.0
    for counts, way in ((histogram.above, 1 if histogram.below else 2), (histogram.below, -1)):
        if any(counts):
            heights = base + way * tallest * np.pad(np.repeat(counts, 2), 1) / max(counts)
            if side == "baseline":
                chart.line(f"curve {colour} baseline outline", edges, heights)
            else:
                chart.stamp(f"counts {colour}", "area", edges, heights)
    chart.line("origin", [0, 1], [base, base])


def _labelled(chart: Chart, marks: Sequence[MarkedPoint], x: Scale, y: Scale) -> None:
    """Draw points with their labels. A label that would cover a point or a label moves, on a thin line."""
    width, row = chart.right - chart.left, _LABEL_HEIGHT / chart.plot_height
    marks = sorted(marks, key=lambda mark: -mark.y)
    points = [(float(x.share(mark.x)), float(y.share(mark.y))) for mark in marks]
    taken = [(across - 5 / width, across + 5 / width, up) for across, up in points]
    for mark, (across, up) in zip(marks, points, strict=True):
        text = shortened(mark.label, 20)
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


def _likeness(sides: Mapping[str, LinePlot], name: str, chart: Chart) -> str | None:
    """Say how alike the two sides' curves are, if the baseline's lies under the candidate's."""
    found = [own.points for plot in sides.values() for own in plot.series if own.name == name]
    x, y = chart.scales
    if len(found) != 2 or not (found[0] and x and y) or len(found[0]) != len(found[1]):
        return None
    both = np.array(found, np.float64)
    places = np.stack([x.share(both[..., 0]), y.share(both[..., 1])], axis=-1)
    if not np.allclose(places[0], places[1], rtol=0, atol=_LINE_WIDTH, equal_nan=True):
        return None
    return "The same" if found[0] == found[1] else "Almost the same"


def _named(name: str, side: str) -> str:
    return f"{name}, {side}" if side else name


def _curve(
    chart: Chart, series: Series, x: Scale, y: Scale, style: str, marker: Marker, name: str, *, apart: bool
) -> None:
    points = np.array(series.points, np.float64).reshape(-1, 2)
    across, up = x.share(points[:, 0]), y.share(points[:, 1])
    defined = np.flatnonzero(~np.isnan(up))
    runs = np.split(defined, np.flatnonzero(np.diff(defined) > 1) + 1)
    for run in (run for run in runs if len(run) > 1):
        chart.line(f"curve {style}", across[run], up[run])
    marked = defined
    if len(defined) > _MOST_MARKERS:
        alone = [run[0] for run in runs if len(run) == 1]
        spaced = np.linspace(0, len(defined) - 1, 0 if apart else 8).astype(int)
        marked = np.array([*defined[spaced], *alone], np.intp)
    chart.stamp(f"marker {style}", marker, across[marked], up[marked])
    samples: list[tuple[Glyph, str]] = [("line", f"curve {style}")]
    if len(marked) or not apart:
        samples.append((marker, f"marker {style}"))
    if series.mark:
        chart.stamp(f"ring own {style}", "ring", x.share([series.mark.x]), y.share([series.mark.y]))
        samples.append(("ring", f"ring own {style}"))
    chart.key(name if len(defined) else f"{name} (undefined)", *samples)
