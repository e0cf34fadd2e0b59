"""One file of labels, decisions or scores, wide or long, as cases by findings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import spell_ids, unique_ids
from cohortgate.core.options import Options
from cohortgate.core.ordering import natural
from cohortgate.formats.tables import Table, TableSource, column_key, one_system
from cohortgate.formats.tables.label_table import (
    described_cases,
    label_columns,
    read_label_table,
    read_statuses,
    spell_status,
)
from cohortgate.stats.sums import Floats, Indices

UNCERTAIN = -1
_NAME_COLUMNS = ("finding", "name", "class")
_VALUE_COLUMNS = ("label", "status", "value", "score", "probability", "logit", "decision", "prediction")
LABELS = {
    **dict.fromkeys(("1", "yes", "present", "positive"), 1.0),
    **dict.fromkeys(("0", "no", "absent", "negative"), 0.0),
    **dict.fromkeys(("-1", "uncertain"), UNCERTAIN),
    "": np.nan,
}
_MOST_SPELLINGS = 100
"""A column with more distinct values than this is taken not to hold labels."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Where one finding's values are."""

    table: Table
    column: str
    cases: Indices
    """Each row's position among the sheet's cases."""

    @cached_property
    def labels(self) -> Floats | None:
        """The cells as 1, 0, -1 and NaN, or None if any holds something else."""
        if len(self.table.coded(self.column, rows=10 * _MOST_SPELLINGS)[1]) > _MOST_SPELLINGS:  # Scores.
            return None
        codes, texts = self.table.coded(self.column)
        if len(texts) > _MOST_SPELLINGS or not LABELS.keys() >= set(statuses := [*map(spell_status, texts)]):
            return None
        return np.array([LABELS[status] for status in statuses], np.float64)[codes]

    @property
    def is_text(self) -> bool:
        """Whether no cell is a label or begins like a number."""
        starts = {text[:1] for text in self.table.text(self.column)}
        return self.labels is None and starts.isdisjoint("0123456789+-")

    def any_labels(self) -> Floats:
        """Return the cells as labels, with NaN for each that holds something else."""
        if self.labels is not None:
            return self.labels
        codes, texts = self.table.coded(self.column)
        return np.array([LABELS.get(spell_status(text), np.nan) for text in texts], np.float64)[codes]

    def refuse_other_than_labels(self, name: str) -> None:
        if self.labels is None:
            statuses = read_statuses(self.table, self.column)
            row = next((row for row, status in enumerate(statuses) if status not in LABELS), 0)
            raise InputError(
                f"{self.table.where(row)}: {name!r} is {statuses[row][:60]!r}, but a label is 1, 0, -1 or "
                "blank. Correct it. If this column is not a finding, list those that are, as in "
                "findings=[edema,mass]. If it holds each case's class, list the classes, as in "
                "classes=[benign,malignant]."
            )


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as cases by findings. Cells are parsed on request, so unscored columns may hold anything."""

    table: Table
    row_cases: list[str]
    cases: list[str]
    """In order of first appearance."""
    cells: dict[str, Cells]
    """By finding, in order of name."""

    @property
    def source(self) -> str:
        return self.table.name

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def is_long(self) -> bool:
        return bool(_long_columns(self.table))

    def renamed_to(self, names: Sequence[str]) -> "Sheet":
        """Return the sheet with a lone generic heading, such as `score`, renamed to the reference's."""
        if len(names) == len(self.cells) == 1 and {*names, *self.cells} <= set(_VALUE_COLUMNS):
            return replace(self, cells=dict(zip(names, self.cells.values(), strict=True)))
        return self

    def without(self, names: Collection[str]) -> "Sheet":
        return replace(self, cells={name: own for name, own in self.cells.items() if name not in names})

    def of_table(self, table: Table) -> "Sheet":
        """Return the sheet of a wide table that has the same rows, and other columns."""
        names = sorted(label_columns(table)[1], key=natural)
        return replace(self, table=table, cells={n: Cells(table, n, np.arange(len(table))) for n in names})

    def values(self, names: Sequence[str]) -> Floats:
        """Return a matrix of cases by names. `yes` is 1, `no` is 0, and a blank is NaN."""
        values = np.full((len(self.cases), len(names)), np.nan)
        for column, cells in enumerate(self.cells[name] for name in names):
            own = cells.table.numbers(cells.column) if cells.labels is None else cells.labels
            values[cells.cases, column] = own + 0.0
        return values

    def labels(self, names: Sequence[str]) -> Floats:
        """Return `values`, refusing any but 1, 0, -1 and blank."""
        for name in names:
            self.cells[name].refuse_other_than_labels(name)
        return self.values(names)

    def every_label(self) -> Floats:
        """Return the labels in all columns, whatever their other cells hold."""
        labels = np.full((len(self.cases), len(self.cells)), np.nan)
        for column, cells in enumerate(self.cells.values()):
            labels[cells.cases, column] = cells.any_labels()
        return labels

    def classes(self, name: str, listed: Collection[str] = ()) -> list[str]:
        """Return each case's class in one column. `uncertain` is -1, unless it is a listed class."""
        cells = self.cells[name]
        texts = np.full(len(self.cases), "", object)
        texts[cells.cases] = read_statuses(cells.table, cells.column)
        if "uncertain" not in listed:
            texts[texts == "uncertain"] = str(UNCERTAIN)
        return list(texts)

    def cohort(self, options: Options, listed: Cohort | None) -> Cohort:
        """Return what the table says of its cases. `listed` is the user's cohort table."""
        return described_cases(self.table, self.row_cases, options, listed)


