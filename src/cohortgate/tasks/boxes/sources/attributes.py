"""The columns that describe objects, as flags and as subgroup axes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import is_like_patient
from cohortgate.core.observations import subgroup_column
from cohortgate.formats.tables import Table
from cohortgate.formats.tables.cohort_table import column_levels
from cohortgate.tasks.boxes.kernel import CROWD, DEPICTION, IGNORED, SCORED
from cohortgate.tasks.boxes.sources.records import texts

FLAGS = {
    "isdepiction": DEPICTION,
    "depiction": DEPICTION,
    "ignore": IGNORED,
    "crowd": CROWD,
    "iscrowd": CROWD,
}
"""The kind of object that each flag column marks. A later flag outranks an earlier one."""
_SPELLINGS = {"isoccluded": "isOccluded", "istruncated": "isTruncated"} | {
    taken: f"{taken}_attribute" for taken in ("size", "class", "luma", "transform", "all")
}
"""The axes that are not called as their columns are. The task and the rules use some names themselves."""
_YES, _NO = ("1", "1.0", "1,0", "true", "yes"), ("", "0", "0.0", "0,0", "-1", "false", "no")


def kinds_in(table: Table) -> NDArray[np.int64]:
    kinds = np.full(len(table), SCORED)
    for column, kind in FLAGS.items():
        if column in table.columns:
            cells = [cell.lower() for cell in table.text(column)]
            if wrong := [row for row, cell in enumerate(cells) if cell not in _YES and cell not in _NO]:
                raise InputError(
                    f"{table.where(wrong[0])}: `{table.heading(column)}` is {cells[wrong[0]]!r}. Write 1 or "
                    "0."
                )
            kinds[np.array([cell in _YES for cell in cells], np.bool_)] = kind
    return kinds


def subgroups_in(table: Table, columns: Iterable[str]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Return a subgroup column for each of `columns` with few enough values, and a note on the others."""
    subgroups, varied = {}, []
    for column in sorted(columns):
        cells = table.text(column)
        levels = column_levels(table, column, np.ones(len(table), np.bool_), force=False)
        if levels is None:
            varied += [] if is_like_patient(column) else [table.heading(column)]
        elif cells.any():
            if column == "yaw":
                levels[(cells == "") | (cells == "unclear")] = None
            subgroups[subgroup_column(_SPELLINGS.get(column, column))] = texts(levels)
    note = (
        f"These attributes have too many values to make subgroups of: {listing(varied)}. Group them in the "
        "file."
    )
    return subgroups, (note,) if varied else ()
