"""From the rows of a text file or a sheet to a table: find the header, and check what lies around it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from cohortgate.core.errors import InputError, counted
from cohortgate.formats.limits import CELLS
from cohortgate.formats.tables.cells import column_key, tidy, tidy_all
from cohortgate.formats.tables.headings import names_in
from cohortgate.formats.tables.table import Column, Table, TableOrigin, missing_columns

HEADER_SEARCH_ROWS = 200
_NUMBER = re.compile(r"[-+]?[0-9]+(?P<fraction>[.,][0-9]+)?")


class SheetRow(NamedTuple):
    """A row that is not wholly empty."""

    number: int
    cells: Sequence[str]
    stored: Sequence[float] = ()
    """In a sheet, the value of each cell that holds a number, and NaN for the others."""

    @property
    def filled(self) -> list[str]:
        return [text for text in map(tidy, self.cells) if text]

    @property
    def is_comment(self) -> bool:
        # Beside other cells, `#`, `#id` and `#1` are headings or data.
        first, *others = self.filled
        return first.startswith(("# ", "##") if others else "#")


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(tidy, cells))


def find_required(rows: Sequence[SheetRow], required: Sequence[str]) -> int | None:
    """Return the index of the first row that has every required heading, if any are required."""
    keys = set(map(column_key, required))
    top = rows[:HEADER_SEARCH_ROWS] if keys else []
    matches = [index for index, row in enumerate(top) if keys <= names_in(row.cells)]
    return min(matches, key=lambda index: rows[index].is_comment, default=None)


def to_table(origin: TableOrigin, rows: Sequence[SheetRow], required: Sequence[str]) -> Table:
    """Return the table that starts at the header row."""
    if not rows:
        raise InputError(f"{origin.name}: the file is empty. It needs a header row, with the rows below it.")
    start = _find_header(origin, rows, required)
    header, body = rows[start], rows[start + 1 :]
    if origin.separator:
        _refuse_ragged(origin, header, body)

    width = max(len(row.cells) for row in (header, *body))
    CELLS.check(len(body) * width, f"{origin.name}: it has")
    texts = np.full((len(body), width), "", dtype=object)
    stored = np.full(texts.shape, np.nan)
    for index, row in enumerate(body):
        texts[index, : len(row.cells)] = row.cells
        if row.stored:
            stored[index, : len(row.stored)] = row.stored
    headings = [tidy(cell) for cell in header.cells] + [""] * (width - len(header.cells))
    columns = [
        Column(heading, tidy_all(texts[:, position].tolist()), stored[:, position])
        for position, heading in enumerate(headings)
    ]
    _refuse_second_header(origin, columns, body)
    return Table(origin, columns, [row.number for row in body])


def _find_header(origin: TableOrigin, rows: Sequence[SheetRow], required: Sequence[str]) -> int:
    start = find_required(rows, required)
    if start is not None:
        _refuse_data_above(origin, rows, start)
        return start

    start = _skip_title(rows[:HEADER_SEARCH_ROWS])
    headings = rows[start].filled
    # R and pandas save the names of rows under no heading.
    names = names_in(headings) | (set() if tidy(rows[start].cells[0]) else {"case"})
    if missing := [name for name in required if column_key(name) not in names]:
        raise missing_columns(origin.name, missing, headings)
    for number in filter(None, map(_NUMBER.fullmatch, headings)):
        # Whole numbers do head columns, as labels; but after a guess they more likely mean it was wrong.
        if number["fraction"] or start > 0:
            raise InputError(
                f"{origin.at(rows[start].number)}: this should be the header, but it holds the number "
                f"{number[0]}. Start the table with a row that names every column."
            )
    _refuse_data_above(origin, rows, start)
    return start


def _skip_title(rows: Sequence[SheetRow]) -> int:
    """Return the index of the first row that is no comment, title or `label: value` line."""
    widths = [len(row.filled) for row in rows]
    for index, row in enumerate(rows[:-1]):
        if row.is_comment:
            continue
        wider = [later for later in range(index + 1, len(rows)) if widths[later] > widths[index]]
        # One wider row is no table under a title, but a stray note beside this one.
        if len(wider) < 2 or widths[index] > 2:
            return index
        is_title = widths[index] == 1 and not _is_beside_row_names(row, rows[index + 1])
        is_set_apart = _has_gap(rows, index, wider[0])
        if not (is_title or is_set_apart or row.filled[0].endswith(":")):
            return index
    return len(rows) - 1


def _has_gap(rows: Sequence[SheetRow], upper: int, lower: int) -> bool:
    """Return whether an empty row lies somewhere between two rows."""
    return rows[lower].number - rows[upper].number > lower - upper


def _is_beside_row_names(row: SheetRow, below: SheetRow) -> bool:
    return not tidy(row.cells[0]) and any(map(_NUMBER.fullmatch, map(tidy, below.cells[:2])))


def _refuse_data_above(origin: TableOrigin, rows: Sequence[SheetRow], start: int) -> None:
    """Refuse data above the header. Sorting a sheet can move its header in among the rows."""
    header = rows[start]
    usual = _commonest(len(row.filled) for row in islice(rows, start, start + HEADER_SEARCH_ROWS))
    full = min(len(header.filled), max(usual, 2))
    for index, row in enumerate(rows[:start]):
        filled = row.filled
        is_like_data = len(filled) >= full or any(map(_NUMBER.fullmatch, filled[1:]))
        is_marked = row.is_comment or filled[0].endswith(":")
        is_set_apart = _has_gap(rows, index, start) and (index == 0 or len(filled) <= 2)
        if is_like_data and not (is_marked or is_set_apart):
            raise InputError(
                f"{origin.at(row.number)}: this looks like part of the table, but the header comes later, at "
                f"{origin.row_label} {header.number}. Move the header to the top, or start a title with '# '."
            )


def _refuse_ragged(origin: TableOrigin, header: SheetRow, body: Sequence[SheetRow]) -> None:
    """Refuse rows whose width differs by more than empty trailing cells: their cells may have shifted."""
    named = max(position for position, cell in enumerate(header.cells, start=1) if tidy(cell))
    longest = max(len(header.cells), _commonest(len(row.cells) for row in body))
    for row in body:
        surplus = row.cells[len(header.cells) :]
        if not named <= len(row.cells) <= longest or (surplus and not is_blank(surplus)):
            raise InputError(
                f"{origin.at(row.number)}: {counted(len(row.cells), 'cell')}, but the header has {named}. "
                f"Give the row one cell for each column, and quote any that holds {origin.separator!r}."
            )


def _refuse_second_header(origin: TableOrigin, columns: Sequence[Column], body: Sequence[SheetRow]) -> None:
    repeats = [column.texts == column.heading for column in columns if column.heading]
    if (repeated := np.logical_and.reduce(repeats)).any():
        raise InputError(
            f"{origin.at(body[int(np.argmax(repeated))].number)}: the header appears again, as when files "
            "are joined end to end. Remove this row."
        )


def _commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=counts.__getitem__, default=0)
