"""TREC's files: no header, and fields set apart by white space."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.core.task import Source
from cohortgate.formats.tables import Table
from cohortgate.formats.tables.cells import tidy_all
from cohortgate.formats.tables.table import Column, TableOrigin
from cohortgate.formats.text import read_text

QRELS = ("case", "iteration", "document", "relevance")
RUN = ("case", "iteration", "document", "rank", "score", "model")
_FIRST_LINE = re.compile(r"\s*[^\s,;]+[ \t]+(?:Q0|[0-9.]+)[ \t]+\S+[ \t]+[-+]?[0-9]", re.IGNORECASE)
_COMMENT = re.compile(r"^#.*", re.MULTILINE)


def read_trec(source: Source, fields: tuple[str, ...]) -> Table | None:
    """Read a TREC file as a table with these columns, or return None if it is not one."""
    if isinstance(source, pd.DataFrame):
        return None
    try:
        text = _COMMENT.sub("", read_text(Path(source)))
    except (InputError, TypeError):
        return None  # It may be a workbook; if not, the reader of tables says what is wrong.
    if not _FIRST_LINE.match(text):
        return None
    origin = TableOrigin(str(source), "line")
    rows = {number: cells for number, line in enumerate(text.split("\n"), 1) if (cells := line.split())}
    for number, cells in rows.items():
        if len(cells) != len(fields):
            raise InputError(
                f"{origin.at(number)}: found {len(cells)} fields, but this TREC file needs {len(fields)}: "
                f"{' '.join(fields)}. Correct the line, and give the qrels (the relevance judgements) "
                "before the run (the rankings)."
            )
    columns = [
        Column(name, tidy_all(cells), np.full(len(rows), np.nan))
        for name, cells in zip(fields, zip(*rows.values(), strict=True), strict=True)
    ]
    return Table(origin, columns, list(rows))
