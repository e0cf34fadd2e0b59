"""What all label tables share: which column is the case, how a status is spelled, and what describes a case.

A wide table has a column for each finding. A long one has a pair of columns, for the name and its value.
"""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from functools import cache

import pandas as pd

from cohortgate.core.cohort import NOT_AXES, UNKNOWN, Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import is_like_id, is_like_patient, spell_patients
from cohortgate.core.options import Options
from cohortgate.formats.tables import MissingColumnsError, Table, TableSource, column_key, read_table
from cohortgate.formats.tables.numbers import MISSING
from cohortgate.formats.tables.patients import with_patients

_COHORT_COLUMNS = (*NOT_AXES, "subgroup")
_NUMBER = re.compile(r"[-+]?([0-9]{1,20}([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]{1,2})?")
_CELL_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!|spill!)")
# `none` is a status that radiologists use, as in "effusion: none".
_SPELLINGS = dict.fromkeys(set(MISSING) - {"none"}, "") | {"true": "1", "false": "0"}


def read_label_table(source: TableSource, what: str) -> Table:
    try:
        return read_table(source, required=["case"], what=what)
    except MissingColumnsError:
        return read_table(source, what=what)


def label_columns(table: Table, pair: Collection[str] = ()) -> tuple[str, list[str]]:
    """Return the case's column, and those that may hold labels. `pair` names the two of a long table."""
    columns = [column for column in table.columns if column != "model"]
    key = "case" if "case" in columns or not columns else columns[0]
    if table.may_have_ids_as_row_names and columns and (key in pair or _holds_labels(table, key)):
        raise table.lacking(["case"])
    others = [column for column in columns if column not in (key, *_COHORT_COLUMNS)]
    rivals = [c for c in others if (c not in pair if pair else is_like_id(c))]
    if is_like_patient(key) and rivals:
        raise InputError(
            f"{table.name}: the first column, {key!r}, looks like the patient, so the id of the image or "
            f"study may be in {listing(map(repr, rivals))}. Name the case's column `case`, and the "
            "patient's `patient`.",
            mend={"columns": {"case": table.heading(rivals[0]), "patient": table.heading(key)}},
        )
    return key, [column for column in others if not is_like_patient(column)]


def _holds_labels(table: Table, column: str) -> bool:
    """Return whether a column has only labels and probabilities, and so cannot be the cases' ids."""
    statuses = filter(None, map(spell_status, set(table.text(column))))
    return all(_NUMBER.fullmatch(status) and abs(float(status)) <= 1 for status in statuses)


def described_cases(table: Table, cases: list[str], options: Options, listed: Cohort | None) -> Cohort:
    """Return the cohort in the `patient`, `split` and `subgroup` columns. `cases` has each row's case."""
    known = listed is not None and "patient" in listed.table
    # With no `case`, the first column is that, whatever it is called.
    beside = table if "case" in table.columns else table.without(table.columns[:1])
    table, patients = with_patients(beside, cases, known=known)
    columns = {
        name: _value_per_case(table, name, cases, options)
        for name in _COHORT_COLUMNS
        if name in table.columns
    }
    index = pd.Index(list(dict.fromkeys(cases)), dtype=object)
    described = pd.DataFrame(columns, index=index, dtype=object)
    return Cohort(described, table.name, patients.notes, corrections=patients.corrections)


def spell_status(text: str) -> str:
    """Return one spelling for a status saved in several ways, such as `1`, `1.0`, `1,0` and `True`."""
    status = column_key(unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    if _NUMBER.fullmatch(status):
        number = Decimal(status.replace(",", "."))
        return f"{number.normalize():f}" if number else "0"
    return _SPELLINGS.get(status, status)


def read_statuses(table: Table, column: str) -> list[str]:
    statuses = list(map(cache(spell_status), table.text(column)))
    if errors := list(filter(_CELL_ERROR.fullmatch, set(statuses))):
        row = min(map(statuses.index, errors))
        raise InputError(
            f"{table.where(row)}: {column!r} holds the spreadsheet error {statuses[row].upper()}. "
            "Correct the formula."
        )
    return statuses


def _value_per_case(table: Table, column: str, cases: list[str], options: Options) -> list[str]:
    """Return each case's one value of a column, in the order in which the cases first appear."""
    texts = table.filled(column) if column in NOT_AXES else table.text(column)
    values = spell_patients(texts, options) if column == "patient" else [text or UNKNOWN for text in texts]
    first: dict[str, str] = {}
    for row, (case, value) in enumerate(zip(cases, values, strict=True)):
        if first.setdefault(case, value) != value:
            raise InputError(
                f"{table.where(row)}: case {case!r} has the {column} {value!r}, but {first[case]!r} further "
                "up. Correct one."
            )
    return list(first.values())