def read_sheet(source: TableSource, options: Options, *, what: str, model: str | None = None) -> Sheet:
    """Read a wide or long table. `what` names it in messages, and `model` chooses among its models."""
    table = read_label_table(source, what)
    table = table if what == "reference" else one_system(table, "model", model)
    pair = _long_columns(table)
    key, others = label_columns(table, pair)
    if not others:
        raise InputError(
            f"{table.name} has no column of labels or scores. Give it the columns `case`, `finding` and "
            "`value`, or the case first and then one column for each finding."
        )
    row_cases = (spell_ids if pair else unique_ids)(table.filled(key), options, source=table.name)
    positions, cases = pd.factorize(np.array(row_cases, object))
    if pair:
        cells = _long_cells(table, *pair, positions=positions, cases=row_cases)
    else:
        cells = {name: Cells(table, name, positions) for name in others}
    return Sheet(table, row_cases, list(cases), {name: cells[name] for name in sorted(cells, key=natural)})


def _long_columns(table: Table) -> tuple[str, ...]:
    """Return the columns of a long table's names and values. A wide table has none."""
    columns = table.columns[0 if "case" in table.columns else 1 :]
    names, values = ([c for c in known if c in columns] for known in (_NAME_COLUMNS, _VALUE_COLUMNS))
    if not (names and values):
        return ()
    if len(rivals := max(names, values, key=len)) > 1:
        raise InputError(
            f"{table.name} has a row for each case and finding, but the columns {listing(rivals)} mean the "
            "same thing. Keep one."
        )
    return names[0], values[0]


def _long_cells(
    table: Table, name_column: str, value_column: str, *, positions: Indices, cases: list[str]
) -> dict[str, Cells]:
    spellings, texts = pd.factorize(table.filled(name_column))
    of_spelling, names = pd.factorize(np.array([column_key(text) for text in texts], object))
    codes = of_spelling[spellings]
    if len(repeats := np.flatnonzero(pd.Index(positions * len(names) + codes).duplicated())):
        row = int(repeats[0])
        raise InputError(
            f"{table.where(row)}: case {cases[row]!r} has {names[codes[row]]!r} twice. Keep one row."
        )
    rows = {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
    return {name: Cells(table.rows(own), value_column, positions[own]) for name, own in rows.items()}
