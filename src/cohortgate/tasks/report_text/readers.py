"""Read one side's reports, from a table or from text files, and what a table says of the cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import NOT_AXES, Cohort
from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.ids import is_like_id, is_like_patient, unique_ids
from cohortgate.core.task import Source
from cohortgate.formats.case_files import PLACEHOLDER, expanded, find_case_files
from cohortgate.formats.tables import MissingColumnsError, Table, column_key, one_system, read_table
from cohortgate.formats.tables.cells import tidy
from cohortgate.formats.tables.cohort_table import cohort_in
from cohortgate.formats.text import read_text
from cohortgate.tasks.report_text.options import ReportTextOptions

_MOST_WORDS_IN_A_LEVEL = 3


@dataclass(frozen=True, eq=False)
class Reports:
    name: str
    texts: Mapping[str, str]
    """By case. A blank one is the empty string."""
    table: Table | None = None
    prose: frozenset[str] = frozenset()
    """The table's columns that may hold reports. As subgroups, their texts would reach every output."""
    notes: tuple[str, ...] = ()


def read_reports(source: Source, options: ReportTextOptions, side: str) -> Reports:
    """Read the `reference` or the `prediction`."""
    if not isinstance(source, pd.DataFrame) and (PLACEHOLDER in str(source) or expanded(source).is_dir()):
        return _read_files(source, options)
    table, notes = _with_cases(source, options, side)
    column = options.reference_column if side == "reference" else options.prediction_column
    prose = frozenset(own for own in table.columns if own == column or _is_prose(table, own))
    if column not in table.columns:
        hint = suggestion(column, map(table.heading, sorted(prose) or table.columns))
        raise InputError(
            f"{table.name} has no column {column!r}. Name the column that holds the reports with "
            f"{side}_column=HEADING. {hint}"
        )
    if side == "prediction":
        table = one_system(table, "model", options.model)
    cases = unique_ids(table.filled("case"), options, source=table.name)
    texts = {case: text.replace("\r\n", "\n") for case, text in zip(cases, table.text(column), strict=True)}
    return Reports(table.name, texts, table, prose, notes)


def select_cohort(
    reference: Reports, prediction: Reports, listed: Cohort | None, options: ReportTextOptions
) -> Cohort:
    """Return the cases to score, with the subgroups of the cohort table and of the reference's own."""
    known = Cohort.of(reference.texts, reference.name)
    if table := reference.table:
        ids = [own for own in table.columns if is_like_id(own) and not is_like_patient(own)]
        skip = {*reference.prose, *ids, "model", "seed", *(listed.table.columns if listed else ())}
        if prediction.name == reference.name:
            skip |= prediction.prose
        # A cohort table chooses the split, and its columns are the ones that `bins` groups.
        own = options.model_copy(update={"split": None, "bins": None}) if listed else options
        known = cohort_in(table, own, skip=skip)
        if others := sorted(reference.prose - {options.reference_column, options.prediction_column}):
            known = known.noting(
                f"These columns may hold reports, so they are not used for subgroups: {listing(others)}."
            )
    if listed is None:
        return Cohort.of(known.cases, known.source).select(known, options)
    cohort = known.select(listed, options)
    prose = [own for side in (reference, prediction) if _is_one_file(side, listed) for own in side.prose]
    # A note on a column's levels quotes them.
    notes = tuple(note for note in cohort.notes if not any(repr(column) in note for column in prose))
    return replace(cohort, table=cohort.table.drop(columns=prose, errors="ignore"), notes=notes)


def _is_one_file(side: Reports, listed: Cohort) -> bool:
    """Return whether the cohort table has this side's columns of reports, as when one file is both."""
    if side.table is None:
        return False
    shared = side.prose.intersection(listed.axes)
    return Path(side.name) == Path(listed.source) or any(
        not set(side.table.text(own)).isdisjoint(listed.table[own]) and _has_sentences(side.table, own)
        for own in shared
    )


def _has_sentences(table: Table, column: str) -> bool:
    return any(text.endswith(".") for text in table.text(column))


def _is_prose(table: Table, column: str) -> bool:
    return column not in ("case", "model", *NOT_AXES) and (
        _has_sentences(table, column)
        or any(len(text.split()) > _MOST_WORDS_IN_A_LEVEL for text in table.text(column))
    )


def _with_cases(source: Source, options: ReportTextOptions, side: str) -> tuple[Table, tuple[str, ...]]:
    """Read a table. Where it has no `case`, a first column such as `study_id` takes its place."""
    try:
        return read_table(source, required=["case"], what=side), ()
    except MissingColumnsError:
        table = read_table(source, what=side)
        first = next(iter(table.columns), "")
        if not is_like_id(first) or is_like_patient(first) or "case" in map(column_key, options.headings):
            raise
        return table.renamed({"case": first}), (f"The column {table.heading(first)!r} names the cases.",)


def _read_files(source: Path | str, options: ReportTextOptions) -> Reports:
    found = find_case_files(source, [".txt"])
    for case, files in found:
        if len(files) > 1:
            raise InputError(
                f"{source}: {case} has several files, {listing((own.path.name for own in files), limit=3)}. "
                f"Give a pattern with {PLACEHOLDER} that fits one report for each case."
            )
    cases = unique_ids((case for case, _ in found), options, source=str(source))
    texts = (tidy(read_text(files[0].path)) for _, files in found)
    return Reports(str(source), dict(zip(cases, texts, strict=True)))
