"""A task's own figures, as plain data. The report draws them, and knows nothing of what they mean."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, model_validator


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Titled(_Part):
    title: str
    """Unique within a result. A comparison draws two figures together if their titles and axis labels match,
    so keep a model's settings out of those."""
    caption: str = ""
    """Optional text that explains the figure."""
    x_label: str
    """The label of the x axis, in a figure that has axes."""
    y_label: str
    """The label of the y axis, likewise."""


def _if_set(default: object) -> Any:
    """Declare a field that is not stored at its default, so that a figure without it keeps its bytes."""
    return Field(default, exclude_if=lambda value: value == default)


class MarkedPoint(_Part):
    """A point of a line plot, at `x` and `y`, with a `label`."""

    x: float
    y: float
    label: str


class Histogram(_Part):
    """Counts between edges along x, drawn under a curve: one set upwards, and optionally one downwards.

    In a comparison, the baseline's histogram is an outline.
    """

    edges: Annotated[tuple[float, ...], Field(min_length=2)]
    """The edges of the bins, one more than there are counts."""
    above: tuple[NonNegativeFloat, ...]
    """The counts that are drawn upwards."""
    below: tuple[NonNegativeFloat, ...] = ()
    """The counts that are drawn downwards, if any."""

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if {len(self.above), len(self.below or self.above)} != {len(self.edges) - 1}:
            raise ValueError(f"the edges ask for {len(self.edges) - 1} counts")
        return self


class Series(_Part):
    """Points joined in the order given. A y of None is undefined, and breaks the line."""

    name: str
    """The name in the legend, unique within the plot."""
    points: tuple[tuple[float, float | None], ...]
    """The (x, y) pairs, in drawing order."""
    band: tuple[tuple[float, float, float], ...] = _if_set(())
    """A shaded range, as x, low and high."""
    mark: MarkedPoint | None = _if_set(None)
    """A ringed point, such as the operating point."""
    summary: str = _if_set("")
    """A few words for the legend, such as the area."""
    metric: str = _if_set("")
    """The metric whose value ends the summary. If the result has it, its interval is added there."""
    guide: "Series | None" = _if_set(None)
    """A grey line to judge it by, such as chance."""
    histogram: Histogram | None = _if_set(None)
    """Counts to draw under the curve."""

    @property
    def xs(self) -> list[float]:
        """Every x that the axis must hold."""
        return [
            *(x for x, _ in self.points),
            *(x for x, _, _ in self.band),
            *([self.mark.x] if self.mark else ()),
            *(self.guide.xs if self.guide else ()),
            *(self.histogram.edges if self.histogram else ()),
        ]

    @property
    def ys(self) -> list[float]:
        return [
            *(y for _, y in self.points if y is not None),
            *(y for _, *ends in self.band for y in ends),
            *([self.mark.y] if self.mark else ()),
            *(self.guide.ys if self.guide else ()),
        ]


class LinePlot(_Titled):
    """Curves, such as precision against recall.

    A comparison draws both models in one chart, with the baseline dashed. Its caption names any curve that
    the candidate's hides.
    """

    kind: Literal["line"] = "line"
    series: tuple[Series, ...]
    """The curves."""
    log2_x: bool = False
    """Give the x axis a log-2 scale, which needs every x above 0."""
    x_range: tuple[float, float] | None = None
    """The least that the x axis spans, such as `(0, 1)`. It grows to hold every point."""
    y_range: tuple[float, float] | None = None
    """The least that the y axis spans."""
    diagonal: bool = False
    """Draw y = x, as for ROC and calibration."""
    mark: MarkedPoint | None = None
    """One point that is ringed, and described in the legend."""
    marks: tuple[MarkedPoint, ...] = _if_set(())
    """Points with a short label beside each, such as readers on a ROC curve."""
    apart: bool = _if_set(False)
    """Give each series a small chart, with axes of its own."""
    square_root: bool = _if_set(False)
    """Give both axes one square-root scale from zero, which spreads out small values."""

    @property
    def _marked(self) -> list[MarkedPoint]:
        return [*self.marks, *([self.mark] if self.mark else [])]

    @property
    def xs(self) -> list[float]:
        """Every x that the axis must hold."""
        marked = [mark.x for mark in self._marked]
        return [*(x for series in self.series for x in series.xs), *marked, *(self.x_range or ())]

    @property
    def ys(self) -> list[float]:
        defined = [y for series in self.series for y in series.ys]
        return [*defined, *(mark.y for mark in self._marked), *(self.y_range or ())]

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if self.log2_x and (self.diagonal or min(self.xs, default=1) <= 0):
            raise ValueError("a log-2 axis holds only positive x, and no diagonal")
        if self.square_root and (self.log2_x or min(self.xs + self.ys, default=0) < 0):
            raise ValueError("a square-root scale holds no negative value, and is not log-2")
        if len({series.name for series in self.series}) < len(self.series):
            raise ValueError("two series have one name")
        return self


