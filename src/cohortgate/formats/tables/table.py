"""A table that has been read: named columns of text, which become numbers on request."""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, as_typed, listing
from cohortgate.core.ids import is_like_case, is_like_patient, likely_case_column
from cohortgate.formats.tables.cells import column_key, joined
from cohortgate.formats.tables.headings import names_in
from cohortgate.formats.tables.numbers import DecimalMark, Spellings, infer_mark

# What pandas calls a column that had no heading.
_UNNAMED = re.compile(r"(unnamed: [0-9.]+)?")
_CELL_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
_PLAIN = b"-+.0123456789eE"


class MissingColumnsError(InputError):
    """A table lacks columns which are needed."""


@dataclass(frozen=True)
class Column:
    """A heading and the tidied text below it."""

    heading: str
    cells: pa.Array
    stored: np.ndarray
    """The value of each cell that the source holds as a number, and NaN for the others."""

    @cached_property
    def texts(self) -> np.ndarray:
        """The cells as Python's strings. A column of scores never needs them."""
        return np.asarray(self.cells.to_numpy(zero_copy_only=False))

    @property
    def is_filled(self) -> np.ndarray:
        return np.asarray(pc.binary_length(self.cells).to_numpy() > 0)

    def take(self, rows: np.ndarray) -> "Column":
        return Column(self.heading, self.cells.take(rows), self.stored[rows])

    @property
    def is_named(self) -> bool:
        return not _UNNAMED.fullmatch(column_key(self.heading))

    def spellings(self) -> Spellings:
        """Return the `Spellings` of the cells that are stored as text. The others count as blank."""
        return Spellings(np.where(np.isnan(self.stored), self.texts, ""))


@dataclass(frozen=True)
class TableOrigin:
    """Where a table's cells come from."""

    name: str
    row_label: str
    """What precedes a row's number in a message, such as `line`."""
    separator: str = ""

    def at(self, number: int) -> str:
        return f"{self.name}, {self.row_label} {number}"


