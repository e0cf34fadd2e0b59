"""CSV files that are safe to open in a spreadsheet."""

import csv
from numbers import Number
from types import SimpleNamespace
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(frame: pd.DataFrame, *, line_end: str = "\n", missing: str = "") -> bytes:
    """Return the columns, without the index, as UTF-8 with floats at full precision.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    lines: list[str] = []
    # The writer quotes only the characters of its own line end, and a bare CR would start a new row.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerow(map(as_cell, frame.columns))
    writer.writerows(zip(*(_cells(values, missing) for _, values in frame.items()), strict=True))
    return "".join([line[:-2] + line_end for line in lines]).encode(errors="backslashreplace")


def _cells(column: "pd.Series[Any]", missing: str) -> list[object]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [*map(as_cell, column.cat.categories), missing]
        return [levels[code] for code in column.cat.codes.tolist()]
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    if pd.api.types.is_numeric_dtype(column):
        return [missing if blank else value for value, blank in cells]
    return [missing if blank else as_cell(value) for value, blank in cells]


def as_cell(value: object) -> str:
    text = str(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not isinstance(value, Number) else text


def from_cell(text: str) -> str:
    """Undo `as_cell`, which puts an apostrophe before text that a spreadsheet would run."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
