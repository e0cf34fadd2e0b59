"""The two tables that every task's findings become.

`cases` has one row for each case: `case`, `patient`, `status`, `reference_hash`, `prediction_hash` and
the subgroups. `observations` has one row for each case (or item of a case) and metric: `case`, `item`,
`metric`, `numerator`, `denominator`, `patient` and the subgroups. A subgroup column is named
`subgroup.<axis>`, and is null on the rows to which that axis does not apply. The constants below
describe three optional columns.
"""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.ordering import natural
from cohortgate.core.task import Measurement

SUBGROUP_ONLY = "aside"
"""In `observations`: true for a row that counts only in the task's own subgroups, and not in the whole
cohort or the cohort table's subgroups. The scores of a rotated copy of an image are such rows."""
UNLISTED = "unlisted"
"""In `cases`: `yes` for a case that the prediction file never mentions. See `Measurement.unlisted`."""
LOST_SHARE = "lost_share"
"""In `cases`: the share of a case's items, such as trials, that an infrastructure failure left unscored."""
_SUBGROUP = "subgroup."
_NUMBERS = ["numerator", "denominator"]


class Slice(NamedTuple):
    """One subgroup, or the whole cohort."""

    axis: str | None = None
    level: str | None = None

    def __str__(self) -> str:
        return "whole cohort" if self.axis is None else f"{self.axis} = {self.level}"

    def selects(self, levels: "pd.Categorical[str]") -> NDArray[np.bool_]:
        return np.asarray(levels == self.level)


@dataclass(frozen=True)
class Rest:
    """All the other levels of a subgroup's axis."""

    axis: str
    level: str

    def selects(self, levels: "pd.Categorical[str]") -> NDArray[np.bool_]:
        return np.asarray((levels != self.level) & (levels.codes >= 0))


Part = Slice | Rest
WHOLE = Slice()


def subgroup_column(axis: str) -> str:
    return _SUBGROUP + axis


def axes_of(table: pd.DataFrame) -> list[str]:
    return [column.removeprefix(_SUBGROUP) for column in table.columns if column.startswith(_SUBGROUP)]


def coded(column: "pd.Series[str]") -> "pd.Categorical[str]":
    """Return a column as a categorical, for reading. `pd.Categorical` and `.cat.codes` would copy one."""
    return own if isinstance(own := column.array, pd.Categorical) else pd.Categorical(column)


def positions(column: "pd.Series[str]", names: "pd.Index[str]") -> NDArray[np.int32]:
    """Return each value's position among `names`, or -1. Each distinct value is looked up once."""
    values = coded(column)
    if values.categories.equals(names):
        return np.asarray(values.codes, np.int32)
    return np.asarray(np.append(names.get_indexer(values.categories), -1).astype(np.int32)[values.codes])


def slices_of(observations: pd.DataFrame) -> list[Slice]:
    """Return every subgroup, in reading order."""
    return [
        Slice(axis, level)
        for axis in axes_of(observations)
        for level in sorted(observations[subgroup_column(axis)].cat.categories, key=natural)
    ]


def case_table(measurement: Measurement) -> pd.DataFrame:
    """Return the `cases` table, sorted by id."""
    cohort, predicted, unscored = measurement.cohort, measurement.prediction_hashes, set(measurement.unscored)
    cases = cohort.cases
    columns = {
        "case": cases,
        "patient": cohort.patients,
        "status": ["unscored" if c in unscored else "scored" if c in predicted else "missing" for c in cases],
        "reference_hash": [measurement.reference_hashes[case] for case in cases],
        "prediction_hash": [predicted.get(case, "") for case in cases],
    }
    if measurement.lost_shares:
        columns[LOST_SHARE] = [f"{measurement.lost_shares.get(case, 0):.12g}" for case in cases]
    if unlisted := set(measurement.unlisted):
        columns[UNLISTED] = ["yes" if case in unlisted else "no" for case in cases]
    columns |= {subgroup_column(axis): list(cohort.table[axis]) for axis in cohort.axes}
    return pd.DataFrame(columns, dtype="str")