class Table:
    """Columns by name. Rows keep the source's order, less those that are wholly empty."""

    def __init__(self, origin: TableOrigin, columns: Sequence[Column], row_numbers: Sequence[int]) -> None:
        named = _named_columns(origin, columns, row_numbers)
        filled = np.zeros(len(row_numbers), dtype=bool)
        for column in named.values():
            filled |= column.is_filled

        self.name = origin.name
        self.columns = tuple(named)
        self._origin = origin
        self._has_counter = any(_is_counter(column) for column in columns[:1])
        self._source: Table | None = None
        self._row_numbers = np.asarray(row_numbers, dtype=np.int64)[filled]
        rows = np.flatnonzero(filled)
        self._columns = named if filled.all() else {key: own.take(rows) for key, own in named.items()}

    def __len__(self) -> int:
        return len(self._row_numbers)

    def rows(self, chosen: np.ndarray) -> "Table":
        """Return some rows, by mask or position. The others still have a say in the decimal mark."""
        part, rows = self._with(self._columns), np.arange(len(self))[chosen]
        part._row_numbers = self._row_numbers[rows]
        part._columns = {key: column.take(rows) for key, column in self._columns.items()}
        return part

    def renamed(self, keys: Mapping[str, str]) -> "Table":
        """Return the table with each of these names for the column of that key. Namesakes give way."""
        columns: dict[str, Column] = {}
        for key, column in self._columns.items():
            names = [name for name, own in keys.items() if own == key]
            columns |= dict.fromkeys(names or ([] if key in keys else [key]), column)
        return self._with(columns)

    def without(self, names: Collection[str]) -> "Table":
        return self._with({key: column for key, column in self._columns.items() if key not in names})

    def with_columns(self, texts: Mapping[str, np.ndarray]) -> "Table":
        stored = np.full(len(self), np.nan)
        added = {name: Column(name, pa.array(own, pa.large_string()), stored) for name, own in texts.items()}
        return self._with(self._columns | added)

    @property
    def may_have_ids_as_row_names(self) -> bool:
        """Whether the numbers that were skipped as a row counter may be ids, as no heading suggests any."""
        return self._has_counter and not any(is_like_case(c) or is_like_patient(c) for c in self.columns)

    def lacking(self, names: Sequence[str]) -> InputError:
        """Return the error for these columns, which are needed and absent."""
        if "case" in names and self.may_have_ids_as_row_names:
            return MissingColumnsError(
                f"{self.name}: no column named 'case'. The first column has no heading and holds only whole "
                "numbers, so it was skipped as row numbers. If those are the cases' ids, as R's row names "
                "can be, write `case` as its heading. Otherwise name the ids' column with "
                "columns={case:HEADING}."
            )
        return missing_columns(self.name, names, [column.heading for column in self._columns.values()])

    def heading(self, column: str) -> str:
        """Return the column's heading as the user spelled it."""
        return self._column(column).heading

    def text(self, column: str) -> np.ndarray:
        """Return the cells as an object array of trimmed strings; a blank cell is the empty string."""
        return self._column(column).texts.copy()

    def coded(self, column: str, *, rows: int | None = None) -> tuple[NDArray[np.int32], list[str]]:
        """Return each row's place among a column's distinct texts, and those. `rows` takes only the first."""
        coded = self._column(column).cells[:rows].dictionary_encode()
        return coded.indices.to_numpy(), coded.dictionary.to_pylist()

    def has_mark(self, column: str, mark: str) -> bool:
        """Return whether any cell of a column has this character."""
        return mark.encode() in joined(self._column(column).cells)

    def filled(self, column: str) -> np.ndarray:
        """Return the text of a column, and refuse it if a cell is blank or holds a spreadsheet's error."""
        texts = self.text(column)
        if len(blank := np.flatnonzero(texts == "")):
            name = column if column_key(heading := self.heading(column)) == column_key(column) else heading
            raise InputError(f"{self.where(int(blank[0]))}: `{name}` is blank. Fill it in or remove the row.")
        self.refuse_marks(column, _CELL_ERRORS, "the spreadsheet error")
        return texts

    def refuse_marks(self, column: str, marks: frozenset[str], kind: str) -> None:
        """Refuse cells that hold a mark in place of a value, and name them."""
        cells = self._column(column)
        if not marks.isdisjoint(cells.texts):
            rows = [row for row, text in enumerate(cells.texts) if text in marks]
            found = listing(sorted(set(cells.texts[rows])))
            others = f" (also at {listing(self._row_numbers[rows[1:]])})" if rows[1:] else ""
            raise InputError(
                f"{self.where(rows[0])}{others}: `{cells.heading}` holds {kind} {found}, and no value. "
                "Fill it in or remove the row."
            )

    def numbers(self, column: str) -> np.ndarray:
        """Return the cells as finite float64 values, with NaN where one is blank or marked as missing."""
        cells = self._column(column)
        spelled = self._plain_numbers(cells)
        if spelled is None:
            spellings = cells.spellings()
            self._refuse(
                cells,
                spellings.unreadable,
                "is not a number. Write a plain, finite number such as 0.85, or leave the cell empty.",
            )
            spelled = spellings.values(self._decimal_mark(cells, spellings))
        values = np.where(np.isnan(cells.stored), spelled, cells.stored)
        self._refuse(cells, np.isinf(values), "is not finite. Write a finite number or leave the cell empty.")
        return values

    def where(self, row: int) -> str:
        """Return the place of a row, for a message: `cohort.csv, line 12`."""
        return self._origin.at(self._row_numbers[row])

    def _with(self, columns: dict[str, Column]) -> "Table":
        table = copy.copy(self)
        table._columns, table.columns, table._source = columns, tuple(columns), self._whole
        return table

    @property
    def _whole(self) -> "Table":
        """The table as it was read. One that referred to itself would wait for the garbage collector."""
        return self if self._source is None else self._source

    def _column(self, name: str) -> Column:
        if (key := column_key(name)) not in self._columns:
            raise self.lacking([name])
        return self._columns[key]

    def _plain_numbers(self, column: Column) -> np.ndarray | None:
        """Return a column of plainly written numbers quickly, or None if it needs the full parser."""
        text = joined(column.cells)
        if text.translate(None, _PLAIN) or (b"." in text and self._whole._may_have_decimal_commas):
            return None
        try:
            numbers = pc.if_else(column.is_filled, column.cells, "nan").cast(pa.float64())
            return np.asarray(numbers.to_numpy())
        except pa.ArrowInvalid:
            return None

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        return self._origin.separator == ";" or any(self.has_mark(key, ",") for key in self._columns)

    def _decimal_mark(self, column: Column, spellings: Spellings) -> DecimalMark:
        shown = spellings.marks_shown
        if len(shown) > 1:
            earlier, later = sorted(int(np.argmin(fits)) for fits in spellings.fits.values())
            raise InputError(
                f"{self.where(later)}: {column.texts[later]!r} in column {column.heading!r} has another "
                f"decimal mark than {column.texts[earlier]!r} above it. Use points throughout the column."
            )

        doubtful = spellings.doubtful
        if shown >= doubtful.keys():
            return shown.pop() if shown else "."
        shown = shown or self._whole._marks_shown
        mark = infer_mark(set(doubtful), shown=shown, separator=self._origin.separator)
        if mark is None:
            row = min(doubtful.values())
            text = column.texts[row]
            raise InputError(
                f"{self.where(row)}: {text!r} in column {column.heading!r} is ambiguous, since it could be a "
                f"decimal or a number in the thousands. Write {text.replace(',', '.')}0 or "
                f"{re.sub('[.,]', '', text)}, and use decimal points throughout the column."
            )
        return mark

    @cached_property
    def _marks_shown(self) -> set[DecimalMark]:
        """Return the decimal marks that the wholly numeric columns use."""
        columns = (column.spellings() for column in self._columns.values())
        return {mark for cells in columns if not cells.unreadable.any() for mark in cells.marks_shown}

    def _refuse(self, column: Column, faulty: np.ndarray, problem: str) -> None:
        if faulty.any():
            row = int(np.argmax(faulty))
            text = column.texts[row][:60]
            raise InputError(f"{self.where(row)}: {text!r} in column {column.heading!r} {problem}")


