"""Per-patient sums of numerators and denominators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.crossing import levels_in
from cohortgate.core.metric import Metric
from cohortgate.core.observations import SUBGROUP_ONLY, WHOLE, Part

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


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
    return ratio(np.where(defined, values, 0).sum(axis), defined.sum(axis).astype(np.float64))


@dataclass(frozen=True, eq=False)
class Sums:
    """One row for each patient (or case), and one column for each metric that has rows."""

    numerator: Floats
    denominator: Floats

    def rows(self, rows: Mask) -> "Sums":
        return Sums(self.numerator[rows], self.denominator[rows])


def _compact(values: Floats) -> NDArray[Any]:
    """Return small counts as bytes, and any other values as they are."""
    counts = values.clip(0, 255).astype(np.uint8)
    return counts if (counts == values).all() else values


class Tally:
    """One system's observations, coded so that they can be summed quickly in any slice."""

    def __init__(
        self, observations: pd.DataFrame, declarations: Mapping[str, Metric], by: str = "patient"
    ) -> None:
        self._observations = observations
        self._axes: dict[str, pd.Categorical[str]] = {}
        self._declarations = {name: metric for name, metric in declarations.items() if not metric.ranking}
        self._column = {name: i for i, name in enumerate(n for n, m in declarations.items() if m.has_rows)}
        metrics, owners = observations["metric"].cat, observations[by].cat
        columns = [self._column[name] for name in metrics.categories]
        self._metric = np.array(columns, np.min_scalar_type(len(self._column)))[metrics.codes]
        self._owner = owners.codes.to_numpy()
        self._numbers = [observations[name].to_numpy() for name in ("numerator", "denominator")]
        self._gathered: dict[int, list[NDArray[Any]]] = {}
        self._codes: dict[tuple[str, int], NDArray[np.integer]] = {}
        self._chosen: dict[Part, Mask] = {}
        self._members: dict[Part, Indices] = {}
        self.owners: list[str] = owners.categories.tolist()
        """The ids of all patients (or cases), sorted."""

    def columns(self, metric: str) -> list[int]:
        """Return the columns of `sums` that a metric is made of."""
        if metric in self._column:
            return [self._column[metric]]
        return [column for name in self._declarations[metric].reads(metric) for column in self.columns(name)]

    def members(self, part: Part = WHOLE) -> Indices:
        """Return the positions among `owners` of those who have a row in a slice."""
        if part not in self._members:
            found = np.zeros(len(self.owners), np.bool_)
            for column in range(len(self._column)):
                found[self._owner.take(self._by_metric[column][self._inside(part, column)])] = True
                if found.all():
                    break
            self._members[part] = np.flatnonzero(found)
        return self._members[part]

    def metrics(self, part: Part) -> list[str]:
        """Return the metrics that a slice's axis applies to."""
        if part.axis is None:
            return list(self._declarations)
        on_axis = self._levels(part.axis).codes >= 0
        used = self._used if on_axis.all() else self._used_by(self._metric[on_axis])
        return [name for name in self._declarations if used[self.columns(name)].any()]

    def sums(self, part: Part, members: Indices, columns: Sequence[int] | None = None) -> Sums:
        """Return a slice's sums, with a row for each of `members`, who must include the slice's own."""
        columns = range(len(self._column)) if columns is None else columns
        position = np.zeros(len(self.owners), np.intp)
        position[members] = np.arange(len(members))
        # Each metric lies in one piece, as it is read alone.
        above, below = np.empty((2, len(columns), len(members)))
        for index, column in enumerate(columns):
            inside = self._inside(part, column)
            owners, *numbers = (own[inside] for own in self._gather(column))
            places = position.take(owners)
            above[index], below[index] = (np.bincount(places, own, len(members)) for own in numbers)
        return Sums(above.T, below.T)

    def items(self, part: Part, metrics: Sequence[str]) -> tuple[Floats, Indices]:
        """Return a row of these metrics' values for each case, or item of one, and its place in `owners`."""
        table, found = (
            self._observations,
            [self._by_metric[own][self._inside(part, own)] for own in map(self._column.__getitem__, metrics)],
        )
        rows, column = np.concatenate(found), np.repeat(range(len(found)), list(map(len, found)))
        cases, items = (table[name].cat.codes.to_numpy()[rows].astype(np.intp) for name in ("case", "item"))
        _, first, place = np.unique(cases * len(table) + items, return_index=True, return_inverse=True)
        values = np.full((len(first), len(found)), np.nan)
        values[place, column] = ratio(
            *(table[name].to_numpy()[rows] for name in ("numerator", "denominator"))
        )
        return values, self._owner[rows[first]].astype(np.intp)

    @cached_property
    def _used(self) -> Mask:
        return self._used_by(self._metric)

    def _used_by(self, metrics: NDArray[np.integer]) -> Mask:
        """Mark the columns that some of these rows belong to."""
        return np.bincount(metrics, minlength=len(self._column)) > 0

    @cached_property
    def _by_metric(self) -> list[NDArray[np.integer]]:
        """The rows of each column's metric."""
        ends = np.bincount(self._metric, minlength=len(self._column)).cumsum()
        order = np.argsort(self._metric, kind="stable").astype(np.min_scalar_type(len(self._metric)))
        return np.split(order, ends[:-1])

    def _gather(self, column: int) -> list[NDArray[Any]]:
        """Return a metric's owners, numerators and denominators. In the table they lie far apart."""
        if column not in self._gathered:
            rows = self._by_metric[column].astype(np.intp)
            self._gathered[column] = [self._owner[rows], *(_compact(own[rows]) for own in self._numbers)]
        return self._gathered[column]

    def _inside(self, part: Part, column: int) -> Indices | slice:
        """Select those of a metric's rows that are in a slice."""
        rows = self._by_metric[column]
        if part.axis is None:
            if SUBGROUP_ONLY not in self._observations:
                return slice(None)
            return np.flatnonzero(~self._observations[SUBGROUP_ONLY].to_numpy()[rows])
        levels = self._levels(part.axis)
        if part not in self._chosen:
            each = pd.Categorical.from_codes([*range(len(levels.categories)), -1], dtype=levels.dtype)
            self._chosen[part] = part.selects(each)
        if (part.axis, column) not in self._codes:
            self._codes[part.axis, column] = levels.codes.take(rows)
        return np.flatnonzero(self._chosen[part].take(self._codes[part.axis, column]))

    def _levels(self, axis: str) -> "pd.Categorical[str]":
        if axis not in self._axes:
            self._axes[axis] = levels_in(self._observations, axis)
        return self._axes[axis]
