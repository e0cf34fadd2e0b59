"""Draw a forest plot with matplotlib."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cohortgate.report.html.forest import Forest, ForestRow
from cohortgate.report.paper import sheet as paper
from cohortgate.report.paper.charts import thinned
from cohortgate.report.paper.sheet import LINE, MARGIN, SOFT, Sheet, height_of, pages, width_of, wrapped

_TONES = {"pass": paper.GREEN, "fail": paper.RED, "inconclusive": paper.AMBER, "untested": SOFT}
_BOUNDS: dict[str, tuple[str, dict[str, Any]]] = {
    "guarded": ("An upright bar marks the guarded bound.", {"marker": "|", "markersize": 7}),
    "worst case": (
        "A ring marks the worst case, unless it is off the axis.",
        {"marker": "o", "markerfacecolor": "white"},
    ),
}
_GAP, _PADDING = 7.0, 3.0


class _Line(NamedTuple):
    """A row's texts, wrapped to their columns."""

    row: ForestRow
    label: str
    detail: str
    figures: str
    verdict: str
    height: float


def forest_caption(forest: Forest) -> str:
    parts = [forest.subtitle, "Bars are 95% intervals, and an arrow marks one that runs off the axis."]
    if forest.judged:
        parts.append(f"The dashed line is the {forest.limit_name}, and its bad side is shaded.")
    elif forest.origin is not None:
        parts.append("The upright line is the value in the first row.")
    if any("\N{RIGHTWARDS ARROW}" in row.detail for row in forest.rows):
        parts.append("Under each name: baseline \N{RIGHTWARDS ARROW} candidate.")
    return " ".join(filter(None, [*parts, *(_BOUNDS[name][0] for name in forest.bound_names), forest.remark]))


def forest_figures(forest: Forest, width: float) -> Iterator[Figure]:
    """Yield a figure for each page of rows. A narrow one has the verdict under the figures."""
    layout = _Layout(forest, width)
    for lines in pages(
        [layout.line(row) for row in forest.rows], lambda line: line.height, reserved=8 * LINE
    ):
        yield layout.draw(lines)