def observation_table(rows: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """Return a task's rows with each case's patient and subgroups, sorted by case, item and metric."""
    if clashes := sorted(set(axes_of(rows)) & set(axes_of(cases))):
        raise InputError(
            f"The cohort table's columns {listing(clashes)} have the names of subgroup axes that this task "
            "makes itself. Rename them in the table."
        )
    position = positions(rows["case"], pd.Index(cases["case"]))
    if (position < 0).any() or not all(
        np.isfinite(rows[name].to_numpy(np.float64)).all() for name in _NUMBERS
    ):
        raise ValueError("A task must give finite numbers, for cases of the cohort only.")

    items = rows["item"] if "item" in rows else pd.Series("", index=rows.index)
    keys = {
        "case": pd.Categorical(cases["case"]).take(position),
        "item": _sorted_levels(items),
        "metric": _sorted_levels(rows["metric"]),
    }
    # The order comes first, so that no column is ever held twice.
    order = _order(list(keys.values()))
    position = position[order]
    only = (
        {SUBGROUP_ONLY: rows[SUBGROUP_ONLY].to_numpy(np.bool_, copy=True)[order]}
        if SUBGROUP_ONLY in rows
        else {}
    )
    described = np.where(only[SUBGROUP_ONLY], -1, position) if only else position
    subgroups = {
        column: pd.Categorical(cases[column]).take(described, allow_fill=True)
        for column in map(subgroup_column, axes_of(cases))
    }
    subgroups |= {
        column: _sorted_levels(rows[column])[order] for column in map(subgroup_column, axes_of(rows))
    }
    return pd.DataFrame(
        {name: own[order] for name, own in keys.items()}
        | {name: rows[name].to_numpy(np.float64)[order] + 0.0 for name in _NUMBERS}
        | {"patient": pd.Categorical(cases["patient"]).take(position)}
        | dict(sorted(subgroups.items()))
        | only,
        copy=False,
    )


def categorised(observations: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its text columns categorical: all the cases' levels, and the items' in use."""
    columns = {
        name: _with_levels(column, cases[name]) if name in cases else _in_use(_sorted_levels(column))
        for name in observations.select_dtypes(exclude=["number", "bool"]).columns
        for column in [observations[name]]
    }
    return observations.assign(
        **{name: pd.Series(own, observations.index, copy=False) for name, own in columns.items()}
    )


def table_digest(table: pd.DataFrame) -> str:
    """Return a hash of a table's values that survives any round trip through Parquet.

    Numbers count to single precision: enough to tell two tables apart, and blind to the last bits,
    which may differ between processors.
    """
    content = hashlib.sha256()
    for name in table.columns:
        column = table[name]
        if pd.api.types.is_float_dtype(column):
            levels, values = list[Any](), column.to_numpy("<f4")
        else:
            levels, values = _by_first_use(column)
        content.update(digest([name, levels]).encode())
        content.update(np.ascontiguousarray(values).data)
    return content.hexdigest()


def _by_first_use(column: "pd.Series[Any]") -> tuple[list[Any], NDArray[np.int32]]:
    """Return what `pd.factorize` does. A run of equal values, as a case gives, is looked up once."""
    lengths = None
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column):
        own = coded(column).codes
        if np.count_nonzero(changes := own[1:] != own[:-1]) < len(own) // 4:
            starts = np.append(0, np.flatnonzero(changes) + 1)
            column, lengths = column.take(starts), np.diff(starts, append=len(own))
    codes, uniques = pd.factorize(column)
    values = codes.astype("<i4")
    return uniques.tolist(), values if lengths is None else values.repeat(lengths)


def _order(keys: list["pd.Categorical[str]"]) -> NDArray[np.intp] | slice:
    """Return the stable order of the rows by these keys, with nulls last."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        combined *= len(key.categories) + 1
        combined += key.codes
        combined[key.codes < 0] += len(key.categories) + 1
    return slice(None) if (combined[1:] >= combined[:-1]).all() else np.argsort(combined, kind="stable")


def _with_levels(column: "pd.Series[str]", known: "pd.Series[str]") -> "pd.Categorical[str]":
    """Return a column with all the known values as its levels, sorted. One that has them is not copied."""
    levels = pd.Index(known.unique(), dtype="str").sort_values()
    if isinstance(own := column.array, pd.Categorical) and own.categories.identical(levels):
        return own
    return pd.Categorical(column, levels)


def _in_use(values: "pd.Categorical[str]") -> "pd.Categorical[str]":
    """Drop the unused levels. pandas sorts every row to find them."""
    used = np.zeros(len(values.categories) + 1, np.bool_)  # The last is for the nulls.
    used[values.codes] = True
    return values if used[:-1].all() else values.remove_unused_categories()


def _sorted_levels(column: "pd.Series[str]") -> "pd.Categorical[str]":
    values = coded(column)
    if values.categories.is_monotonic_increasing:
        return values
    return values.reorder_categories(values.categories.sort_values())
