"""A report's table as a data frame, CSV, Markdown and LaTeX."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from cohortgate.core.errors import counted
from cohortgate.formats.tables import csv_bytes
from cohortgate.report import wording
from cohortgate.report.html.forest import Forest
from cohortgate.report.html.tables import Cell, HtmlTable, count
from cohortgate.report.latex import latex_escape, latex_table
from cohortgate.report.markdown import escape, markdown_table

_ROWS_ON_A_PAGE = 40
_NO_INTERVAL = (None, None)


def to_frame(table: HtmlTable) -> pd.DataFrame:
    """Return a table with unrounded numbers. An interval's ends and a cell's small print get columns."""
    columns: list[tuple[str, Sequence[object]]] = []
    for heading, cells in zip(table.headings, zip(*table.rows, strict=True), strict=True):
        has_intervals = any(cell.interval != _NO_INTERVAL for cell in cells)
        if not has_intervals or any(cell.value is not None for cell in cells):
            columns.append((heading, [_value(cell) for cell in cells]))
        if has_intervals:
            columns.append((f"{heading}, low", [cell.interval[0] for cell in cells]))
            columns.append((f"{heading}, high", [cell.interval[1] for cell in cells]))
        if any(details := [cell.detail if cell.interval == _NO_INTERVAL else "" for cell in cells]):
            columns.append((f"{heading}, detail", details))
    return pd.concat([pd.Series(values, name=heading) for heading, values in columns], axis=1)


def forest_table(forest: Forest) -> HtmlTable:
    """Return the figures that a forest plot shows."""
    rows = []
    for row in forest.rows:
        estimate, interval = forest.figures(row)
        details = [part for part in row.detail.split(", ") if part != counted(row.patients, "patient")]
        bounds = {
            own.name: Cell(
                own.text, value=abs(own.value - forest.ideal) if forest.better == "zero" else own.value
            )
            for own in row.bounds
        }
        rows.append(
            [
                Cell(row.label, detail=", ".join(details)),
                count(row.patients),
                Cell(wording.UNDEFINED)
                if row.estimate is None
                else Cell(estimate, row.estimate, interval, value=row.estimate, interval=(row.low, row.high)),
                *(bounds.get(name, Cell(wording.UNDEFINED)) for name in forest.bound_names),
                *[Cell(row.verdict, detail=row.aside)] * forest.judged,
            ]
        )
    headings = ["Where", "Patients", forest.quantity, *map(str.capitalize, forest.bound_names)]
    remark = f"{forest.subtitle} {forest.remark}".strip()
    return HtmlTable("forest", [*headings, *["Verdict"] * forest.judged], rows, remark=remark)


def table_caption(title: str, table: HtmlTable) -> str:
    in_brackets = any(cell.detail and cell.interval != _NO_INTERVAL for row in table.rows for cell in row)
    return " ".join(filter(None, [f"{title}.", "In brackets are 95% intervals." * in_brackets, table.remark]))


def as_csv(_: str, table: HtmlTable) -> bytes:
    return csv_bytes(to_frame(table))


def as_markdown(title: str, table: HtmlTable) -> bytes:
    headings, *rows = _texts(table, escape)
    rule = [":--" if side == "l" else "--:" for side in _alignment(table)]
    return lines_bytes([markdown_table(headings, rows, rule), "", escape(table_caption(title, table))])


def as_latex(title: str, table: HtmlTable) -> bytes:
    """Return a table, which continues in more tables if it is longer than a page."""
    headings, *rows = _texts(table, latex_escape)
    lines = [r"% It needs \usepackage{booktabs,graphicx}."]
    # Sentences on one line would shrink the whole table until it could not be read.
    wraps = [any(cell.changes for cell in cells) for cells in zip(*table.rows, strict=True)]
    columns = "".join("p{6cm}" if wrap else own for own, wrap in zip(_alignment(table), wraps, strict=True))
    step = _ROWS_ON_A_PAGE // (2 if any(wraps) else 1)
    for start in range(0, len(rows), step):
        caption = latex_escape(f"{title}, continued." if start else table_caption(title, table))
        lines += latex_table(caption, columns, headings, rows[start : start + step])
    return lines_bytes(lines)


WRITERS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def lines_bytes(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def _value(cell: Cell) -> object:
    if cell.value is None:
        return None if cell.text == wording.UNDEFINED else _text(cell)
    is_count = "." not in cell.text and float(cell.value).is_integer()
    return int(cell.value) if is_count else cell.value


def _text(cell: Cell) -> str:
    changes = (
        f"{label}: {before or wording.UNDEFINED} \N{RIGHTWARDS ARROW} {after or wording.UNDEFINED}"
        + (f" (reference: {reference})" if reference else "")
        for label, before, after, reference in cell.changes or ()
    )
    return "; ".join(filter(None, [cell.text, *changes]))


def _alignment(table: HtmlTable) -> str:
    return "".join("l" if at < table.text_columns else "r" for at in range(len(table.headings)))


def _texts(table: HtmlTable, escaped: Callable[[str], str]) -> list[list[str]]:
    rows = [
        [f"{_text(own)} ({own.detail})" if own.detail else _text(own) for own in row] for row in table.rows
    ]
    return [[escaped(text) for text in row] for row in [table.headings, *rows]]