class _Layout:
    def __init__(self, forest: Forest, width: float) -> None:
        self.forest, self.width, self.is_wide = forest, width, width >= paper.TWO_UP
        self.verdict_width = 66.0 * (self.is_wide and forest.judged)
        self.figures_width = max(50, *(width_of(self._figures(row), bold=True) for row in forest.rows))
        texts = [paper.plain(text) for row in forest.rows for text in (forest.title, row.label, row.detail)]
        self.label_width = min(max(width_of(text, bold=True) for text in texts), 0.34 * width)
        self.right = width - MARGIN - self.verdict_width
        self.start = MARGIN + self.label_width + _GAP
        self.strip = self.right - self.figures_width - _GAP - self.start

    def _figures(self, row: ForestRow) -> str:
        estimate, interval = self.forest.figures(row)
        if not interval:
            return estimate
        return f"{estimate} ({interval})" if self.is_wide else f"{estimate}\n{interval}"

    def line(self, row: ForestRow) -> _Line:
        label, detail = wrapped(row.label, self.label_width, bold=True), wrapped(row.detail, self.label_width)
        if "\n" in detail:
            detail = "\n".join(wrapped(part, self.label_width) for part in row.detail.split(", "))
        verdict = ", ".join(filter(None, [row.verdict, row.aside])) * self.forest.judged
        verdict = wrapped(
            verdict, self.verdict_width - _GAP if self.is_wide else self.figures_width, bold=True
        )
        figures = self._figures(row)
        right = height_of(figures, verdict) if self.is_wide else height_of(figures) + height_of(verdict)
        return _Line(
            row, label, detail, figures, verdict, max(height_of(label) + height_of(detail), right) + _PADDING
        )

    def draw(self, lines: Sequence[_Line]) -> Figure:
        sheet, forest = Sheet(self.width), self.forest
        top, height = self._heading(sheet), sum(line.height for line in lines)
        axes = self._axes(sheet, top, height)
        y, group = 0.0, lines[0].row.group
        for line in lines:
            if not y or (line.row.group != group and not forest.remark):
                sheet.rule(top + y)
            self._texts(sheet, line, top + y + _PADDING / 2 + 0.5)
            self._marks(axes, line.row, y + line.height / 2)
            y, group = y + line.height, line.row.group
        sheet.bottom = top + height + 13
        named = f"; {forest.limit_text}" if forest.judged else ""
        label = wrapped(f"{forest.quantity}; {forest.hint}{named}", min(self.strip + 90, 0.7 * self.width))
        axes.set_xlabel(label, labelpad=2)
        sheet.bottom += height_of(label)
        return sheet.finish()

    def _heading(self, sheet: Sheet) -> float:
        """Write the columns' headings, and return where the rows start."""
        title = wrapped(self.forest.title, self.label_width + self.strip, bold=True)
        quantity = wrapped(f"{self.forest.quantity} (95% interval)", self.figures_width, bold=True)
        bottom = MARGIN + height_of(title, quantity)
        sheet.write(MARGIN, bottom, title, weight="bold", va="bottom")
        sheet.write(self.right, bottom, quantity, weight="bold", va="bottom", ha="right")
        if self.verdict_width:
            sheet.write(self.right + _GAP, bottom, "Verdict", weight="bold", va="bottom")
        return bottom + 2

    def _axes(self, sheet: Sheet, top: float, height: float) -> Axes:
        forest, axes = self.forest, sheet.axes(self.start, top, self.strip, height)
        scale, ticks = forest.scale, thinned(forest.scale.labelled, self.strip)
        axes.set_xticks(scale.value([at for at, _ in ticks]), [text for _, text in ticks])
        axes.set(xlim=(scale.low, scale.high), ylim=(height, 0), yticks=[])
        axes.spines["left"].set_visible(False)
        for start, width in forest.bad_sides:
            low, high = scale.value([start / 100, (start + width) / 100])
            axes.axvspan(low, high, color=paper.RED, alpha=0.09, linewidth=0)
        for limit in forest.limits:
            axes.axvline(limit, color=paper.RED, linewidth=0.8, linestyle=(0, (4, 2.5)))
        if forest.zero is not None:
            axes.axvline(forest.zero, color=paper.INK, linewidth=0.5, linestyle=":")
        if forest.origin not in (None, forest.limit):
            axes.axvline(forest.origin or 0, color="#7d8694", linewidth=0.5)
        return axes

    def _texts(self, sheet: Sheet, line: _Line, top: float) -> None:
        row = line.row
        weight = "bold" if row.overall or row.status in ("fail", "inconclusive") else "normal"
        sheet.write(MARGIN, top, line.label, weight=weight)
        sheet.write(MARGIN, top + height_of(line.label), line.detail, color=SOFT)
        look = {"weight": weight, "color": _TONES.get(row.status, SOFT)}
        if self.is_wide:
            middle = top + (line.height - _PADDING) / 2
            sheet.write(self.right, middle, line.figures, weight=weight, ha="right", va="center")
            sheet.write(self.right + _GAP, middle, line.verdict, va="center", **look)
        else:
            sheet.write(self.right, top, line.figures, weight=weight, ha="right")
            sheet.write(self.right, top + height_of(line.figures), line.verdict, ha="right", **look)

    def _marks(self, axes: Axes, row: ForestRow, y: float) -> None:
        scale, tone = self.forest.scale, _TONES.get(row.status, paper.BLUE)

        def mark(x: float, **look: Any) -> None:
            axes.plot(
                [x], [y], **{"color": tone, "markersize": 3.4, "markeredgewidth": 0.8, **look}, clip_on=False
            )

        if row.low is not None and row.high is not None:
            axes.plot([row.low, row.high], [y, y], color=tone, linewidth=1, solid_capstyle="butt")
            if row.low < scale.low:
                mark(scale.low, marker="<", markersize=2.6)
            if row.high > scale.high:
                mark(scale.high, marker=">", markersize=2.6)
        for bound in row.bounds:
            if scale.low <= bound.value <= scale.high:
                mark(bound.value, **_BOUNDS[bound.name][1])
        if row.estimate is not None:
            fill = "white" if row.status in ("untested", "inconclusive") else tone
            mark(
                min(max(row.estimate, scale.low), scale.high),
                marker="D" if row.overall else "s",
                markerfacecolor=fill,
            )
