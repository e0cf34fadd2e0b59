"""Read a cohort table: `case`, optionally `patient` and `split`, and a column for each subgroup axis."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import NOT_AXES, UNKNOWN, Cohort
from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.ids import look_alikes, spell_patients, unique_ids
from cohortgate.core.options import Options
from cohortgate.formats.tables import Table, TableSource, column_key, read_table
from cohortgate.formats.tables.headings import named_columns
from cohortgate.formats.tables.patients import with_patients

# Past these counts of distinct values, a column is a measurement or a remark rather than a grouping.
_MOST_NUMBERS, _MOST_NAMES = 12, 50


def read_cohort(source: TableSource, options: Options) -> Cohort:
    with named_columns(options.headings):
        return cohort_in(read_table(source, required=["case"], what="cohort table"), options)


def cohort_in(table: Table, options: Options, *, skip: Collection[str] = ()) -> Cohort:
    """Return the cohort that a table describes, less the axes in `skip`."""
    table, patients = with_patients(table, table.filled("case"), known="patient" in skip)
    bins = {column_key(axis): edges for axis, edges in (options.bins or {}).items()}
    axes = sorted(column for column in table.columns if column not in ("case", *NOT_AXES, *skip))
    for axis in bins:
        if axis not in axes:
            raise InputError(
                f"bins names {axis!r}, which is not a subgroup column of {table.name}. "
                f"{suggestion(axis, axes)}"
            )

    if "all" in axes:
        raise InputError(
            f"{table.name}: a column is called `all`, a word that rules use for every subgroup (`by: all`). "
            "Rename that column."
        )

    columns = {column: table.filled(column) for column in NOT_AXES if column in table.columns}
    notes = list(patients.notes)
    if "patient" in columns:
        columns["patient"] = np.array(spell_patients(columns["patient"], options), dtype=object)
        notes += _patient_notes(columns["patient"])
    # The rows of other splits have no say in how this one is sliced.
    selected = np.ones(len(table), np.bool_)
    if "split" in columns and options.split is not None:
        selected = columns["split"] == options.split
    for axis in axes:
        edges = bins.get(axis)
        levels = (
            _binned(table, axis, edges)
            if isinstance(edges, list)
            else column_levels(table, axis, selected, force=bool(edges))
        )
        if levels is None:
            notes.append(
                f"The column {axis!r} has too many values to make subgroups of. To group numbers, give the "
                f"cut points, as in 'bins={{{axis}:[40,60]}}'. Or pass bins={{{axis}:each}} to keep every "
                "value."
            )
        else:
            columns[axis] = levels
            notes += _spelling_notes(axis, levels[selected])
    cases = unique_ids(table.filled("case"), options, source=table.name)
    described = pd.DataFrame(columns, index=pd.Index(cases, dtype=object), dtype=object)
    guess = patients.notes[0] if patients.corrections else None
    return Cohort(described, table.name, tuple(notes), corrections=patients.corrections, patient_guess=guess)


def column_levels(
    table: Table, axis: str, selected: NDArray[np.bool_], *, force: bool
) -> NDArray[np.object_] | None:
    """Return a column's values as subgroup levels, or None when the `selected` rows have too many."""
    texts = table.text(axis)
    try:
        numbers = table.numbers(axis)
    except InputError:
        numbers = None
    if numbers is not None and not np.isnan(numbers).all():
        texts[np.isnan(numbers)] = ""  # Among numbers `NA` is a blank, as in bins. Among names it may be one.
    distinct = set(texts[selected]) - {""}
    rows = int(selected.sum())
    most = _MOST_NUMBERS if numbers is not None else min(_MOST_NAMES, max(_MOST_NUMBERS, rows // 2))
    if len(distinct) > most and not force:
        return None

    spelling = {text: text for text in distinct}
    if numbers is not None:
        # `1,50` and `1.5` are one level saved in two ways, unless this very column tells such values apart.
        values = zip(texts[selected], numbers[selected], strict=True)
        plain = spelling | {
            t: _number_text(n) for t, n in values if ("." in t or "," in t) and not np.isnan(n)
        }
        if len(set(plain.values())) == len(plain):
            spelling = plain
    return np.array([spelling.get(text, UNKNOWN) for text in texts], dtype=object)


def _binned(table: Table, axis: str, edges: list[float]) -> NDArray[np.object_]:
    """Return the name of each row's bin, which includes its lower edge."""
    names = [_number_text(edge) for edge in edges]
    levels = [f"<{names[0]}", *(f"{low}-{high}" for low, high in pairwise(names)), f">={names[-1]}", UNKNOWN]
    numbers = table.numbers(axis)
    return np.array(levels, dtype=object)[np.where(np.isnan(numbers), -1, np.digitize(numbers, edges))]


def _number_text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _patient_notes(patients: NDArray[np.object_]) -> list[str]:
    if not (groups := look_alikes(patients)):
        return []
    return [
        "These ids differ only in zero padding or letter case, and count as separate patients: "
        f"{listing(' and '.join(map(repr, group)) for group in groups)}."
    ]


def _spelling_notes(axis: str, levels: NDArray[np.object_]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for level in sorted(set(levels)):
        alike.setdefault(level.casefold(), []).append(repr(level))
    return [
        f"The levels {listing(names)} of {axis!r} differ only in letter case, and are separate subgroups."
        for names in alike.values()
        if len(names) > 1
    ]
