"""Find the column that names the patients. Without it, intervals are too narrow."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import is_like_patient, is_surely_patient, unnamed_patient_notes
from cohortgate.formats.tables.table import Table

_NO_VALUE = frozenset({"NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None"})


class PatientField(NamedTuple):
    """A column or key that seems to name each case's patient."""

    heading: str
    pairs: Collection[tuple[str, str]]
    """Each case with its value, unless that is blank."""

    @classmethod
    def of(cls, heading: str, cases: Iterable[str], values: Iterable[str]) -> "PatientField":
        return cls(heading, {pair for pair in zip(cases, values, strict=True) if pair[1]})

    @property
    def joins_cases(self) -> bool:
        return len({patient for _, patient in self.pairs}) < len(self.pairs)


def patients_in_table(table: Table, cases: Collection[str]) -> tuple[PatientField, ...]:
    """Return the columns that seem to name the patient. `cases` has each row's case."""
    columns = filter(is_like_patient, table.columns)
    return tuple(PatientField.of(table.heading(column), cases, table.text(column)) for column in columns)


class Remarks(NamedTuple):
    notes: tuple[str, ...] = ()
    corrections: tuple[str, ...] = ()


def with_patients(table: Table, cases: Sequence[str] | np.ndarray, *, known: bool) -> tuple[Table, Remarks]:
    """Return the table with a column such as `patient_id` as `patient`, if it joins any cases.

    `cases` has each row's case. The patients are `known` if a cohort table names them.
    """
    remarks = Remarks()
    if known:
        return table, remarks
    if "patient" not in table.columns:
        joining = [c for c in table.columns if is_surely_patient(c) and _joins(table, c, cases)]
        if not joining:
            return table, Remarks(tuple(unnamed_patient_notes(table.columns)))
        heading = table.heading(joining[0])
        if len(joining) > 1:
            raise InputError(
                f"{table.name}: each of {listing(map(repr, joining))} could name the patients. "
                "Choose one with columns={patient:HEADING}.",
                mend={"columns": {"patient": heading}},
            )
        table = table.renamed({"patient": joining[0]})
        remarks = Remarks(
            (f"The column {heading!r} names the patients.",),
            ("A column such as patient_id names the patients, so that their cases count together.",),
        )
    texts = table.text("patient")
    # Once, it may be somebody's initials. Twice, it would join two people.
    if not _NO_VALUE.isdisjoint(texts):
        shared = (mark for mark in _NO_VALUE if len(set(np.asarray(cases)[texts == mark])) > 1)
        table.refuse_marks("patient", frozenset(shared), "the placeholder")
    return table, remarks


def overlooked_patients(table: Table, cases: Sequence[str] | np.ndarray, cohort: Cohort) -> list[str]:
    """Return a note if a prediction groups cases by patient, and the cohort does not."""
    return [
        f"Each case counts as its own patient, but the prediction's {column!r} suggests that some cases "
        "share a patient. Give a cohort table with a `patient` column: otherwise the intervals are too "
        "narrow."
        for column in table.columns
        if "patient" not in cohort.table and is_like_patient(column) and _joins(table, column, cases)
    ]


def _joins(table: Table, column: str, cases: Sequence[str] | np.ndarray) -> bool:
    """Return whether two cases have one value in the column."""
    return PatientField.of(column, cases, table.text(column)).joins_cases
