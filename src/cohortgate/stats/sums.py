"""Per-patient sums of numerators and denominators."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.crossing import levels_in
from cohortgate.core.metric import Metric
from cohortgate.core.observations import SUBGROUP_ONLY, WHOLE, Part, coded

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
_NUMBERS = ("numerator", "denominator")


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, with NaN where there is no denominator."""
    quotient = np.empty(np.shape(numerator))
    with np.errstate(divide="ignore", invalid="ignore"):
        np.divide(numerator, denominator, out=quotient)
    np.copyto(quotient, np.nan, where=np.logical_not(denominator > 0))
    return quotient


def defined_mean(values: Floats, axis: int = -1) -> Floats:
    """Return the mean of the values that are not NaN, and NaN where there are none."""
    defined = ~np.isnan(values)
    if values.size and defined.all():
        return np.asarray(values.sum(axis) / values.shape[axis])
    return ratio(np.where(defined, values, 0).sum(axis), defined.sum(axis).astype(np.float64))


@dataclass(frozen=True, eq=False)
class Sums:
    """One row for each patient (or case), and one column for each metric that has rows."""

    numerator: Floats
    denominator: Floats

    def rows(self, rows: Mask) -> "Sums":
        return Sums(self.numerator[rows], self.denominator[rows])


def compact(values: Floats) -> NDArray[Any]:
    """Return small counts as bytes, and any other values as they are."""
    with np.errstate(invalid="ignore"):
        counts = values.astype(np.uint8)
    return counts if (counts == values).all() else values


def _rows_by_column(column_of_row: NDArray[np.integer], columns: int) -> list[NDArray[np.integer]]:
    """Return the rows of each column's metric."""
    order = np.argsort(column_of_row, kind="stable")
    starts = column_of_row.searchsorted(np.arange(1, columns, dtype=column_of_row.dtype), sorter=order)
    return np.split(order.astype(np.min_scalar_type(len(order))), starts) if columns else []


