"""Look up one case in the CSV and JSON Lines files that a task put in its bundle."""

import io
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cohortgate.core.ids import spelled_if_possible
from cohortgate.core.options import Options
from cohortgate.formats.tables.writing import as_cell, from_cell


class CaseRows:
    """The rows of a file that `csv_bytes` wrote, by its `case` column. It is read when first needed."""

    def __init__(self, content: bytes | None) -> None:
        self._content = content or b"case\n"

    def of(self, case: str) -> list[dict[str, str]]:
        cases, order = self._sorted
        name = as_cell(case)
        rows = self._table.take(order[cases.searchsorted(name) : cases.searchsorted(name, "right")])
        return [{str(key): from_cell(text) for key, text in row.items()} for row in rows.to_dict("records")]

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.read_csv(io.BytesIO(self._content), dtype=object, na_filter=False)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        cases = self._table["case"].to_numpy()
        order = np.argsort(cases, kind="stable")
        return cases[order], order


class CaseLines:
    """The lines of a JSON Lines file, by the case that `key` names. Only those asked for are parsed.

    With `options`, the ids in the file are spelled as the cohort's are.
    """

    def __init__(self, content: bytes | None, key: str, options: Options | None = None) -> None:
        self._content, self._key, self._options = content or b"", key, options

    def of(self, case: str) -> list[dict[str, Any]]:
        content, found = self._content, {}
        for name, place in self._places.get(case, ()):
            start = content.rfind(b"\n", 0, place) + 1
            line = json.loads(content[start : content.index(b"\n", place)])
            if line.get(self._key) == name:  # Otherwise the key was that of an inner object.
                found[start] = line
        return list(found.values())

    @cached_property
    def _places(self) -> Mapping[str, list[tuple[str, int]]]:
        pattern = re.compile(b'"%s": ("(?:[^"\\\\]|\\\\.)*")' % self._key.encode())
        matches = list(pattern.finditer(self._content))
        names = json.loads(b"[%s]" % b",".join(match[1] for match in matches))
        places: dict[str, list[tuple[str, int]]] = {}
        for name, match in zip(names, matches, strict=True):
            case = spelled_if_possible(name, self._options) if self._options else name
            places.setdefault(case, []).append((name, match.start()))
        return places
