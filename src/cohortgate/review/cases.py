"""The cases on show: their values, and their order under a filter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from cohortgate.core.errors import InputError
from cohortgate.core.metric import case_metrics, leading_metrics
from cohortgate.core.observations import WHOLE, Slice, axes_of, subgroup_column
from cohortgate.core.ordering import natural
from cohortgate.gate.arms import Arms
from cohortgate.gate.cases import usual_limit
from cohortgate.gate.shared import SharedArms
from cohortgate.results.result import Result
from cohortgate.stats.sums import Floats, Indices, Mask

CELLS = 48
"""Along each axis of the scatter, whose cases are gathered into one point for each cell."""
CHANGES = ("unchanged", "worse", "broken", "better", "fixed", "")


class Filter(BaseModel):
    """Which cases to list, and in what order."""

    model_config = ConfigDict(frozen=True)

    metric: str
    subgroups: tuple[Slice, ...] = ()
    change: Literal["", "broken", "worse", "unchanged", "better", "fixed"] = ""
    search: str = ""
    cell: int | None = None
    sort: Literal["worst", "case", "baseline", "candidate", "difference"] = "worst"
    reverse: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    """One metric in each row of the case table. NaN is undefined."""

    metric: str
    present: Mask
    baseline: Floats
    candidate: Floats
    difference: Floats
    gain: Floats
    change: NDArray[np.int8]
    """Places in `CHANGES`."""

    @cached_property
    def span(self) -> tuple[float, float]:
        """The range of both sides' values, which the scatter's axes share."""
        values = np.concatenate([self.baseline, self.candidate])
        if not len(values := values[np.isfinite(values)]):
            return 0, 1
        low, high = float(values.min()), float(values.max())
        return (low, high) if low < high else (low, low + (abs(low) or 1))

    def cells(self, *, paired: bool) -> Indices:
        """Return each case's cell of the scatter, or for one side its bar of the histogram. -1 is none."""
        low, high = self.span
        x, y = (
            np.minimum((values - low) / (high - low) * CELLS // 1, CELLS - 1)
            for values in (self.baseline, self.candidate)
        )
        return np.asarray(np.nan_to_num(x * CELLS + y if paired else y // 2, nan=-1), np.intp)


class Cases:
    """One side's cases, or two sides' together. The values are the gate's own, averaged over seeds."""

    def __init__(self, sides: Mapping[str, Sequence[Result]], limits: Mapping[str, float]) -> None:
        *others, new = sides.values()
        old = others[0] if others else []
        is_changed = old and old[0].fingerprints.cohort != new[0].fingerprints.cohort
        self.sides, self.paired, self._limits = sides, bool(old), limits
        self.arms = (SharedArms if is_changed else Arms)(old, new)
        self.table = self.arms.case_table
        self.ids = pd.Index(self.table["case"].tolist(), dtype=object)
        self.column = lru_cache(16)(self._column)
        self.ordered = lru_cache(16)(self._ordered)

    def row_of(self, case: str) -> int:
        if case not in self.ids:
            raise InputError(f"There is no case {case!r} here.")
        return int(self.among([case])[0])

    def among(self, cases: Collection[str]) -> Indices:
        """Return the rows of those cases that are here."""
        rows = self.ids.get_indexer(pd.Index(list(cases), dtype=object))
        return np.asarray(rows[rows >= 0])

    def listed_metric(self, metric: str) -> str:
        """Return the metric itself or, for one such as AUROC, one of its class that single cases have."""
        declared = self.arms.declarations
        if metric not in declared:
            raise InputError(f"There is no metric {metric!r} here.")
        by_case = case_metrics(declared)
        if metric in by_case or not by_case:
            return metric
        leading, own_class = leading_metrics(declared), metric.partition("/")[2]
        # AUROC is about scores, so an error of the score says more of it than a decision does.
        is_auroc = (ranking := declared[metric].ranking) is not None and not ranking.columns

        def fitness(name: str) -> tuple[bool, ...]:
            is_of_class = name.partition("/")[2] == own_class
            return is_of_class, is_auroc and not declared[name].proportion, name in leading

        return max(by_case, key=fitness)

    def limit(self, metric: str) -> float:
        """Return how far a case must move to count as broken or fixed."""
        return self._limits[metric] if metric in self._limits else usual_limit(metric, self.arms)

    def column_for(self, wanted: Filter) -> Column:
        """Return the values to list. In a subgroup of items, such as one finding, only those items count."""
        if unknown := [part for part in wanted.subgroups if part not in self.arms.slices]:
            raise InputError(f"There is no subgroup {unknown[0]} here.")
        of_items = [part for part in wanted.subgroups if part.axis not in axes_of(self.table)]
        if len(of_items) > 1:
            raise InputError(f"{of_items[0].axis} and {of_items[1].axis} both divide items. Choose one.")
        return self.column(self.listed_metric(wanted.metric), *of_items)

    def _column(self, name: str, part: Slice = WHOLE) -> Column:
        metric, values, size = self.arms.declarations[name], self.arms.case_values(name, part), len(self.ids)

        def spread(own: Floats) -> Floats:
            whole = np.full(size, np.nan)
            whole[values.cases] = own
            return whole

        present, change = np.full(size, part == WHOLE), np.full(size, CHANGES.index(""), np.int8)
        present[values.cases] = True
        if not self.paired:
            blank = np.full(size, np.nan)
            return Column(name, present, blank, spread(values.candidate), blank, blank, change)
        limit = self.limit(name)
        kinds = {
            "unchanged": ~np.isnan(values.difference),
            "worse": values.worse(metric),
            "broken": values.worse(metric, limit),
            "better": values.better(metric),
            "fixed": values.better(metric, limit),
        }
        for kind, chosen in kinds.items():
            change[values.cases[chosen]] = CHANGES.index(kind)
        figures = (values.baseline, values.candidate, values.difference, values.gain(metric))
        baseline, candidate, difference, gain = map(spread, figures)
        return Column(name, present, baseline, candidate, difference, gain, change)

    def _ordered(self, wanted: Filter) -> Indices:
        """Return the rows that pass a filter, in its order. Undefined values come last either way."""
        column = self.column_for(wanted)
        rows = np.flatnonzero(self._passing(wanted, column))
        metric = self.arms.declarations[column.metric]
        if wanted.sort == "worst":
            keys = [metric.sign * metric.score(column.candidate), column.gain]
        else:
            keys = [self._id_ranks if wanted.sort == "case" else getattr(column, wanted.sort)]
        return rows[np.lexsort([-key[rows] if wanted.reverse else key[rows] for key in keys])]

    def _passing(self, wanted: Filter, column: Column) -> Mask:
        passing = column.present.copy()
        for axis, level in wanted.subgroups:
            if axis in axes_of(self.table):
                passing &= (self.table[subgroup_column(axis)] == level).to_numpy()
        if wanted.change:
            kinds = {"worse": ["broken"], "better": ["fixed"]}.get(wanted.change, [])
            passing &= np.isin(column.change, [CHANGES.index(kind) for kind in (wanted.change, *kinds)])
        if wanted.cell is not None:
            passing &= column.cells(paired=self.paired) == wanted.cell
        if wanted.search:
            names = (self.table[name].str for name in ("case", "patient"))
            passing &= np.any([own.contains(wanted.search, case=False, regex=False) for own in names], axis=0)
        return passing

    @cached_property
    def _id_ranks(self) -> Floats:
        keys = [natural(case) for case in self.ids]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.float64)
