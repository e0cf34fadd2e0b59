"""Read a table of measurements: its cases, its columns of numbers, and what it says of the cohort."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.core.cohort import NOT_AXES, Cohort
from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.ids import is_like_id, is_like_patient, unique_ids
from cohortgate.core.task import Source
from cohortgate.formats.tables import MissingColumnsError, Table, column_key, one_system, read_table
from cohortgate.formats.tables.cohort_table import cohort_in
from cohortgate.stats.sums import Floats
from cohortgate.tasks.measurement.options import MeasurementOptions

_CASE_HEADINGS = ("id", "subject", "target")
"""What studies of agreement call their first column."""
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false", "na", ""}
_NO_QUANTITIES = ("case", *NOT_AXES, "model", "seed", "fold")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table with a row for each case."""

    table: Table
    cases: "pd.Index[str]"
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def numeric(self) -> list[str]:
        """The columns that may hold a quantity."""
        return [
            column
            for column in self.table.columns
            if not (column in _NO_QUANTITIES or is_like_id(column) or is_like_patient(column))
            and self._holds_numbers(column)
        ]

    @cached_property
    def amounts(self) -> list[str]:
        """Those that hold more than 0 and 1."""
        return [column for column in self.numeric if not self.is_flag(column)]

    def is_flag(self, column: str) -> bool:
        return set(map(str.lower, set(self.table.text(column)))) <= _FLAGS

    def require(self, columns: Sequence[str], option: str) -> None:
        for column in columns:
            if column not in self.table.columns:
                hint = suggestion(column, map(self.table.heading, self.numeric))
                raise InputError(
                    f"{self.name} has no column {column!r}. Name one of its columns with {option}=HEADING. "
                    f"{hint}"
                )

    def values(self, columns: Sequence[str], cases: Sequence[str]) -> Floats:
        """Return a row for each of `cases`, with NaN where a cell is blank or there is no such case."""
        rows = self.cases.get_indexer(pd.Index(cases, dtype=object))
        found, table = np.full((len(rows), len(columns)), np.nan), self.table.rows(rows[rows >= 0])
        found[rows >= 0] = np.column_stack([table.numbers(column) for column in columns])
        return found

    def cohort(self, listed: Cohort | None, options: MeasurementOptions, scored: Collection[str]) -> Cohort:
        """Return what the table says of its cases. Numbers make subgroups only as flags, or in `bins`."""
        binned = set() if listed else set(map(column_key, options.bins or {}))
        skip = {*scored, *self.amounts} - binned
        skip |= {"model", "seed", *(listed.table.columns if listed else ())}
        if listed:  # It chooses the split, and its columns are the ones that `bins` groups.
            options = options.model_copy(update={"split": None, "bins": None})
        own = cohort_in(self.table, options, skip=skip)
        return replace(own, notes=(*self.notes, *own.notes))

    def _holds_numbers(self, column: str) -> bool:
        """Count a column with a few cells such as `<5` too, so that they are refused and not passed over."""
        try:
            return not np.isnan(self.table.numbers(column)).all()
        except InputError:
            plain = pd.to_numeric(pd.Series(self.table.text(column)).str.replace(",", "."), errors="coerce")
            return bool(plain.notna().mean() > 0.5)


def read_sheet(source: Source, options: MeasurementOptions, *, what: str) -> Sheet:
    notes: tuple[str, ...] = ()
    try:
        table = read_table(source, required=["case"], what=what)
    except MissingColumnsError:
        table = read_table(source, what=what)
        first = next(iter(table.columns), "")
        if first not in _CASE_HEADINGS or "case" in options.headings:
            raise
        notes = (f"The column {table.heading(first)!r} names the cases.",)
        table = table.renamed({"case": first})
    if what == "prediction":
        table = one_system(table, "model", options.model)
    cases = unique_ids(table.filled("case"), options, source=table.name)
    return Sheet(table, pd.Index(cases, dtype=object), notes)


def selected(
    known: Cohort, listed: Cohort | None, options: MeasurementOptions, measured: Collection[str]
) -> Cohort:
    """Return the cases to score. A `measured` column is no subgroup axis, unless `bins` asks for that."""
    if listed is None:
        return Cohort.of(known.cases, known.source).select(known, options)
    unasked = set(measured) - set(map(column_key, options.bins or {}))
    cohort, about = known.select(listed, options), tuple(f"The column {name!r} has" for name in unasked)
    return replace(
        cohort,
        table=cohort.table.drop(columns=list(unasked), errors="ignore"),
        notes=tuple(note for note in cohort.notes if not note.startswith(about)),
    )
