"""Which cases a task's rows cover, for each metric.

A row with a denominator of 0 says that a metric is undefined in a case. An absent row says nothing, and is
read the same way only where a count can be 0: for a proportion's trials, or a case's items.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.metric import Metric
from cohortgate.core.observations import positions

Mask: TypeAlias = NDArray[np.bool_]
SAY_UNDEFINED = "Score them, or give each a row with a denominator of 0 where the metric does not apply."


def ranks_cases(metric: Metric) -> bool:
    """Return whether a metric has a curve of its own name among the rankings, as AUROC has."""
    return bool(metric.ranking and not metric.ranking.columns and not metric.parts)


def is_item(rows: pd.DataFrame) -> Mask:
    """Return which rows are about an item, and not a whole case."""
    if "item" not in rows:
        return np.zeros(len(rows), np.bool_)
    return np.asarray((rows["item"] != "") & rows["item"].notna())


@dataclass(frozen=True, eq=False)
class Coverage:
    """Which metrics each case has a row and a value for: boolean tables of cases by metrics."""

    present: pd.DataFrame
    """The case has a row."""
    valued: pd.DataFrame
    """The case has a denominator."""
    means: list[str]
    """The metrics that give a whole case one value, and are no proportion."""
    itemised: bool
    """No row is about a whole case, so a case with no items has no rows."""

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        rankings: pd.DataFrame | None,
        cases: "pd.Index[str]",
        declarations: Mapping[str, Metric],
    ) -> "Coverage":
        """Return the coverage of these cases and declared metrics. Other rows are ignored."""
        names = pd.Index([name for name, own in declarations.items() if own.has_rows or ranks_cases(own)])
        # The last row and column take the strangers, whose position is -1.
        present, valued = np.zeros((2, len(cases) + 1, len(names) + 1), np.bool_)
        case, metric = positions(rows["case"], cases), positions(rows["metric"], names)
        denominators, items = rows["denominator"].to_numpy(np.float64), is_item(rows)
        defined = denominators > 0
        present[case, metric] = True
        valued[np.where(defined, case, -1), metric] = True
        is_mean = np.asarray(present.any(axis=0))
        is_mean[metric[items | (defined & (denominators != 1))]] = False
        if rankings is not None and any(map(ranks_cases, declarations.values())):
            ranked = positions(rankings["case"], cases), positions(rankings["curve"], names)
            present[ranked] = valued[ranked] = True
        return cls(
            pd.DataFrame(present[:-1, :-1], cases, names),
            pd.DataFrame(valued[:-1, :-1], cases, names),
            [name for name in names[is_mean[:-1]] if not declarations[name].proportion],
            bool(items.all()) and (len(rows) > 0 or rankings is not None),
        )

    @property
    def rowless(self) -> "pd.Series[bool]":
        """Whether each case has no row at all."""
        return ~self.present.any(axis=1)
