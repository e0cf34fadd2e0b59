"""One system's pass rates, over all tasks and in each subgroup."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.scorecard import Estimate
from cohortgate.core.task import Measurement
from cohortgate.results.result import Result
from cohortgate.results.scoring import summarise
from cohortgate.tasks.vlm.analysis.runs import ModelGrades, count_of, grouped, has_passed
from cohortgate.tasks.vlm.records import DIMENSIONS, Grade
from cohortgate.tasks.vlm.specs import TaskSpec
from cohortgate.tasks.vlm.task import TASK
from cohortgate.tasks.vlm.trials import pass_all, pass_at

AXES = ("modality", "anatomy", "difficulty")
Z = 1.96
"""The normal quantile for 95%, rounded as in RadSlice, whose figures are matched to the last digit."""


@dataclass(frozen=True)
class Rate:
    """A pass rate with its 95% interval over tasks."""

    value: float | None
    low: float | None
    high: float | None
    tasks: int


@dataclass(frozen=True)
class Rates:
    tasks: int
    total_grades: int
    """The scored trials."""
    unscored: int
    truncated: int
    truncated_rate: float
    passed: int
    pass_rate: float | None
    wilson_ci: tuple[float, float]
    bootstrap_ci: tuple[float | None, float | None]
    pass_at_k: float
    """The share of tasks on which any trial passed. `pass_pow_k` is the share on which all did."""
    pass_pow_k: float
    pass_at: dict[int, Rate]
    pass_all: dict[int, Rate]
    mean_score: float
    dimension_means: dict[str, float]
    failure_classes: dict[str, int]
    """Counts over all scored trials, since one of class C, D or E can pass."""
    failed_by_class: dict[str, int]
    severities: dict[str, int]


def wilson_over_trials(passed: int, trials: int) -> tuple[float, float]:
    if not trials:
        return 0.0, 1.0
    centre, scale = passed + Z**2 / 2, trials + Z**2
    reach = Z * math.sqrt(passed * (trials - passed) / trials + Z**2 / 4)
    return (centre - reach) / scale if passed else 0.0, (centre + reach) / scale if passed < trials else 1.0


def as_result(
    run: ModelGrades, tasks: Sequence[str], axes: Mapping[str, Mapping[str, str]], ks: Sequence[int] = ()
) -> Result:
    """Return a run's pass rates on these scored tasks as a result. `axes` gives each task's subgroups."""
    rows: list[tuple[str, str, float, int]] = [(task, "pass_rate", *run.counts[task]) for task in tasks]
    by_model = grouped(run.scored, lambda grade: grade.model).values() if ks else ()
    for grades, k, chance in product(by_model, ks, (pass_at, pass_all)):
        for task, count in ModelGrades("", run.path, grades).counts.items():
            value = float(chance(*count, k)) if count.trials >= k else 0
            rows.append((task, f"{chance.__name__}_{k}", value, int(count.trials >= k)))
    table = pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"])
    measurement = Measurement(
        options=Options(),
        cohort=Cohort(pd.DataFrame(axes, index=pd.Index(tasks)), str(run.path)),
        declarations={name: Metric.share(headline=True) for _, name, *_ in rows},
        rows=table.groupby(["case", "metric"], as_index=False).sum(),  # Pooled models add up.
        reference_hashes=dict.fromkeys(tasks, ""),
        prediction_hashes={task: str(run.counts[task]) for task in tasks},
    )
    return summarise(TASK, measurement)


def rates_of(
    system: ModelGrades, specs: Mapping[str, TaskSpec], ks: Sequence[int]
) -> tuple[Rates, dict[str, dict[str, Rates]]]:
    """Return the figures of all tasks, and those of each level of each axis."""
    axes = {axis: {task: getattr(spec, axis) for task, spec in specs.items()} for axis in AXES}
    result = as_result(system, list(system.counts), axes, ks) if system.scored else None

    def by_level(axis: str) -> dict[str, Rates]:
        found = result.subgroups[axis] if result else {}
        parts = grouped(system.grades, lambda grade: axes[axis][grade.task_id])
        return {level: _rates(grades, found.get(level, {}), ks) for level, grades in parts.items()}

    return _rates(system.grades, result.metrics if result else {}, ks), {
        axis: by_level(axis) for axis in AXES
    }


def _rate(found: Estimate | None) -> Rate:
    return Rate(found.value, found.low, found.high, found.patients) if found else Rate(None, None, None, 0)


def _rates(grades: Sequence[Grade], estimates: Mapping[str, Estimate], ks: Sequence[int]) -> Rates:
    scored = [grade for grade in grades if not grade.is_lost]
    complete = [grade for grade in scored if grade.status == "graded"]
    total, rate = count_of(scored), _rate(estimates.get("pass_rate"))
    counts = [count_of(own) for own in grouped(scored, lambda g: repr((g.task_id, g.model))).values()]
    return Rates(
        tasks=rate.tasks,
        total_grades=total.trials,
        unscored=len(grades) - len(scored),
        truncated=len(scored) - len(complete),
        truncated_rate=_mean(grade.status == "truncated" for grade in scored),
        passed=total.passed,
        pass_rate=rate.value,
        wilson_ci=wilson_over_trials(*total),
        bootstrap_ci=(rate.low, rate.high),
        pass_at_k=_mean(count.passed > 0 for count in counts),
        pass_pow_k=_mean(count.is_perfect for count in counts),
        pass_at={k: _rate(estimates.get(f"pass_at_{k}")) for k in ks},
        pass_all={k: _rate(estimates.get(f"pass_all_{k}")) for k in ks},
        mean_score=_mean(grade.weighted_score * (grade.status == "graded") for grade in scored),
        dimension_means={
            name: _mean([*scores, *[0.0] * (len(scored) - len(complete))])
            for name in DIMENSIONS
            if (scores := [g.dimension_scores[name] for g in complete if name in g.dimension_scores])
        },
        failure_classes=_tally(grade.failure_class for grade in complete),
        failed_by_class=_tally(grade.failure_class or "none" for grade in complete if not has_passed(grade)),
        severities=_tally(grade.judge_result.severity for grade in complete),
    )


def _mean(values: Iterable[float]) -> float:
    return fmean(kept) if (kept := list(values)) else math.nan


def _tally(labels: Iterable[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(label for label in labels if label).items()))
