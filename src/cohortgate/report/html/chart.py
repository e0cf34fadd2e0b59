"""The record of a chart with two axes. `svg.py` draws it in the page, and `report/paper` for print."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cohortgate.core.figures import Entry, Picture
from cohortgate.report.html.scale import Scale, Tick
from cohortgate.report.html.tables import HtmlTable
from cohortgate.stats.sums import Floats

THIRD, HALF, PHONE, FULL = 255, 310, 350, 630
LETTER_WIDTH = 6.3
"""Of the charts' type, on average."""
Marker: TypeAlias = Literal["circle", "square", "triangle", "diamond", "cross", "dot", "ring", "disc"]
Glyph: TypeAlias = Marker | Literal["line", "upright", "box", "area"]
MARKERS: tuple[Marker, ...] = ("circle", "square", "triangle", "diamond")
"""One for each series of a chart."""
_DECIMALS = 7


class Mark(NamedTuple):
    """A line through points, the area inside it, a marker at each point, or a box between each two."""

    glyph: Glyph
    style: str
    """Words that say what it stands for, and so how it looks."""
    x: list[float]
    y: list[float]
    area: float = 1
    """Of a disc, as a share of the largest that fits."""


class Label(NamedTuple):
    style: str
    x: float
    y: float
    text: str


class LegendEntry(NamedTuple):
    text: str
    samples: Sequence[tuple[Glyph, str]]
    """Glyphs with their styles, drawn over one another."""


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
    scales: tuple[Scale | None, Scale | None] = (None, None)
    """The values along each axis, where it has any."""
    cells: tuple[int, int] = (1, 1)
    """The columns and rows, where it is laid out as a grid."""
    marks: list[Mark] = field(default_factory=list)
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

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        self.stamp(style, "line", x, y)

    def box(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        """Add a rectangle for each pair of left and right in `x`, and of bottom and top in `y`."""
        self.stamp(style, "box", x, y)

    def cell(self, style: str, row: int, first: int, last: int) -> None:
        """Fill a row of the grid, counted from the top, from its `first` column to its `last`."""
        columns, rows = self.cells
        self.box(style, [first / columns, (last + 1) / columns], [1 - (row + 1) / rows, 1 - row / rows])
        # The cells of one style share a mark, which keeps a large grid small.
        if earlier := next((own for own in self.marks[:-1] if own.style == style), None):
            added = self.marks.pop()
            earlier.x.extend(added.x)
            earlier.y.extend(added.y)

    def stamp(self, style: str, glyph: Glyph, x: ArrayLike, y: ArrayLike, area: float = 1) -> None:
        across, up = (np.round(np.asarray(own, np.float64), _DECIMALS).ravel().tolist() for own in (x, y))
        if across:
            self.marks.append(Mark(glyph, style, across, up, area))

    def write(self, style: str, x: float, y: float, text: str) -> None:
        self.labels.append(Label(style, float(x), float(y), text))

    def write_cell(self, text: str, row: int, column: int, *, light: bool) -> None:
        columns, rows = self.cells
        self.write("cell light" if light else "cell", (column + 0.5) / columns, 1 - (row + 0.5) / rows, text)

    def key(self, text: str, *samples: tuple[Glyph, str]) -> None:
        self.legend.append(LegendEntry(text, samples))


class Plate(NamedTuple):
    """A group of charts that share a heading and a caption."""

    title: str
    caption: str
    charts: Sequence[Chart]
    pictures: Sequence[Picture] = ()
    entries: Sequence[Entry] = ()
    tables: Sequence[tuple[str, HtmlTable]] = ()
    """Each with the name of its side, if there are several."""


def shortened(text: str, letters: int) -> str:
    """Cut the middle out of a long label. Its end often tells names apart."""
    if len(text) <= letters:
        return text
    tail = (letters - 1) // 3
    return f"{text[: letters - 1 - tail]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - tail :]}"
