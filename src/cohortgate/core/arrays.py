"""Inputs that are held in memory, and the one rule for which of their rows belong to one case.

What has an index pairs by it, and what has none pairs by position. Where both could be meant and would give
different pairs, the inputs are refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from cohortgate.core.errors import InputError, counted, listing

Data: TypeAlias = PathLike[str] | str | pd.DataFrame | ArrayLike | Mapping[Any, Any]
Index: TypeAlias = "pd.Index[Any]"


@dataclass(frozen=True, eq=False)
class Inputs:
    """The arguments of `score`, before or after a task has turned their arrays into sources.

    They are the `reference`, `prediction`, `cohort`, `options` and `notes`.
    """

    reference: Any
    prediction: Any
    cohort: Any
    options: Mapping[str, Any]
    notes: tuple[str, ...] = ()


class Rows(NamedTuple):
    """A table with no column of cases."""

    frame: pd.DataFrame
    is_indexed: bool

    @property
    def is_counted(self) -> bool:
        """Whether the rows are only numbered from 0, as pandas does when it is given no index."""
        return self.frame.index.equals(pd.RangeIndex(len(self.frame)))

    @property
    def names(self) -> list[Any] | None:
        """The columns' names, if they were given any."""
        columns = self.frame.columns
        return None if isinstance(columns, pd.RangeIndex) and columns.step == 1 else list(columns)

    def table(self) -> pd.DataFrame:
        table = self.frame.reset_index(drop=True)
        table.insert(0, "case", self.frame.index.to_numpy(), allow_duplicates=True)
        return table


def is_held(source: object) -> bool:
    """Return whether something is neither a path nor a DataFrame, which all tasks take."""
    return not isinstance(source, str | PathLike | pd.DataFrame | None)


def as_array(values: object, what: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(
            f"The {what} has masked values. Replace them with what they stand for, as in array.filled(0)."
        )
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        remedy = "Pass .detach().cpu().float()." if hasattr(values, "detach") else "Give it one shape."
        raise InputError(f"The {what} cannot be read as an array ({error}). {remedy}") from None


def rows_of(source: Any, what: str) -> Rows:
    """Read a Series, a DataFrame, an array, a dict of columns, or a dict of one value for each case."""
    if isinstance(source, pd.DataFrame):
        return Rows(source, is_indexed=True)
    if isinstance(source, pd.Series):
        names = [source.name] if isinstance(source.name, str) else pd.RangeIndex(1)
        return Rows(source.to_frame().set_axis(names, axis="columns"), is_indexed=True)
    if isinstance(source, Mapping):
        is_by_case = all(own is None or np.isscalar(own) for own in source.values())
        return rows_of(pd.Series(source), what) if is_by_case else _of_columns(source, what)
    if hasattr(source, "columns"):  # Another library's frame, whose names an array would lose.
        return _of_columns(
            {name: source[name] for name in getattr(source, "column_names", source.columns)}, what
        )
    values = as_array(source, what)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"The {what} is a {type(source).__name__} of shape {values.shape}. Give one value for each case, "
            "or a matrix with a row for each case."
        )
    return Rows(pd.DataFrame(values), is_indexed=False)


def _of_columns(columns: Mapping[Any, Any], what: str) -> Rows:
    arrays = {name: as_array(own, f"{what}'s {name!r}") for name, own in columns.items()}
    if len({own.shape for own in arrays.values()}) > 1 or any(own.ndim != 1 for own in arrays.values()):
        shapes = listing(f"{name!r} {own.shape}" for name, own in arrays.items())
        raise InputError(f"The {what}'s columns have the shapes {shapes}. Give each one value for each case.")
    indexes = [own.index for own in columns.values() if isinstance(own, pd.Series)]
    if not all(own.equals(indexes[0]) for own in indexes):
        raise InputError(f"The {what}'s Series differ in their index. Join them in one DataFrame first.")
    return Rows(pd.DataFrame(arrays, index=indexes[0] if indexes else None), is_indexed=bool(indexes))


def names_cases(frame: pd.DataFrame, options: Mapping[str, Any]) -> bool:
    """Return whether a table has a column of cases, under that name or the one that `columns=` gives."""
    named = options.get("columns")
    headings = ["case", *(np.ravel(named.get("case", [])) if isinstance(named, Mapping) else ())]
    found = {str(name).strip().casefold() for name in frame.columns}
    return any(str(name).strip().casefold() in found for name in headings)


def rows_or_source(source: Any, what: str, options: Mapping[str, Any]) -> Any:
    """Return something as `Rows`, unless it is absent, a path or a table that names its cases."""
    if isinstance(source, str | PathLike | None):
        return source
    rows = rows_of(source, what)
    return rows.frame if names_cases(rows.frame, options) else rows


