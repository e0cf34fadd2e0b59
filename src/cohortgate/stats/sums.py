"""Per-patient sums of numerators and denominators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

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
    quotient = np.full(np.shape(numerator), np.nan)
    np.divide(numerator, denominator, out=quotient, where=denominator > 0)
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

    def columns(self, columns: Sequence[int]) -> "Sums":
        chosen = (
            slice(columns[0], columns[0] + 1) if len(columns) == 1 else list(columns)
        )  # A slice is no copy.
        return Sums(self.numerator[:, chosen], self.denominator[:, chosen])

    def rows(self, rows: Mask) -> "Sums":
        return Sums(self.numerator[rows], self.denominator[rows])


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
        self._metric = np.array([self._column[name] for name in metrics.categories], np.intp)[metrics.codes]
        self._owner = owners.codes.to_numpy(np.intp)
        self.owners: list[str] = owners.categories.tolist()
        """The ids of all patients (or cases), sorted."""

    def columns(self, metric: str) -> list[int]:
        """Return the columns of `sums` that a metric is made of."""
        if metric in self._column:
            return [self._column[metric]]
        return [column for name in self._declarations[metric].reads(metric) for column in self.columns(name)]

    def members(self, part: Part = WHOLE) -> Indices:
        """Return the positions among `owners` of those who have a row in a slice."""
        return np.flatnonzero(np.bincount(self._owner[self._rows(part)]))

    def metrics(self, part: Part) -> list[str]:
        """Return the metrics that a slice's axis applies to."""
        if part.axis is None:
            return list(self._declarations)
        on_axis = self._levels(part.axis).codes >= 0
        used = self._used if on_axis.all() else self._used_by(self._metric[on_axis])
        return [name for name in self._declarations if used[self.columns(name)].any()]

    def sums(self, part: Part, members: Indices) -> Sums:
        """Return a slice's sums, with a row for each of `members`, who must include the slice's own."""
        rows, width = self._rows(part), len(self._column)
        position = np.zeros(len(self.owners), np.intp)
        position[members] = np.arange(len(members))
        cells = self._metric[rows] * len(members) + position[self._owner[rows]]

        def total(column: str) -> Floats:
            """Sum a column by patient and metric. Each metric lies in one piece, as it is read alone."""
            totals = np.bincount(cells, self._observations[column].to_numpy()[rows], width * len(members))
            return totals.astype(np.float64, copy=False).reshape(width, len(members)).T

        return Sums(total("numerator"), total("denominator"))

    def items(self, part: Part, metrics: Sequence[str]) -> tuple[Floats, Indices]:
        """Return a row of these metrics' values for each case, or item of one, and its place in `owners`."""
        table, inside = self._observations, np.zeros(len(self._owner), np.bool_)
        inside[self._rows(part)] = True
        found = [own[inside[own]] for name in metrics for own in [self._by_metric[self._column[name]]]]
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

    def _used_by(self, metrics: Indices) -> Mask:
        """Mark the columns that some of these rows belong to."""
        return np.bincount(metrics, minlength=len(self._column)) > 0

    @cached_property
    def _by_metric(self) -> list[Indices]:
        """The rows of each column's metric."""
        ends = np.bincount(self._metric, minlength=len(self._column)).cumsum()
        return np.split(np.argsort(self._metric, kind="stable"), ends[:-1])

    def _rows(self, part: Part) -> Indices | slice:
        if part.axis is None:
            return (
                np.flatnonzero(~self._observations[SUBGROUP_ONLY])
                if SUBGROUP_ONLY in self._observations
                else slice(None)
            )
        return np.flatnonzero(part.selects(self._levels(part.axis)))

    def _levels(self, axis: str) -> "pd.Categorical[str]":
        if axis not in self._axes:
            self._axes[axis] = levels_in(self._observations, axis)
        return self._axes[axis]