class Tally:
    """One system's observations, coded so that they can be summed quickly in any slice."""

    def __init__(
        self, observations: pd.DataFrame, declarations: Mapping[str, Metric], by: str = "patient"
    ) -> None:
        self._observations = observations
        self._axes: dict[str, pd.Categorical[str]] = {}
        self._declarations = {name: metric for name, metric in declarations.items() if not metric.ranking}
        self._column = {name: i for i, name in enumerate(n for n, m in declarations.items() if m.has_rows)}
        metrics = coded(observations["metric"])
        columns = [self._column[name] for name in metrics.categories]
        column_of_row = np.array(columns, np.min_scalar_type(len(self._column)))[metrics.codes]
        self._rows = _rows_by_column(column_of_row, len(self._column))
        self._gathered: dict[tuple[str, int], NDArray[Any]] = {}
        self._codes: dict[tuple[str, int], NDArray[np.integer]] = {}
        self._chosen: dict[Part, Mask] = {}
        self._used: dict[str, Mask] = {}
        self._own(by)

    def by(self, owner: str) -> "Tally":
        """Return the tally by `case` or by `patient`. The two share all their other work."""
        other = copy.copy(self)
        other._own(owner)
        return other

    def _own(self, by: str) -> None:
        owners = coded(self._observations[by])
        self._by, self._owner = by, owners.codes
        self._members: dict[Part, Indices] = {}
        self._runs: dict[str | None, tuple[NDArray[np.integer], NDArray[Any]]] = {}
        self.owners: pd.Index[str] = owners.categories
        """The ids of all patients (or cases), sorted."""

    def columns(self, metric: str) -> list[int]:
        """Return the columns of `sums` that a metric is made of."""
        if metric in self._column:
            return [self._column[metric]]
        return [column for name in self._declarations[metric].reads(metric) for column in self.columns(name)]

    def members(self, part: Part = WHOLE) -> Indices:
        """Return the positions among `owners` of those who have a row in a slice."""
        if part not in self._members:
            owners, codes = self._runs_on(part.axis)
            found = np.zeros(len(self.owners), np.bool_)
            found[owners[~codes if part.axis is None else self._selected(part).take(codes)]] = True
            self._members[part] = np.flatnonzero(found)
        return self._members[part]

    def metrics(self, part: Part) -> list[str]:
        """Return the metrics that a slice's axis applies to."""
        if part.axis is None:
            return list(self._declarations)
        if part.axis not in self._used:
            on_axis = self._levels(part.axis).codes >= 0
            # The first row mostly settles it.
            found = [on_axis[rows[:1]].any() or on_axis[rows].any() for rows in self._rows]
            self._used[part.axis] = np.array(found, np.bool_)
        return [name for name in self._declarations if self._used[part.axis][self.columns(name)].any()]

    def sums(self, part: Part, members: Indices, columns: Sequence[int] | None = None) -> Sums:
        """Return a slice's sums, with a row for each of `members`, who must include the slice's own."""
        columns = range(len(self._column)) if columns is None else columns
        position = np.zeros(len(self.owners), np.intp)
        position[members] = np.arange(len(members))
        # Each metric lies in one piece, as it is read alone.
        above, below = np.empty((2, len(columns), len(members)))
        for index, column in enumerate(columns):
            inside = self._inside(part, column)
            owners, *numbers = (self._gather(name, column)[inside] for name in (self._by, *_NUMBERS))
            places = position.take(owners)
            above[index], below[index] = (np.bincount(places, own, len(members)) for own in numbers)
        return Sums(above.T, below.T)

    def items(self, part: Part, metrics: Sequence[str]) -> tuple[Floats, Indices]:
        """Return a row of these metrics' values for each case, or item of one, and its place in `owners`."""
        table, found = (
            self._observations,
            [self._rows[own][self._inside(part, own)] for own in map(self._column.__getitem__, metrics)],
        )
        rows, column = np.concatenate(found), np.repeat(range(len(found)), list(map(len, found)))
        cases, items = (coded(table[name]).codes[rows].astype(np.intp) for name in ("case", "item"))
        _, first, place = np.unique(cases * len(table) + items, return_index=True, return_inverse=True)
        values = np.full((len(first), len(found)), np.nan)
        values[place, column] = ratio(
            *(table[name].to_numpy()[rows] for name in ("numerator", "denominator"))
        )
        return values, self._owner[rows[first]].astype(np.intp)

    def _gather(self, name: str, column: int) -> NDArray[Any]:
        """Return a metric's owners, numerators or denominators. In the table they lie far apart."""
        if (name, column) not in self._gathered:
            rows = self._rows[column]
            self._gathered[name, column] = (
                self._owner.take(rows)
                if name == self._by
                else compact(self._observations[name].to_numpy()[rows])
            )
        return self._gathered[name, column]

    def _runs_on(self, axis: str | None) -> tuple[NDArray[np.integer], NDArray[Any]]:
        """Return the owner and level of each run of rows that share both. A case's rows are mostly one run.

        With no axis, the level is whether the rows count only in subgroups.
        """
        if axis not in self._runs:
            codes = self._subgroup_only if axis is None else self._levels(axis).codes
            starts = np.ones(len(codes), np.bool_)
            starts[1:] = (self._owner[1:] != self._owner[:-1]) | (codes[1:] != codes[:-1])
            self._runs[axis] = self._owner[starts], codes[starts]
        return self._runs[axis]

    @property
    def _subgroup_only(self) -> Mask:
        if SUBGROUP_ONLY not in self._observations:
            return np.zeros(len(self._owner), np.bool_)
        return self._observations[SUBGROUP_ONLY].to_numpy(np.bool_)

    def _inside(self, part: Part, column: int) -> Indices | slice:
        """Select those of a metric's rows that are in a slice."""
        rows = self._rows[column]
        if part.axis is None:
            return (
                np.flatnonzero(~self._subgroup_only[rows])
                if SUBGROUP_ONLY in self._observations
                else slice(None)
            )
        if (part.axis, column) not in self._codes:
            self._codes[part.axis, column] = self._levels(part.axis).codes.take(rows)
        return np.flatnonzero(self._selected(part).take(self._codes[part.axis, column]))

    def _selected(self, part: Part) -> Mask:
        """Mark the levels of its axis that a slice has. The last is that of the rows with none."""
        if part not in self._chosen:
            levels = self._levels(str(part.axis))
            each = pd.Categorical.from_codes([*range(len(levels.categories)), -1], dtype=levels.dtype)
            self._chosen[part] = part.selects(each)
        return self._chosen[part]

    def _levels(self, axis: str) -> "pd.Categorical[str]":
        if axis not in self._axes:
            self._axes[axis] = levels_in(self._observations, axis)
        return self._axes[axis]
