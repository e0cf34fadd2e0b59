"""A reviewer's marks and comments, in a CSV file that no score reads.

The file is the only copy, and is read again whenever it changes, so it can be edited during a review. A
spreadsheet rewrites ids such as 007, so each row has a `key` too, which says whose it is.
"""

import codecs
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_yaml
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import column_key, csv_bytes, read_table
from cohortgate.results.locations import MARKS_SUFFIX

MARKS = ("model wrong", "reference wrong", "unclear")
_COLUMNS = ("case", "mark", "comment", "model", "key", "seen")
_ESCAPED = re.compile(r"'+[=+\-@\t\r]")


class Mark(NamedTuple):
    mark: str = ""
    comment: str = ""
    seen: str = ""
    """A hash of the reference and the prediction that the reviewer saw."""


def marks_path(folder: Path) -> Path:
    """Return a path beside the folder or, where DVC would delete or hash that, in `reviews/`."""
    folder = folder.resolve()
    for project in (above for above in folder.parents if (above / "dvc.yaml").is_file()):
        if any(folder.parent.is_relative_to((project / own).resolve()) for own in _dvc_folders(project)):
            parts = folder.relative_to(project).parts
            name = "-".join(parts[2:] if parts[:2] == ("data", "runs") else parts)
            return project / "reviews" / f"{name}{MARKS_SUFFIX}"
    return folder.with_name(folder.name + MARKS_SUFFIX)


def _dvc_folders(project: Path) -> list[str]:
    found = ["data/runs", "data/training"]
    with suppress(InputError):
        stages = read_yaml(project / "dvc.lock")["stages"].values()
        found += [own["path"] for stage in stages for own in stage.get("outs", ())]
    return found


def short_hash(*parts: str) -> str:
    """Return a hash that starts with a letter, so that no spreadsheet takes it for a number."""
    return "h" + digest(parts)[:12]


class MarksFile:
    """The marks of some cases. Rows of other cases, and columns that the user added, are kept."""

    def __init__(self, path: Path, cases: Collection[str]) -> None:
        self.path, self._cases, self._lock = path, cases, threading.RLock()
        self._stamp: tuple[int, int] | None = None
        self._headings: dict[str, str] = {}
        self._rows: dict[tuple[str, str], dict[str, str]] = {}
        self._refresh()

    def of(self, model: str) -> dict[str, Mark]:
        """Return the marks by case. `model` is empty, except in a ranking."""
        with self._lock:
            self._refresh()
            return {
                case: Mark(row["mark"], row["comment"], row["seen"])
                for (case, own), row in self._rows.items()
                if own == model
            }

    def set(self, case: str, model: str, **cells: str) -> None:
        """Change some of a case's `mark`, `comment` and `seen`, and write the file."""
        with self._lock:
            self._refresh()
            row = self._rows.get((case, model), dict.fromkeys(self._headings, "")) | cells
            rows = self._rows | {(case, model): row | {"case": case, "model": model, "key": short_hash(case)}}
            if not any(text for column, text in row.items() if column not in ("case", *_COLUMNS[3:])):
                del rows[case, model]
            table = [[_written(own[column]) for column in self._headings] for own in rows.values()]
            frame = pd.DataFrame(table, columns=list(self._headings.values()), dtype=object)
            write_file(self.path, codecs.BOM_UTF8 + csv_bytes(frame))  # Excel needs the mark to read UTF-8.
            self._stamp = None

    def _refresh(self) -> None:
        if not self.path.exists():
            self._headings, self._rows, self._stamp = {name: name for name in _COLUMNS}, {}, None
        elif (stamp := ((status := self.path.stat()).st_mtime_ns, status.st_size)) != self._stamp:
            self._read()
            self._stamp = stamp

    def _read(self) -> None:
        table = read_table(self.path, required=["case", "mark"])
        headings = {column: table.heading(column) for column in table.columns}
        texts = {column: table.text(column) for column in headings}
        headings |= {name: name for name in _COLUMNS if name not in headings}
        rows: dict[tuple[str, str], dict[str, str]] = {}
        for at in range(len(table)):
            row = dict.fromkeys(headings, "") | {column: _typed(own[at]) for column, own in texts.items()}
            if row["key"] and row["key"] != short_hash(row["case"]):
                row["case"] = self._by_key.get(row["key"], row["case"])
            known = {column_key(mark): mark for mark in ("", *MARKS)}
            if column_key(row["mark"]) not in known:
                raise InputError(
                    f"{table.where(at)}: {row['mark']!r} is no mark. {suggestion(row['mark'], MARKS)}"
                )
            if (row["case"], row["model"]) in rows:
                raise InputError(f"{table.where(at)}: {row['case']!r} has a row already. Keep one of them.")
            rows[row["case"], row["model"]] = row | {"mark": known[column_key(row["mark"])]}
        self._headings, self._rows = headings, rows

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {short_hash(case): case for case in self._cases}


def _written(text: str) -> str | Decimal:
    """Return a cell that `_typed` reads back. `csv_bytes` puts an apostrophe before a formula."""
    if re.fullmatch(r"-(0|[1-9][0-9]*)(\.[0-9]{1,6})?", text):
        return Decimal(text)
    return f"'{text}" if _ESCAPED.match(text) else text


def _typed(cell: str) -> str:
    return cell[1:] if _ESCAPED.match(cell) else cell
