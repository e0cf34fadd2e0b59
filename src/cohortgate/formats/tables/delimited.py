"""Tables in text files, whatever separates their cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice

from cohortgate.core.errors import InputError
from cohortgate.formats.garbage import no_collection
from cohortgate.formats.limits import CELLS
from cohortgate.formats.tables.grid import HEADER_SEARCH_ROWS, SheetRow, find_required, is_blank, to_table
from cohortgate.formats.tables.table import Table, TableOrigin

# Ties go to the earlier one: commas turn up inside cells far more often than tabs do.
_SEPARATORS = "\t;|,"
_LINE = re.compile(r".+\n?|\n")
_EXCEL_HINT = re.compile(r'"?sep=([^\w\n"])"?[\t;|, ]*\n', re.IGNORECASE)


def read_delimited(text: str, name: str, required: Sequence[str]) -> Table:
    """Return the table in decoded text whose lines end in line feeds."""
    CELLS.check(text.count("\n") + max(map(text.count, _SEPARATORS)), f"{name}: it has about")
    lines = _LINE.findall(text)
    if hint := _EXCEL_HINT.match(text):
        separator, lines[0] = hint[1], "\n"
    elif any(other in text for other in _SEPARATORS if other != ","):
        separator = _find_separator(lines, required)
    else:
        separator = ","
    origin = TableOrigin(name, "line", separator)
    with no_collection():
        return to_table(origin, _rows(lines, origin), required)


def _find_separator(lines: Sequence[str], required: Sequence[str]) -> str:
    """Return the separator that shows the required headings, or else the most rows of equal width."""

    def fitness(separator: str) -> tuple[bool, int]:
        rows: list[SheetRow] = []
        # A wrong separator may trip over the quotes; if the right one does, the full read reports it.
        with suppress(InputError):
            rows.extend(islice(_rows(lines, TableOrigin("", "line", separator)), HEADER_SEARCH_ROWS))
        widths = (len(row.cells) for row in rows if not row.is_comment)
        longest_run = max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)
        return find_required(rows, required) is not None, longest_run

    scores = {separator: fitness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    _, longest_run = scores[best]
    return best if longest_run else ","


def _rows(lines: Sequence[str], origin: TableOrigin) -> Iterator[SheetRow]:
    reader = csv.reader(lines, delimiter=origin.separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            end = reader.line_num
            # Text after a closing quote is harmless within a line. In a cell that runs past the end of one,
            # it means that a stray quote has swallowed rows.
            if end - start > 1 or (end == len(lines) and lines[start].count('"') % 2):
                next(csv.reader(lines[start:end], reader.dialect, strict=True))
            if not is_blank(cells):
                yield SheetRow(start + 1, cells)
            start = end
    except csv.Error as error:
        raise InputError(
            f"{origin.at(start + 1)}: a quote is not closed, or a cell is far too long ({error}). "
            'Close the quote, and write a quote inside a quoted cell as "".'
        ) from None
