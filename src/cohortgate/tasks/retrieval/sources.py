"""Judgements and rankings, from tables or TREC files."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import is_like_patient, spell_ids
from cohortgate.core.task import Source
from cohortgate.formats.tables import MissingColumnsError, Table, model_of, one_system, read_table
from cohortgate.formats.tables.headings import named_columns
from cohortgate.formats.tables.label_table import described_cases
from cohortgate.tasks.retrieval.metrics import CUTOFF
from cohortgate.tasks.retrieval.options import RetrievalOptions
from cohortgate.tasks.retrieval.trec import QRELS, RUN, read_trec

_BEIR = {"case": "query-id", "document": "corpus-id", "relevance": "score"}
_PATIENTS = "A relevance table may name each query's patient, so that their queries count together."


@dataclass(frozen=True)
class Judgements:
    source: str
    grades: dict[str, dict[str, float]]
    """By case, then document."""
    cohort: Cohort


@dataclass(frozen=True)
class Rankings:
    source: str
    documents: dict[str, list[str]]
    """By case, the best first."""
    notes: list[str]
    model: str | None


def read_judgements(source: Source, options: RetrievalOptions, listed: Cohort | None) -> Judgements:
    table = read_trec(source, QRELS)
    if table is None:
        table = _read_table(source, ("case", "document", "relevance"), "relevance table")
    grades: dict[str, dict[str, float]] = {}
    rows = _rows(table, options, "relevance")
    for case, document, grade in rows.to_numpy():
        grades.setdefault(case, {})[document] = grade
    return Judgements(table.name, grades, _cohort(table, rows["case"].tolist(), options, listed))


def _cohort(table: Table, cases: list[str], options: RetrievalOptions, listed: Cohort | None) -> Cohort:
    """Return the cases with their patients. A column that varies within a case describes the documents."""
    named = [] if listed and "patient" in listed.table else filter(is_like_patient, table.columns)
    kept = [c for c in named if len({*zip(cases, table.text(c), strict=True)}) == len({*cases})]
    cohort = described_cases(table.without({*table.columns} - {"case", *kept}), cases, options, listed)
    return replace(cohort, corrections=(_PATIENTS,)) if "patient" in cohort.table else cohort


def read_rankings(source: Source, options: RetrievalOptions) -> Rankings:
    run = read_trec(source, RUN)
    table = _read_table(source, ("case", "document"), "ranking table") if run is None else run
    table = one_system(table, "model", options.model)
    present = [column for column in ("rank", "score") if column in table.columns]
    if not present:
        raise InputError(f"{table.name} has neither a `rank` nor a `score` column. Add one.")
    order = options.order
    if order == "auto":
        order = "rank" if run is None and "rank" in present else "score"
    rows = _rows(table, options, order)
    if order == "rank":
        rows = rows.sort_values(["case", "rank"])
        _check_ranks(rows, table)
    else:
        rows = rows.sort_values(["case", "score", "document"], ascending=[True, False, False])
    documents = {str(case): own.tolist() for case, own in rows.groupby("case")["document"]}
    notes = _order_notes(rows, table, order) if options.order == "auto" and len(present) > 1 else []
    notes += _tie_notes(rows) if order == "score" else []
    return Rankings(table.name, documents, notes, model_of(table))


def _read_table(source: Source, required: tuple[str, ...], what: str) -> Table:
    """Read a table with our headings, or with BEIR's."""
    try:
        return read_table(source, required=required, what=what)
    except MissingColumnsError as error:
        with suppress(MissingColumnsError), named_columns({name: [_BEIR[name]] for name in required}):
            return read_table(source, required=required, what=what)
        raise error from None


def _rows(table: Table, options: RetrievalOptions, numeric: str) -> pd.DataFrame:
    """Return the case, document and `numeric` of each row, indexed by position in the table."""
    ids = {name: spell_ids(table.filled(name), options, source=table.name) for name in ("case", "document")}
    rows = pd.DataFrame(ids, dtype=object)
    if (repeated := rows.duplicated()).any():
        row = int(repeated.argmax())
        raise InputError(
            f"{table.where(row)}: the case {ids['case'][row]!r} has the document {ids['document'][row]!r} "
            "twice. Keep one row."
        )
    rows[numeric] = table.numbers(numeric)
    if (blank := rows[numeric].isna()).any():
        raise InputError(
            f"{table.where(int(blank.argmax()))}: `{numeric}` has no value. Fill it in or remove the row."
        )
    return rows


def _check_ranks(rows: pd.DataFrame, table: Table) -> None:
    """Refuse ranks with a gap or a tie. Closing a gap would move documents up, and raise the scores."""
    expected = rows.groupby("case").cumcount() + (0 if rows["rank"].min() == 0 else 1)
    if (wrong := rows["rank"] != expected).any():
        row = rows.index.tolist()[int(wrong.argmax())]
        raise InputError(
            f"{table.where(row)}: found rank {rows['rank'][row]:g} where the case {rows['case'][row]!r} "
            f"needs rank {expected[row]}. Number each case's documents with no gap or tie, or pass "
            "order=score."
        )


def _order_notes(rows: pd.DataFrame, table: Table, order: str) -> list[str]:
    other, sign = ("score", 1) if order == "rank" else ("rank", -1)
    values = pd.Series(table.numbers(other)[rows.index.to_numpy()], rows.index)
    against = sign * values.groupby(rows["case"]).diff() > 0
    if not (cases := sorted(set(rows["case"][against]))):
        return []
    return [
        f"Ordered by {order}, but the {other}s give another order for {counted(len(cases), 'case')}: "
        f"{listing(cases, limit=3)}. Pass order={other} to follow them."
    ]


def _tie_notes(rows: pd.DataFrame) -> list[str]:
    near_top = np.asarray(rows.groupby("case").cumcount() <= CUTOFF)
    if not (cases := set(rows["case"][near_top & rows.duplicated(["case", "score"])])):
        return []
    return [
        f"Scores tie in the first {CUTOFF} of {counted(len(cases), 'case')}. As in trec_eval, the document "
        "whose id sorts last comes first."
    ]