def paired(given: Inputs) -> Inputs:
    """Index each side that is `Rows` by its cases, and turn the cohort into a source."""
    cohort = rows_or_source(given.cohort, "cohort", given.options)
    if isinstance(cohort, Rows) and cohort.names is None:
        raise InputError(
            "The cohort's columns have no names. Give a DataFrame, or a dict such as {'patient': ids}."
        )
    sides = {"reference": given.reference, "prediction": given.prediction, "cohort": cohort}
    held = {what: own for what, own in sides.items() if isinstance(own, Rows)}
    named = [what for what, own in sides.items() if own is not None and what not in held]
    for what, rows in held.items():
        _check_index(what, rows, named)
    indexed = {what: own for what, own in held.items() if own.is_indexed}
    notes = _index_notes(indexed)
    for what in [what for what in held if what not in indexed]:
        cases, note = _by_position(what, held, indexed)
        sides[what] = Rows(held[what].frame.set_axis(cases), is_indexed=True)
        notes += note
    reference, prediction, cohort = sides.values()
    if isinstance(cohort, Rows):
        covers = isinstance(reference, Rows) and reference.frame.index.isin(cohort.frame.index).all()
        if covers and given.options.get("split") is None:
            # One table may describe a whole study, of which these cases are the test set.
            cohort = cohort._replace(frame=cohort.frame.loc[reference.frame.index])
        cohort = cohort.table()
    return replace(
        given, reference=reference, prediction=prediction, cohort=cohort, notes=(*given.notes, *notes)
    )


def _check_index(what: str, rows: Rows, named: list[str]) -> None:
    index = rows.frame.index
    if named and (not rows.is_indexed or isinstance(index, pd.RangeIndex)):
        raise InputError(
            f"The {named[0]} names its cases and the {what} does not, so they cannot be paired. Give the "
            f"{what} the cases' ids as its index or keys, or give all of them in one order with no `case`."
        )
    if index.nlevels > 1 or index.has_duplicates:
        found = (
            "several levels"
            if index.nlevels > 1
            else f"repeats ({listing(index[index.duplicated()].unique())})"
        )
        raise InputError(
            f"The {what}'s index has {found}, so it cannot name the cases. Give each case one id, or use "
            ".reset_index(drop=True) on every input to pair by position. Patients go in cohort=."
        )


def _index_notes(indexed: Mapping[str, Rows]) -> list[str]:
    """Refuse an index that was probably never set, where pairing by it would shuffle the cases."""
    notes = []
    leader = next(iter(indexed), "")
    for what, rows in indexed.items():
        lead = indexed[leader]
        if rows.is_counted and _is_shuffled(lead):
            if len(rows.frame) == len(lead.frame):
                raise InputError(
                    f"The {what} is numbered from 0, and the {leader} has those numbers in another "
                    f"order, so position and index give different pairs. To pair by position, give it "
                    f"the {leader}'s index. To pair by index, use .sort_index() on the {leader}."
                )
        elif lead.is_counted and _is_shuffled(rows):
            notes.append(f"The {what} is in another order than the {leader}, and is paired with it by index.")
    return notes


def _is_shuffled(rows: Rows) -> bool:
    return not rows.is_counted and set(rows.frame.index) == set(range(len(rows.frame)))


def _by_position(what: str, held: Mapping[str, Rows], indexed: Mapping[str, Rows]) -> tuple[Index, list[str]]:
    """Return the cases of rows that have no index, and a note if they take another input's."""
    count = len(held[what].frame)
    for other, rows in held.items():
        may_be_longer = other == "cohort" and rows.is_indexed and len(indexed) > 1
        if len(rows.frame) != count and not may_be_longer:
            raise InputError(
                f"The {what} has {counted(count, 'case')} and the {other} {len(rows.frame):,}, so they "
                "cannot be paired by position. Give each the same cases in the same order."
            )
    alike = {other: rows for other, rows in indexed.items() if len(rows.frame) == count}
    if not alike:
        return pd.RangeIndex(count), []
    leader, lead = next(iter(alike.items()))
    if not all(rows.frame.index.equals(lead.frame.index) for rows in alike.values()):
        raise InputError(
            f"The {what} has no index, and the {' and the '.join(alike)} differ in theirs, so its order "
            "is in doubt. Give it an index too, or put all in one order under one index."
        )
    if leader == "prediction" and _is_shuffled(lead):
        raise InputError(
            f"The {what} has no index, and the prediction's is shuffled, so position and index give "
            "different pairs. Pass it with .to_numpy() to pair by position, or else with .sort_index()."
        )
    note = f"The {what} has no index, so it is paired with the {leader} by position."
    return lead.frame.index, [] if lead.is_counted else [note]
