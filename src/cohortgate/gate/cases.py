"""The cases behind a verdict: those broken, those fixed, and those whose reference deserves a look."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric, case_metrics
from cohortgate.core.observations import WHOLE, axes_of
from cohortgate.gate.arms import Arms
from cohortgate.gate.verdict import CaseChange, Check, Suspects
from cohortgate.stats.sums import Floats

LISTED = 200
"""How many changes each way, and how many suspect cases, a verdict lists."""
_NOTABLE_SHARE_OF_RANGE = 0.1
_VERY_BAD_SHARE_OF_RANGE = 0.25
_FEW_CASES, _FEW_SHARE = 10, 0.1


def judged_metrics(checks: Sequence[Check], arms: Arms) -> list[str]:
    """Return the metrics that rules name, then the headlines. A mean of one class stands for it."""
    names = list(dict.fromkeys([*(check.metric for check in checks if check.metric), *arms.headlines]))
    by_case = case_metrics(arms.declarations)
    names = [name for name in names if name in by_case] or list(by_case)
    limited = {check.metric for check in checks if check.broken_by is not None}
    twins = {parts[0] for name in names if len(parts := arms.declarations[name].components) == 1}
    return [name for name in names if name in limited or name not in twins]


def change_limits(checks: Sequence[Check], arms: Arms) -> dict[str, float]:
    """Return, for each metric, how far a case must move to count as broken or fixed."""
    limits = {}
    for name in judged_metrics(checks, arms):
        stated = [check.broken_by for check in checks if check.metric == name and check.broken_by]
        limits[name] = min(stated) if stated else usual_limit(name, arms)
    return limits


def usual_limit(name: str, arms: Arms) -> float:
    """Return how far a case must move to count as broken or fixed, where no rule says."""
    metric = arms.declarations[name]
    lowest, highest = metric.range
    if metric.proportion:
        return 0.0
    if lowest is not None and highest is not None:
        return _NOTABLE_SHARE_OF_RANGE * (highest - lowest)
    lower, upper = _quartiles(arms.case_values(name).baseline)
    return float(f"{np.nan_to_num(upper - lower):.2g}")


def changed_cases(limits: dict[str, float], arms: Arms) -> pd.DataFrame:
    """Return a row for each broken or fixed case and metric, the largest changes first."""
    parts = []
    for name, limit in limits.items():
        metric, values = arms.declarations[name], arms.case_values(name)
        for change, moved in (
            ("broken", values.worse(metric, limit)),
            ("fixed", values.better(metric, limit)),
        ):
            rows = np.flatnonzero(moved)
            rows = rows[np.argsort(-np.abs(values.gain(metric)[rows]), kind="stable")]
            figures = {side: getattr(values, side)[rows] for side in ("baseline", "candidate", "difference")}
            cases = arms.case_table[["case", "patient"]].iloc[values.cases[rows]]
            parts.append(cases.assign(change=change, metric=name, **figures, rank=np.arange(len(rows))))
    if not parts:
        return pd.DataFrame(
            columns=["case", "patient", "change", "metric", "baseline", "candidate", "difference"]
        )
    table = pd.concat(parts).sort_values(["change", "rank"], kind="stable", ignore_index=True)
    return table.drop(columns="rank")


def largest(changes: pd.DataFrame, change: str) -> list[CaseChange]:
    rows = changes[changes["change"] == change].head(LISTED)
    return [CaseChange.model_validate(rounded(row)) for row in rows.to_dict("records")]


def suspects(arms: Arms) -> Suspects:
    """Return where both sides do very badly. Two models seldom fail alike unless the labels are wrong."""
    names = judged_metrics([], arms)
    # An axis of items, such as the finding, plays the part that a class does in a metric's name.
    classes = [WHOLE, *(part for part in arms.slices if part.axis not in axes_of(arms.case_table))]
    poor = []
    for name, part in ((name, part) for name in names for part in classes if arms.applies(name, part)):
        outline = arms.outline(name, part)
        if _near_worst(np.array([outline.baseline, outline.candidate]), arms.declarations[name]).all():
            poor.append(arms.difference(name, part))

    # One wrong label makes a proportion 0, so those count only when all of a case's proportions agree.
    size = len(arms.case_table)
    collapsed, some_bad, some_good = np.zeros((3, size), np.bool_)
    for name in names:
        metric, values = arms.declarations[name], arms.case_values(name)
        bad = _very_bad(values.baseline, metric) & _very_bad(values.candidate, metric)
        if metric.proportion:
            some_bad[values.cases] |= bad
            some_good[values.cases] |= ~bad & ~np.isnan(values.difference)
        else:
            collapsed[values.cases] |= bad
    all_wrong = some_bad & ~some_good
    if all_wrong.sum() > max(_FEW_CASES, _FEW_SHARE * size):
        all_wrong[:] = False  # So many show a hard task, and single out no label.
    cases = arms.case_table["case"][collapsed | all_wrong]
    return Suspects(metrics=poor, cases=cases.head(LISTED).tolist())


def _near_worst(values: Floats, metric: Metric) -> NDArray[np.bool_]:
    lowest, highest = metric.range
    if lowest is None or highest is None:
        return np.zeros(len(values), np.bool_)
    if metric.direction == "zero":
        lowest, highest = 0, max(-lowest, highest)
    worst = lowest if metric.sign > 0 else highest
    return np.abs(metric.score(values) - worst) <= _VERY_BAD_SHARE_OF_RANGE * (highest - lowest)


def _very_bad(values: Floats, metric: Metric) -> NDArray[np.bool_]:
    """Mark the values near the worst possible or, where there is none, past Tukey's outer fence."""
    if None not in metric.range:
        return _near_worst(values, metric)
    goodness = metric.sign * metric.score(values)
    lower, upper = _quartiles(goodness)
    return np.asarray((goodness < lower - 3 * (upper - lower)) & (upper > lower))


def _quartiles(values: Floats) -> Floats:
    defined = values[~np.isnan(values)]
    return np.percentile(defined, [25, 75]) if len(defined) else np.full(2, np.nan)