def missing_columns(name: str, missing: Sequence[str], found: Sequence[str]) -> InputError:
    """Return the error for a table that lacks columns which are needed."""
    wanted = " or ".join(map(repr, missing))
    headings = listing((repr(heading[:60]) for heading in found), limit=30) or "none"
    keys = {column_key(heading): heading for heading in found}
    guess = {"case": keys[likely_case_column(list(keys))]} if "case" in missing and keys else {}
    example = as_typed(dict.fromkeys(missing, "HEADING") | guess)
    return MissingColumnsError(
        f"{name}: no column named {wanted}. The columns found are: {headings}. "
        f"Rename a column in the header row, or name its heading with columns={example}.",
        mend={"columns": guess} if guess else None,
    )


def _is_counter(column: Column) -> bool:
    return not column.is_named and "".join(column.texts).isdecimal()


def _named_columns(
    origin: TableOrigin, columns: Sequence[Column], row_numbers: Sequence[int]
) -> dict[str, Column]:
    """Return the columns by key, without empty unnamed ones or the row counter of pandas and R.

    Where their first column holds names and no counts, it is `case`, if no other is.
    """
    named: dict[str, Column] = {}
    has_case = "case" in names_in([column.heading for column in columns])
    for position, column in enumerate(columns, start=1):
        key = column_key(column.heading)
        if key in named:
            raise InputError(
                f"{origin.name}: two columns have the same name, {named[key].heading!r} and "
                f"{column.heading!r}. Rename or remove one."
            )
        if column.is_named:
            named[key] = column
        elif not any(column.texts) or (not named and _is_counter(column)):
            continue
        elif (
            position == 1 and not has_case and all(column.texts) and len({*column.texts}) == len(column.texts)
        ):
            named["case"] = Column("case", column.cells, column.stored)
        else:
            row = int(np.argmax(column.is_filled))
            raise InputError(
                f"{origin.at(row_numbers[row])}: {column.texts[row][:60]!r} is in column {position}, "
                "which has no heading. Name the column or remove it."
            )
    return named
