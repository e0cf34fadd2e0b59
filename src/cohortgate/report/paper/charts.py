"""Draw a chart's record with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from cohortgate.report.html.chart import Chart, Label, LegendEntry, Mark
from cohortgate.report.html.scale import Scale, Tick, signed_root, signed_square
from cohortgate.report.paper.looks import Look
from cohortgate.report.paper.sheet import INK, LINE, SOFT, TYPE, Sheet, height_of, plain, width_of, wrapped

_SHARES = Scale(0, 1, ())
_DENSE = 30
"""The columns from which a grid reads as a picture, and its rows need no room between them."""
_TICK = 4.5
"""From an axis to its ticks' labels."""
_SAMPLE = 2.4 * TYPE
"""The room for a legend's sample."""


class Key:
    """A legend in as many columns as fit a width."""

    def __init__(self, entries: Sequence[LegendEntry], width: float) -> None:
        self.entries = entries
        self.texts = [wrapped(entry.text, width - _SAMPLE - TYPE) for entry in entries]
        # matplotlib fills the columns one by one, as `array_split` does.
        splits = [np.array_split(np.array(self.texts, object), n) for n in range(len(entries), 0, -1)]
        fitting = (
            own for own in splits if sum(max(map(width_of, texts)) + _SAMPLE + TYPE for texts in own) <= width
        )
        self.columns = next(fitting, splits[-1]) if splits else []
        self.height = max((sum(height_of(text) + 1.5 for text in own) for own in self.columns), default=0)

    def draw(self, sheet: Sheet, centre: float, top: float) -> None:
        if not self.entries:
            return
        # matplotlib draws the artists of a tuple over one another, which its types do not know.
        handles: list[Any] = [
            tuple(
                Patch(**Look.of(style).patch) if glyph == "box" else Look.of(style).line(glyph)
                for glyph, style in entry.samples
            )
            for entry in self.entries
        ]
        sheet.figure.legend(
            handles,
            self.texts,
            loc="upper center",
            bbox_to_anchor=(centre, top),
            bbox_transform=sheet.points,
            ncols=len(self.columns),
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            labelspacing=0.3,
            columnspacing=1,
            handletextpad=0.4,
        )


