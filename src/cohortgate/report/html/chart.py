"""A drawing with two axes, in the terms that one SVG template writes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cohortgate.core.figures import Entry, Picture
from cohortgate.report.html.scale import Tick
from cohortgate.report.html.tables import HtmlTable
from cohortgate.stats.sums import Floats

HALF, PHONE, FULL = 310, 350, 630
LETTER_WIDTH = 6.3
"""Of the charts' type, on average."""
MARKERS = {
    "circle": "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z",
    "square": "m-3-3h6v6h-6z",
    "triangle": "m0-4l4 7h-8z",
    "diamond": "m0-4.2l4.2 4.2l-4.2 4.2l-4.2-4.2z",
}
"""Paths that start at a marker's centre."""


class Shape(NamedTuple):
    style: str
    path: str


class Label(NamedTuple):
    style: str
    x: float
    y: float
    text: str


class LegendEntry(NamedTuple):
    """An entry of a legend. Its shapes are drawn in a box of 28 by 12."""

    text: str
    shapes: Sequence[Shape]


@dataclass
class Chart:
    """A drawing with two axes. Positions are shares of the axes, from the bottom left."""

    title: str
    x_label: str
    y_label: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    width: int = HALF
    plot_height: int = 200
    grid: bool = True
    slanted: bool = False
    """Whether the x ticks' labels are too long to lie flat."""
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    legend: list[LegendEntry] = field(default_factory=list)
    narrow: "Chart | None" = None
    """The same drawing for a phone. A wide chart without one scrolls there, to stay legible."""
    top = 18

    @property
    def left(self) -> int:
        return 26 + round(LETTER_WIDTH * max([3, *(len(tick.label) for tick in self.y_ticks)]))

    @property
    def right(self) -> int:
        return self.width - 18

    @property
    def bottom(self) -> int:
        return self.top + self.plot_height

    @property
    def height(self) -> int:
        longest = max((len(tick.label) for tick in self.x_ticks), default=0)
        return self.bottom + 38 + (round(0.72 * LETTER_WIDTH * longest) if self.slanted else 0)

    def x(self, share: ArrayLike) -> Floats:
        return np.round(self.left + np.asarray(share, np.float64) * (self.right - self.left), 1)

    def y(self, share: ArrayLike) -> Floats:
        return np.round(self.bottom - np.asarray(share, np.float64) * self.plot_height, 1)

    def draw(self, style: str, path: str) -> None:
        if path:
            self.shapes.append(Shape(style, path))

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        self.draw(style, "M" + "L".join(self._pairs(x, y)))

    def stamp(self, style: str, marker: str, x: ArrayLike, y: ArrayLike) -> None:
        self.draw(style, "".join(f"M{pair}{marker}" for pair in self._pairs(x, y)))

    def box(self, x: Sequence[float], y: Sequence[float]) -> str:
        """Return the path of a rectangle."""
        (left, right), (bottom, top) = self.x(x), self.y(y)
        return f"M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}z"

    def write(self, style: str, x: float, y: float, text: str) -> None:
        self.labels.append(Label(style, float(self.x(x)), float(self.y(y)), text))

    def _pairs(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        return [f"{a:g} {b:g}" for a, b in zip(self.x(x).tolist(), self.y(y).tolist(), strict=True)]


class Plate(NamedTuple):
    """A group of charts that share a heading and a caption."""

    title: str
    caption: str
    charts: Sequence[Chart]
    pictures: Sequence[Picture] = ()
    entries: Sequence[Entry] = ()
    tables: Sequence[tuple[str, HtmlTable]] = ()
    """Each with the name of its side, if there are several."""


def marker_key(text: str, style: str, marker: str) -> LegendEntry:
    return LegendEntry(text, [Shape(style, f"M14 6{marker}")])


def shortened(text: str, letters: int) -> str:
    """Cut the middle out of a long label. Its end often tells names apart."""
    if len(text) <= letters:
        return text
    tail = (letters - 1) // 3
    return f"{text[: letters - 1 - tail]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - tail :]}"
