"""Read questions or replies from a table or JSON, under the headings that the benchmarks give them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.options import Options
from cohortgate.core.task import Source
from cohortgate.formats.documents import read_json, read_jsonl
from cohortgate.formats.tables import MissingColumnsError, Table, column_key, read_table
from cohortgate.formats.tables.cells import spell, tidy_all
from cohortgate.formats.tables.headings import named_columns, renamed_columns
from cohortgate.formats.tables.table import Column, TableOrigin, missing_columns
from cohortgate.formats.text import plain_suffix

HEADINGS = {
    "case": ("case", "qid", "question_id", "id", "doc_id", "index"),
    "question": ("question", "input", "prompt"),
    "answer": ("answer", "target", "ground_truth", "gt_answer"),
    "options": ("options", "index2ans", "choices"),
    "type": ("type", "answer_type", "question_type"),
    "image": ("image", "image_name", "img_name", "image_path", "image_id", "img_id"),
    "reply": ("reply", "response", "resps", "filtered_resps", "prediction", "text"),
}
"""The headings of each column, of which the first that a file has is used."""


def read_sheet(source: Source, options: Options, *, what: str) -> Table:
    with named_columns(options.headings):
        if isinstance(source, str | PathLike) and plain_suffix(Path(source)) in (".json", ".jsonl"):
            return _read_records(Path(source))
        for heading in HEADINGS["case"]:
            with suppress(MissingColumnsError):
                return read_table(source, required=[heading], what=what)
        return read_table(source, required=["case"], what=what)


def find(table: Table, name: str) -> str | None:
    """Return the column that holds `name`, if there is one."""
    return next((heading for heading in HEADINGS[name] if heading in table.columns), None)


def require(table: Table, name: str, chosen: str | None = None) -> str:
    """Return the column that the user chose, or else the one that holds `name`."""
    headings = [table.heading(column) for column in table.columns]
    if chosen is not None and column_key(chosen) not in table.columns:
        raise InputError(f"{table.name} has no column {chosen!r}. {suggestion(chosen, headings)}")
    if column := column_key(chosen) if chosen else find(table, name):
        return column
    raise missing_columns(table.name, [name], headings)


def cells(table: Table, name: str) -> list[str]:
    """Return the texts of an optional column, which are blank if it is absent."""
    return table.text(column).tolist() if (column := find(table, name)) else [""] * len(table)


def _read_records(path: Path) -> Table:
    placed, label = _records(path)
    for number, record in placed:
        if not isinstance(record, dict):
            raise InputError(f"{path}, {label} {number}: expected an object, with a key for each column.")
    if not placed:
        raise InputError(f"{path} holds no questions. Check the path.")
    rows = [dict(_fields(record)) for _, record in placed]
    columns = [
        Column(key, tidy_all([row.get(key, "") for row in rows]), np.full(len(rows), np.nan))
        for key in dict.fromkeys(key for row in rows for key in row)
    ]
    table = Table(TableOrigin(str(path), label), columns, [number for number, _ in placed])
    return table.renamed(renamed_columns([table.heading(column) for column in table.columns]))


def _records(path: Path) -> tuple[list[tuple[int, Any]], str]:
    """Return each record with its number, and what those numbers count."""
    try:
        placed = list(read_jsonl(path, allow_nan=True))
    except InputError:
        if plain_suffix(path) == ".jsonl":
            raise
        placed = [(1, read_json(path, allow_nan=True))]
    whole = placed[0][1] if len(placed) == 1 else None
    if not isinstance(whole, dict) or plain_suffix(path) == ".jsonl" or whole.keys() & {*HEADINGS["case"]}:
        return placed, "line"
    if isinstance(whole.get("logs"), list):  # lmms-eval, before it wrote JSON Lines.
        return list(enumerate(whole["logs"], 1)), "record"
    by_id = [
        {"case": case, **(own if isinstance(own, dict) else {"reply": own})} for case, own in whole.items()
    ]
    return list(enumerate(by_id, 1)), "record"


def _fields(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield a record's cells. lmms-eval keeps the question under `doc`, and wraps a reply in lists."""
    inner = record.get("doc")
    for key, value in (record | inner if isinstance(inner, dict) else record).items():
        while isinstance(value, list) and len(value) == 1:
            (value,) = value
        if key in HEADINGS["reply"] and isinstance(value, list) and value:
            value = SEVERAL
        is_nested = isinstance(value, list | dict)
        yield key, (json.dumps(value, ensure_ascii=False) if value else "") if is_nested else spell(value)


SEVERAL = "<several replies>"
"""Stands for a list of samples, which must not be read as one reply."""