class Panel:
    """A chart, measured for a width."""

    def __init__(self, chart: Chart, width: float) -> None:
        self.chart, self.width = chart, width
        columns, rows = chart.cells
        self.y_ticks = [Tick(at, wrapped(label, 0.4 * width)) for at, label in chart.y_ticks]
        self.left = (
            LINE * 1.3 * bool(chart.y_label) + _TICK + max(width_of(own.label) for own in self.y_ticks)
        )
        x_ticks = [Tick(at, plain(label)) for at, label in chart.x_ticks]
        self.plot_width = max(width - self.left - 8, width / 4)
        self.angle, self.x_ticks = _fitted(x_ticks, self.plot_width, of_names=columns > 1 and not chart.grid)
        if chart.scales[1]:
            self.plot_height = min(0.78 * self.plot_width, 200)
        else:
            row = height_of(*(own.label for own in self.y_ticks)) + (2 if columns < _DENSE else 0)
            self.plot_height = max(row * len(self.y_ticks), min(rows * 16, 130) * (not chart.grid), 3 * LINE)
        self.y_label = wrapped(chart.y_label, max(self.plot_height, 60) + 2 * LINE)
        extra = max(height_of(self.y_label) - LINE, 0)
        self.left, self.plot_width = self.left + extra, self.plot_width - extra
        self.x_label = wrapped(chart.x_label, self.plot_width)
        self.above = [
            own._replace(text=wrapped(own.text, self.plot_width, bold="heading" in own.style))
            for own in chart.labels
            if own.y > 1
        ]
        self.top = height_of(*(own.text for own in self.above)) + 4
        longest = max((width_of(own.label) for own in self.x_ticks), default=0)
        self.ticks_height = _TICK + (longest + 2 if self.angle else LINE)
        self.legend = Key(chart.legend, width)
        self.legend_top = self.top + self.plot_height + self.ticks_height + height_of(self.x_label) + 4
        self.height = self.legend_top + self.legend.height

    def draw(self, sheet: Sheet, left: float, top: float) -> None:
        chart, start = self.chart, left + self.left
        axes = sheet.axes(start, top + self.top, self.plot_width, self.plot_height)
        x, y = (scale or _SHARES for scale in chart.scales)
        if x.log2:
            axes.set_xscale("log", base=2)
            axes.minorticks_off()
        for scale, set_scale in ((x, axes.set_xscale), (y, axes.set_yscale)):
            if scale.square_root:
                set_scale("function", functions=(signed_root, signed_square))
        axes.set_xticks(
            x.value([at for at, _ in self.x_ticks]), [text for _, text in self.x_ticks], rotation=self.angle
        )
        axes.set_yticks(y.value([at for at, _ in self.y_ticks]), [text for _, text in self.y_ticks])
        axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), axisbelow=True)
        axes.set_xlabel(self.x_label, labelpad=2)
        axes.set_ylabel(self.y_label, labelpad=2)
        if chart.grid:
            axes.grid(color="#e8ebef", linewidth=0.4)
        for mark in chart.marks:
            self._mark(axes, mark, x, y)
        for own in self.above:
            bold = "heading" in own.style
            look = {"weight": "bold"} if bold else {"color": SOFT, "style": "italic"}
            sheet.write(start + own.x * self.plot_width, top, own.text, ha=_side(own), **look)
        for own in self._inner_labels():
            colour = "white" if "light" in own.style else INK
            backing = (
                {"facecolor": "white", "edgecolor": "none", "pad": 0.5} if "count" in own.style else None
            )
            place: dict[str, Any] = {"transform": axes.transAxes, "ha": _side(own), "va": "center_baseline"}
            axes.text(own.x, own.y, plain(own.text), color=colour, bbox=backing, **place)
        self.legend.draw(sheet, left + self.width / 2, top + self.legend_top)

    def _inner_labels(self) -> list[Label]:
        inner = [own for own in self.chart.labels if own.y <= 1]
        return inner if self.cells_fit else [own for own in inner if "cell" not in own.style]

    @property
    def cells_fit(self) -> bool:
        """Whether the numbers in the cells of a grid have room."""
        columns, rows = self.chart.cells
        widths = [width_of(own.text) for own in self.chart.labels if "cell" in own.style]
        return not widths or (
            max(widths) + 0.5 <= self.plot_width / columns and self.plot_height / rows >= TYPE
        )

    def _mark(self, axes: Axes, mark: Mark, x: Scale, y: Scale) -> None:
        look, across, up = Look.of(mark.style), x.value(mark.x), y.value(mark.y)
        if mark.glyph == "box":
            corners = across.reshape(-1, 2)[:, [0, 1, 1, 0]], up.reshape(-1, 2)[:, [0, 0, 1, 1]]
            boxes = PolyCollection(list(np.stack(corners, axis=-1)), zorder=2, **look.patch)
            boxes.set_antialiased("shade" not in mark.style)  # Or seams show between the rows.
            axes.add_collection(boxes, autolim=False)
            return
        if mark.glyph == "area":
            area = PolyCollection([np.column_stack([across, up])], zorder=1.8, **look.patch)
            axes.add_collection(area, autolim=False)
            return
        if mark.glyph == "disc":
            columns, rows = self.chart.cells
            widest = min(self.plot_width / columns, self.plot_height / rows) - 0.5
            look = replace(look, size=max(widest * math.sqrt(mark.area), 0.8))
        axes.add_line(look.line(mark.glyph, across, up)).set_clip_on(False)


def _fitted(ticks: Sequence[Tick], width: float, *, of_names: bool) -> tuple[int, Sequence[Tick]]:
    """Return the angle of the ticks' labels and those that have room. Names stand upright before any goes."""
    gap = min((after.at - before.at for before, after in pairwise(ticks)), default=1) * width
    longest = max((width_of(own.label) for own in ticks), default=0) + 3
    if longest <= gap:
        return 0, ticks
    return (90, ticks[:: math.ceil(TYPE / gap)]) if of_names else (0, thinned(ticks, width))


def thinned(ticks: Sequence[Tick], width: float) -> Sequence[Tick]:
    """Return the ticks whose labels have room along a width, with zero among them."""
    gap = min((after.at - before.at for before, after in pairwise(ticks)), default=1) * width
    every = math.ceil((max(width_of(own.label) for own in ticks) + 3) / gap)
    zero = next((index for index, own in enumerate(ticks) if own.label == "0"), 0)
    return ticks[zero % every :: every]


def _side(label: Label) -> str:
    words = label.style.split()
    return "left" if "start" in words else "right" if "end" in words else "center"