class Level(_Part):
    """A horizontal line at `y` with a `label`. It may be `dashed`, and have a band from `low` to `high`."""

    label: str
    y: float
    low: float | None = None
    high: float | None = None
    dashed: bool = False


class Scatter(_Titled):
    """A point for each case, such as a Bland-Altman plot."""

    kind: Literal["scatter"] = "scatter"
    points: Annotated[tuple[tuple[float, float], ...], Field(min_length=1)]
    """The (x, y) pairs."""
    levels: tuple[Level, ...] = ()
    """Horizontal lines, such as the limits of agreement."""
    diagonal: bool = False
    """Draw y = x, and give both axes one range."""


class MarkedCell(_Part):
    """A heat map's cell with a `label`. Its `row` and `column` count from 0."""

    row: int
    column: int
    label: str


class HeatMap(_Titled):
    """A matrix, such as a metric over a grid of two settings.

    A comparison draws a chart for each model, in the same shades.
    """

    kind: Literal["heat"] = "heat"
    x_ticks: Annotated[tuple[float | str, ...], Field(min_length=1)]
    """A number or a name for each column."""
    y_ticks: Annotated[tuple[float | str, ...], Field(min_length=1)]
    """A number or a name for each row."""
    values: tuple[tuple[float | None, ...], ...]
    """A row for each y tick, from the top, with a value for each x tick. None is undefined."""
    value_label: str
    """What the values are, such as `F1`."""
    mark: MarkedCell | None = None
    """One cell to point out, such as the chosen setting."""

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        rows, columns = len(self.y_ticks), len(self.x_ticks)
        if [len(row) for row in self.values] != [columns] * rows:
            raise ValueError(f"the ticks ask for {rows} rows of {columns} values")
        if self.mark and not (0 <= self.mark.row < rows and 0 <= self.mark.column < columns):
            raise ValueError("the marked cell is outside the matrix")
        return self


class Picture(_Part):
    """One picture of a gallery, with a `label`."""

    label: str
    png: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]+$")]
    """The PNG file, in base 64."""


class Gallery(_Titled):
    """Small pictures, such as overlays. They may show a patient, so a task adds them only when asked."""

    kind: Literal["gallery"] = "gallery"
    x_label: str = ""
    y_label: str = ""
    pictures: tuple[Picture, ...]
    """The pictures. A comparison shows those of each model."""


class Excerpt(_Part):
    """A `text` that a casebook quotes under a `label`. Set `code` if it is code and not prose."""

    label: str
    text: str
    code: bool = False


class Entry(_Part):
    """One case of a casebook: its `heading`, its `faults`, and the `excerpts` that show them."""

    heading: str
    faults: tuple[str, ...]
    excerpts: tuple[Excerpt, ...]


class Casebook(_Titled):
    """Cases told in words: what was wrong with each, and the texts that show it."""

    kind: Literal["casebook"] = "casebook"
    x_label: str = ""
    y_label: str = ""
    entries: tuple[Entry, ...]
    """An entry for each case."""


class Table(_Titled):
    """A few rows, such as the largest missed objects. A longer list belongs in a file of the bundle."""

    kind: Literal["table"] = "table"
    x_label: str = ""
    y_label: str = ""
    headings: Annotated[tuple[str, ...], Field(min_length=1)]
    """A heading for each column."""
    rows: tuple[tuple[str | float | None, ...], ...]
    """A cell for each heading, with the texts before the numbers. None is undefined."""
    printed: bool = _if_set(False)
    """Whether `score` prints it in the terminal too."""

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if any(len(row) != len(self.headings) for row in self.rows):
            raise ValueError(f"the headings ask for rows of {len(self.headings)} cells")
        return self


Figure: TypeAlias = Annotated[
    LinePlot | Scatter | HeatMap | Gallery | Casebook | Table, Field(discriminator="kind")
]
