"""From the rows of a text file or a sheet to a table: find the header, and check what lies around it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cohortgate.core.errors import InputError, counted
from cohortgate.formats.limits import CELLS
from cohortgate.formats.tables.cells import column_key, tidy, tidy_all
from cohortgate.formats.tables.headings import names_in
from cohortgate.formats.tables.table import Column, Table, TableOrigin, missing_columns

HEADER_SEARCH_ROWS = 200
_BLOCK_ROWS = 2_000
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


class _Grid:
    """All the rows' cells, tidied and end to end. Only a block of them are Python's strings at a time."""

    def __init__(self, rows: Iterable[SheetRow]) -> None:
        numbers: list[int] = []
        widths: list[int] = []
        self._stored: list[float] = []
        blocks, rows = [], iter(rows)
        while block := list(islice(rows, _BLOCK_ROWS)):
            own_numbers, cells, stored = zip(*block, strict=True)
            numbers += own_numbers
            widths += map(len, cells)
            blocks.append(tidy_all(list(chain.from_iterable(cells))))
            self._stored += chain.from_iterable(stored)
        self.numbers, self.widths = np.array(numbers, np.int64), np.array(widths, np.intp)
        self._starts = self.widths.cumsum() - self.widths
        self._cells = pa.concat_arrays([*blocks, tidy_all([""])])  # The last stands in where a row is short.

    def columns(self, headings: Sequence[str], first_row: int) -> Iterator[Column]:
        starts, widths = self._starts[first_row:], self.widths[first_row:]
        stored, as_text = np.append(self._stored, np.nan), np.full(len(starts), np.nan)
        for position, heading in enumerate(headings):
            places = np.where(position < widths, starts + position, len(self._cells) - 1)
            yield Column(heading, self._cells.take(places), stored[places] if self._stored else as_text)

    def filled_past(self, width: int) -> np.ndarray:
        """Return which rows have text in a cell after the first `width`."""
        found, rows = np.zeros(len(self.widths), np.bool_), np.flatnonzero(self.widths > width)
        if len(rows):
            reached = np.append(0, pc.binary_length(self._cells).to_numpy().cumsum())
            found[rows] = reached[(self._starts + self.widths)[rows]] > reached[self._starts[rows] + width]
        return found


def to_table(origin: TableOrigin, rows: Iterable[SheetRow], required: Sequence[str]) -> Table:
    """Return the table that starts at the header row."""
    rows = iter(rows)
    if not (top := list(islice(rows, 2 * HEADER_SEARCH_ROWS))):
        raise InputError(f"{origin.name}: the file is empty. It needs a header row, with the rows below it.")
    grid = _Grid(chain(top, rows))
    start = _find_header(origin, top, required)
    header, numbers = top[start], grid.numbers[start + 1 :]
    if origin.separator:
        _refuse_ragged(origin, header, grid, start + 1)

    width = int(grid.widths[start:].max())
    CELLS.check(len(numbers) * width, f"{origin.name}: it has")
    headings = [tidy(cell) for cell in header.cells] + [""] * (width - len(header.cells))
    columns = list(grid.columns(headings, start + 1))
    _refuse_second_header(origin, columns, numbers)
    return Table(origin, columns, numbers.tolist())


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
                f"{origin.row_label} {header.number}. Move the header to the top. If this row is a title, "
                "start it with '# '."
            )


def _refuse_ragged(origin: TableOrigin, header: SheetRow, grid: _Grid, first_row: int) -> None:
    """Refuse rows whose width differs by more than empty trailing cells: their cells may have shifted."""
    named = max(position for position, cell in enumerate(header.cells, start=1) if tidy(cell))
    widths = grid.widths[first_row:]
    longest = max(len(header.cells), _commonest(widths.tolist()))
    has_surplus = grid.filled_past(len(header.cells))[first_row:]
    if (ragged := (widths < named) | (widths > longest) | has_surplus).any():
        row = first_row + int(np.argmax(ragged))
        raise InputError(
            f"{origin.at(grid.numbers[row])}: {counted(int(grid.widths[row]), 'cell')}, but the header has "
            f"{named}. Give the row one cell for each column, and quote any that holds {origin.separator!r}."
        )


def _refuse_second_header(origin: TableOrigin, columns: Sequence[Column], numbers: np.ndarray) -> None:
    repeats = [np.asarray(pc.equal(own.cells, own.heading)) for own in columns if own.heading]
    if (repeated := np.logical_and.reduce(repeats)).any():
        raise InputError(
            f"{origin.at(numbers[np.argmax(repeated)])}: the header appears again, as when files "
            "are joined end to end. Remove this row."
        )


def _commonest(widths: Iterable[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=counts.__getitem__, default=0)
