"""Each case's scores and faults, read from a bundle, to be shown on its trace."""

import math
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.figures import Casebook
from cohortgate.report.case_sheet import case_values
from cohortgate.results.result import RESULT_FILE, Result


class Grade(NamedTuple):
    scores: dict[str, float]
    faults: tuple[str, ...] | None = None
    """Empty if the case passed, and None if it was not judged."""


def read_grades(bundle: Path) -> dict[str, Grade]:
    """Return each case's grade. The task's casebook says which cases failed, as it does in the report."""
    if not (bundle / RESULT_FILE).is_file():
        return {}
    result = Result.load(bundle)
    cases, values = result.case_table, case_values(result, result.declarations)
    books = [figure for figure in result.figures if isinstance(figure, Casebook)]
    known = set(cases["case"])
    faults = {_case_of(entry.heading, known): entry.faults for book in books for entry in book.entries}
    return {
        case: Grade(
            {name: float(own[row]) for name, own in values.items() if math.isfinite(own[row])},
            faults.get(case, () if books and status == "scored" else None),
        )
        for row, (case, status) in enumerate(zip(cases["case"], cases["status"], strict=True))
    }


def _case_of(heading: str, cases: set[str]) -> str:
    """Return the case in a heading such as `q-1 (lookup, easy)`. An id may hold brackets too."""
    while heading and heading not in cases:
        heading = heading.rpartition(" (")[0]
    return heading
