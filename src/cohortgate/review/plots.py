"""The data of the forest plot and the scatter. The page draws them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cohortgate.core.observations import WHOLE, Slice
from cohortgate.gate.verdict import Check, Verdict
from cohortgate.report.digits import change, figure, span
from cohortgate.report.wording import demand, is_of_difference
from cohortgate.review.cases import CELLS, CHANGES, Cases, Filter


def forest(cases: Cases, metric: str, checks: Sequence[Check]) -> list[dict[str, Any]]:
    """Return a row for the whole cohort and each subgroup: the difference, or one side's own value."""
    rows = []
    for part in (WHOLE, *(part for part in cases.arms.slices if cases.arms.applies(metric, part))):
        own = [check for check in checks if (check.metric, check.slice) == (metric, part)]
        drawn = [check for check in own if _is_drawn(check, paired=cases.paired)]
        value, low, high, patients, sides = _estimate(cases, metric, part)
        rows.append(
            {
                **part._asdict(),
                "value": value,
                "low": low,
                "high": high,
                "patients": patients,
                "text": figure(value, signed=cases.paired),
                "detail": f"{sides}95% interval {span(low, high, signed=cases.paired)}",
                "verdict": Verdict.worst(check.verdict for check in own) if own else None,
                "checks": [f"{check.subject}, {demand(check)}: {check.verdict}" for check in own],
                "limits": sorted(
                    {check.limit for check in drawn if check.good_side != "within"}
                    | {
                        check.ideal + side * check.limit
                        for check in drawn
                        for side in (-1, 1)
                        if check.good_side == "within"
                    }
                ),
            }
        )
    return rows


def _is_drawn(check: Check, *, paired: bool) -> bool:
    """Return whether a check's limit is on the plot's scale. One on the median or on cases is not."""
    if (
        check.rule not in ("require", "watch")
        or check.statistic
        or check.from_zero
        or check.test in ("broken_by", "max_gap")
    ):
        return False
    return is_of_difference(check) == paired


def _estimate(cases: Cases, metric: str, part: Slice) -> tuple[Any, Any, Any, int, str]:
    arms = cases.arms
    if cases.paired:
        found = arms.difference(metric, part)
        sides = f"{change(found.baseline, found.candidate)}, "
        return found.difference, found.low, found.high, found.patients, sides
    if len(arms.candidate) > 1:
        found = arms.difference(metric, part)
        low, high = (
            end if np.isfinite(end) else None for end in arms.candidate_alone(metric, part).interval()
        )
        return found.candidate, low, high, found.patients, ""
    card = arms.candidate[0]
    own = (card.subgroups[part.axis][str(part.level)] if part.axis else card.metrics).get(metric)
    return (own.value, own.low, own.high, own.patients, "") if own else (None, None, None, 0, "")


def scatter(cases: Cases, wanted: Filter) -> dict[str, Any]:
    """Return a point for each occupied cell, so that the plot's size does not grow with the cohort's."""
    column, rows = cases.column_for(wanted), cases.ordered(wanted.model_copy(update={"cell": None}))
    cells = column.cells(paired=cases.paired)[rows]
    undefined, rows, cells = int((cells < 0).sum()), rows[cells >= 0], cells[cells >= 0]
    occupied, first, places, counts = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    x, y = (
        np.bincount(places, np.nan_to_num(side[rows])) / counts
        for side in (column.baseline, column.candidate)
    )
    kinds = np.zeros((len(occupied), len(CHANGES)), np.intp)
    np.add.at(kinds, (places, column.change[rows]), 1)
    points = [
        {
            "cell": int(occupied[at]),
            "x": float(x[at]),
            "y": float(y[at]),
            "count": int(counts[at]),
            "case": cases.ids[rows[first[at]]] if counts[at] == 1 else None,
            "change": CHANGES[kinds[at].argmax()],
        }
        for at in range(len(occupied))
    ]
    return {
        "metric": column.metric,
        "span": column.span,
        "bars": None if cases.paired else CELLS // 2,
        "points": points,
        "undefined": undefined,
    }
