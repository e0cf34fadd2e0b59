"""The figures that a task adds, for one result or for both sides of a comparison."""

from collections.abc import Mapping, Sequence

from cohortgate.core.figures import Casebook, Figure, Gallery, HeatMap, LinePlot, Scatter, Table
from cohortgate.report.digits import UNDEFINED
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.heat_map import heat_charts
from cohortgate.report.html.line_plot import line_charts
from cohortgate.report.html.scatter import scatter_charts
from cohortgate.report.html.tables import Cell, HtmlTable


def figure_plates(sides: Mapping[str, Sequence[Figure]]) -> list[Plate]:
    """Draw a task's figures. Those of one kind, title and axes on both sides are drawn together."""
    alike: dict[tuple[object, ...], dict[str, Figure]] = {}
    for side, figures in sides.items():
        keys = [(figure.kind, figure.title, figure.x_label, figure.y_label) for figure in figures]
        for index, (key, figure) in enumerate(zip(keys, figures, strict=True)):
            alike.setdefault((*key, keys[:index].count(key)), {})[side] = figure
    return [_plate(found, [side for side in sides if side not in found]) for found in alike.values()]


def _plate(sides: Mapping[str, Figure], lacking: Sequence[str]) -> Plate:
    lines = {side: figure for side, figure in sides.items() if isinstance(figure, LinePlot)}
    heats = {side: figure for side, figure in sides.items() if isinstance(figure, HeatMap)}
    charts, left_out = line_charts(lines) if lines else heat_charts(heats) if heats else ([], "")
    if scatters := {side: figure for side, figure in sides.items() if isinstance(figure, Scatter)}:
        charts = scatter_charts(scatters)
    pictures = [
        picture.model_copy(update={"label": f"{side.capitalize()}, {picture.label}"}) if side else picture
        for side, figure in sides.items()
        if isinstance(figure, Gallery)
        for picture in figure.pictures
    ]
    entries = [
        entry.model_copy(update={"heading": f"{side.capitalize()}, {entry.heading}"}) if side else entry
        for side, figure in reversed(list(sides.items()))  # The candidate's come first.
        if isinstance(figure, Casebook)
        for entry in figure.entries
    ]
    tables = [
        (side.capitalize(), _table(figure, side))
        for side, figure in reversed(list(sides.items()))
        if isinstance(figure, Table) and figure.rows
    ]
    captions = list({figure.caption for figure in sides.values()})
    if len(captions) > 1:
        captions = [
            f"{side.capitalize()}: {figure.caption}" for side, figure in sides.items() if figure.caption
        ]
    remarks = [*captions, left_out, *(f"The {side} has no such figure." for side in lacking)]
    title = next(iter(sides.values())).title
    return Plate(title, " ".join(filter(None, remarks)), charts, pictures, entries, tables)


def _table(table: Table, side: str) -> HtmlTable:
    rows = [list(map(_cell, row)) for row in table.rows]
    texts = max(at + 1 if isinstance(own, str) else 1 for row in table.rows for at, own in enumerate(row))
    return HtmlTable(
        "-".join(f"{side} {table.title}".lower().split()), table.headings, rows, texts, long=True
    )


def _cell(value: str | float | None) -> Cell:
    if value is None:
        return Cell(UNDEFINED)
    return Cell(value) if isinstance(value, str) else Cell(f"{value:.12g}", value, value=value)
