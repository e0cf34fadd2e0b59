"""Choose a reader by what the source holds, since suffixes lie."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.formats.tables.cells import column_key
from cohortgate.formats.tables.delimited import read_delimited
from cohortgate.formats.tables.frames import read_frame, read_parquet
from cohortgate.formats.tables.table import Table, missing_columns
from cohortgate.formats.text import decode, read_bytes

TableSource: TypeAlias = Path | str | pd.DataFrame

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
_SUMMARY_ROWS = 5
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected workbook. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "a gzip file. Unpack it first",
}


def read_table(source: TableSource, *, required: Sequence[str] = (), what: str = "table") -> Table:
    """Read a CSV, TSV, xlsx or Parquet file, or a DataFrame.

    `required` names columns that must be there, and helps to find the header and the sheet. `what` names a
    DataFrame in messages. Whatever is unreadable or ambiguous is an `InputError`.
    """
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, f"the {what}")
    elif isinstance(source, (str, PathLike)):
        table = _read_file(Path(source), required)
    else:
        raise InputError(f"The {what} must be a file's path or a DataFrame, not {type(source).__name__}.")

    if missing := [name for name in required if column_key(name) not in table.columns]:
        raise missing_columns(table.name, missing, [table.heading(column) for column in table.columns])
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


def _read_file(path: Path, required: Sequence[str]) -> Table:
    data, name = read_bytes(path), str(path)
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
