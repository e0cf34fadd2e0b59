"""One system's pass rates, over all tasks and in each subgroup."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.bootstrap import Group, resampled_ratios
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.sums import Floats, Sums
from cohortgate.tasks.vlm.analysis.runs import ModelGrades, count_of, grouped, has_passed
from cohortgate.tasks.vlm.records import DIMENSIONS, Grade
from cohortgate.tasks.vlm.specs import TaskSpec
from cohortgate.tasks.vlm.trials import pass_all, pass_at

AXES = ("modality", "anatomy", "difficulty")
Z = 1.96
"""The normal quantile for 95%, rounded as in RadSlice, whose figures are matched to the last digit."""


@dataclass(frozen=True)
class Rate:
    """A pass rate with its 95% interval over tasks."""

    value: float
    low: float
    high: float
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
    pass_rate: float
    wilson_ci: tuple[float, float]
    bootstrap_ci: tuple[float, float]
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


def rates_of(
    system: ModelGrades, specs: Mapping[str, TaskSpec], ks: Sequence[int]
) -> tuple[Rates, dict[str, dict[str, Rates]]]:
    """Return the figures of all tasks, and those of each level of each axis."""
    parts = {("", ""): list(system.grades)}
    for axis in AXES:
        levels = {task: getattr(spec, axis) for task, spec in specs.items()}
        for grade in sorted(system.grades, key=lambda grade: levels[grade.task_id]):
            parts.setdefault((axis, levels[grade.task_id]), []).append(grade)
    estimates = _estimates(system, list(parts.values()), ks)
    found = {
        part: _rates(grades, own, ks) for (part, grades), own in zip(parts.items(), estimates, strict=True)
    }
    by_axis = {axis: {level: rates for (on, level), rates in found.items() if on == axis} for axis in AXES}
    return found["", ""], by_axis


def _task_sums(system: ModelGrades, ks: Sequence[int]) -> Sums:
    """Return sums with a row for each task, and columns for the pass rate, each pass@k and each pass^k."""
    row = {task: index for index, task in enumerate(system.counts)}
    numerator, denominator = np.zeros((2, len(row), 1 + 2 * len(ks)))
    for grades in grouped(system.scored, lambda grade: grade.model).values():
        counts = ModelGrades("", system.path, grades).counts
        rows, (passed, trials) = [row[task] for task in counts], np.array(list(counts.values())).T
        chances = np.array([estimator(passed, trials, k) for estimator in (pass_at, pass_all) for k in ks])
        numerator[rows] += np.vstack([passed, np.nan_to_num(chances)]).T
        denominator[rows] += np.vstack([trials, ~np.isnan(chances)]).T
    return Sums(numerator, denominator)


def _estimates(system: ModelGrades, parts: Sequence[Sequence[Grade]], ks: Sequence[int]) -> list[list[Rate]]:
    columns = range(1 + 2 * len(ks))
    undefined = [Rate(math.nan, math.nan, math.nan, 0)] * len(columns)
    if not system.scored:
        return [undefined] * len(parts)
    sums, groups = _task_sums(system, ks), {}
    for index, grades in enumerate(parts):
        if (inside := np.isin(list(system.counts), [grade.task_id for grade in grades])).any():
            groups[index] = Group(np.flatnonzero(inside), sums.rows(inside))
    resampled = resampled_ratios(list(groups.values()), len(system.counts))
    found = {
        index: [_rate(group.sums.columns([column]), ratios[:, column]) for column in columns]
        for (index, group), ratios in zip(groups.items(), resampled, strict=True)
    }
    return [found.get(index, undefined) for index in range(len(parts))]


def _rate(sums: Sums, resampled: Floats) -> Rate:
    sample = sample_of(Metric.share(), sums.numerator, sums.denominator)
    return Rate(sample.value, *sample.estimator.interval(sample, resampled), sample.informative)


def _rates(grades: Sequence[Grade], estimates: Sequence[Rate], ks: Sequence[int]) -> Rates:
    scored = [grade for grade in grades if not grade.is_lost]
    complete = [grade for grade in scored if grade.status == "graded"]
    total, rate = count_of(scored), estimates[0]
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
        pass_at=dict(zip(ks, estimates[1 : 1 + len(ks)], strict=True)),
        pass_all=dict(zip(ks, estimates[1 + len(ks) :], strict=True)),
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
