"""Choose a reader by what the source holds, since suffixes lie."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.formats.tables.cells import column_key
from cohortgate.formats.tables.delimited import read_delimited
from cohortgate.formats.tables.frames import read_frame, read_parquet
from cohortgate.formats.tables.headings import renamed_columns
from cohortgate.formats.tables.table import Table
from cohortgate.formats.text import decode, read_content

TableSource: TypeAlias = Path | str | pd.DataFrame

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
_SUMMARY_ROWS = 5
_AFTER_ZEROS = re.compile(rb"(?<=\n)\0{4,}([^\0\n]+\n)")
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as plain xlsx or CSV",
    b"\xfd7zXZ": "an xz file. Unpack it, or compress it with gzip",
    b"BZh91AY": "a bzip2 file. Unpack it, or compress it with gzip",
}


def read_table(source: TableSource, *, required: Sequence[str] = (), what: str = "table") -> Table:
    """Read a CSV, TSV, xlsx or Parquet file, or a DataFrame.

    `required` names columns that must be there, and helps to find the header and the sheet. `what` names a
    DataFrame in messages. Whatever is unreadable or ambiguous is an `InputError`.
    """
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, f"the {what}")
    elif isinstance(source, (str, PathLike)):
        table = _read_data(read_content(Path(source)), str(Path(source)), required)
    else:
        raise InputError(f"The {what} must be a file's path or a DataFrame, not {type(source).__name__}.")

    return _as_required(table, required)


def read_appended_table(source: TableSource, *, required: Sequence[str], what: str) -> tuple[Table, int]:
    """Read a table that several jobs may have appended to at once, and count the rows that this damaged.

    On a network drive that leaves zero bytes before a row, which is left out if the file has it whole too.
    The zeros may have replaced other rows, so this is only for a table whose every row is accounted for.
    """
    if not isinstance(source, (str, PathLike)):
        return read_table(source, required=required, what=what), 0
    data = read_content(Path(source))
    damaged = [row for row in _AFTER_ZEROS.findall(data) if b"\n" + row in data] if b"\n\0" in data else []
    if damaged:
        data = _AFTER_ZEROS.sub(lambda found: b"\n" if found[1] in damaged else found[0], data)
    return _as_required(_read_data(data, str(source), required), required), len(damaged)


def _as_required(table: Table, required: Sequence[str]) -> Table:
    """Return the table under the names that the option `columns` gives, if it has those required."""
    table = table.renamed(renamed_columns([table.heading(column) for column in table.columns]))
    if missing := [name for name in required if column_key(name) not in table.columns]:
        raise table.lacking(missing)
    _refuse_summary(table)
    return table


def _refuse_summary(table: Table) -> None:
    """Refuse a row of totals under the table, which would be scored as one more case."""
    if not table.columns:
        return
    labels = table.text(table.columns[0])
    for row in range(len(table))[-_SUMMARY_ROWS:]:
        if column_key(labels[row]).removesuffix(":") in _SUMMARIES and (labels == labels[row]).sum() == 1:
            raise InputError(
                f"{table.where(row)}: {labels[row]!r} looks like a summary of the rows above. "
                "Remove the row, or rename it if it is data."
            )


def _read_data(data: bytes, name: str, required: Sequence[str]) -> Table:
    if data.startswith(b"PK\x03\x04"):
        # Only a workbook is worth the time that openpyxl takes to import.
        from cohortgate.formats.tables.workbook import read_workbook

        return read_workbook(data, name, required)
    # A heading may begin with PAR1 too, but then no zero byte follows.
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(data, name)
    for signature, description in _UNSUPPORTED.items():
        if data.startswith(signature):
            raise InputError(f"{name}: this is {description}.")
    return read_delimited(decode(data, source=name), name, required)
