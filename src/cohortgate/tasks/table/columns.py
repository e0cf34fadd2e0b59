"""Tell a score table's metrics from the columns that describe its cases."""

import re
from collections.abc import Collection

import numpy as np

from cohortgate.core.cohort import NOT_AXES
from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.ids import is_like_patient, spell_patients
from cohortgate.core.ordering import natural
from cohortgate.formats.tables import Table
from cohortgate.formats.tables.numbers import MISSING
from cohortgate.tasks.table.options import TableOptions

_NEVER_METRICS = ("case", "model", *NOT_AXES)
# Generous, so that a metric written as `85%`, `3 mm` or `inf` is refused and not taken for a remark.
_LIKE_NUMBER = re.compile(r"[-+\u2212(<>~=\s]*([.,]?\d|#|\u221e|(inf|infinity|true|false)$)", re.IGNORECASE)


def choose_metrics(
    scores: Table, known: Table, axes: Collection[str], options: TableOptions
) -> tuple[list[str], list[str]]:
    """Return the metrics, and notes on the other columns. `known` has each score's cohort row."""
    free = [column for column in scores.columns if column not in _NEVER_METRICS]
    if options.metrics:
        for name in options.metrics:
            if name not in free:
                raise InputError(
                    f"metrics names {name!r}, which is no score column of {scores.name}. "
                    f"{suggestion(name, free)}"
                )
        return options.metrics, []

    repeated = sorted(column for column in free if column in known.columns or column in axes)
    conflicts = [_conflict(scores, known, column) for column in repeated if column in known.columns]
    texts = sorted(column for column in free if column not in repeated and _is_text(scores, column))
    patients = sorted(filter(is_like_patient, set(free) - {*repeated}))
    remarks = {
        "repeat the cohort table's": repeated,
        "hold text": sorted(set(texts) - {*patients}),
        "look like patients, whom only the cohort table's `patient` column can name": patients,
    }
    notes = [
        f"These columns {reason}, and are not scored: {listing(columns)}."
        for reason, columns in remarks.items()
        if columns
    ]
    notes += filter(None, conflicts)
    metrics = sorted(set(free) - {*repeated, *texts, *patients}, key=natural)
    if not metrics:
        remedy = "Add a column of numbers for each metric, or name the columns to score with metrics=[...]."
        raise InputError(" ".join([f"{scores.name} has no scores.", *notes, remedy]))
    return metrics, notes


def check_patients(scores: Table, patients: list[str], options: TableOptions) -> None:
    """Refuse scores that group the cases otherwise than the cohort does: the intervals would be wrong."""
    if "patient" not in scores.columns:
        return
    first: dict[str, str] = {}
    for row, own in enumerate(spell_patients(scores.text("patient"), options)):
        if own and first.setdefault(own, patients[row]) != patients[row]:
            raise InputError(
                f"{scores.where(row)}: the patient {own!r} has several cases, which the cohort table gives "
                f"to different patients, {first[own]!r} and {patients[row]!r}. Add a `patient` column to "
                "the cohort table, or correct it."
            )


def _is_text(scores: Table, column: str) -> bool:
    cells = scores.text(column)
    return not any(map(_LIKE_NUMBER.match, cells)) and any(cell.lower() not in MISSING for cell in cells)


def _conflict(scores: Table, known: Table, column: str) -> str | None:
    """Return a note if a column differs from the cohort table's, or refuse it if it may be a metric."""
    own, theirs = scores.text(column), known.text(column)
    try:
        differs = ~np.isclose(scores.numbers(column), known.numbers(column), 1e-6, 0, equal_nan=True)
    except InputError:
        differs = own != theirs
    if not differs.any():
        return None
    row = int(np.argmax(differs))
    if any(map(_LIKE_NUMBER.match, own)):
        raise InputError(
            f"{scores.where(row)}: {column!r} is {own[row]!r}, but {known.where(row)} has {theirs[row]!r} "
            "for that case. Correct one, rename the column if it is a metric, or choose with metrics=[...]."
        )
    return (
        f"The scores give another {column} than the cohort table, which is the one used, for "
        f"{counted(int(differs.sum()), 'case')}: {listing(known.text('case')[differs])}."
    )
