"""The vlm metrics' declarations, and the observations that each task's trials become."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.tasks.vlm.records import Grade
from cohortgate.tasks.vlm.specs import TaskSpec
from cohortgate.tasks.vlm.trials import pass_all, pass_at

_USUAL_K = (1, 2, 3, 5, 10)
_OVER_K = {"pass_at": pass_at, "pass_all": pass_all}


def usual_k(trials: int) -> list[int]:
    return sorted({trials, *(k for k in _USUAL_K if k < trials)})


def declarations(ks: Sequence[int]) -> dict[str, Metric]:
    return {
        "pass_rate": Metric.share(headline=True),
        **{
            f"{name}_{k}": Metric(range=(0, 1), proportion=True, vacuous=False)
            for name in _OVER_K
            for k in ks
        },
        "score": Metric(range=(0, 1)),
        "critical_miss_rate": Metric.share("lower", headline=True),
        "truncated_rate": Metric.share("lower"),
    }


def observations(
    specs: Mapping[str, TaskSpec], trials: Mapping[str, Sequence[Grade]], ks: Sequence[int]
) -> pd.DataFrame:
    """Turn each scored task's grades into rows. A task with fewer than k trials has no value at k."""
    rows: list[tuple[str, str, float, float]] = []
    for task, grades in trials.items():
        earned = [grade for grade in grades if grade.status == "graded"]
        passed, count = sum(grade.passed for grade in earned), len(grades)
        totals = {
            "pass_rate": passed,
            "score": sum(grade.weighted_score for grade in earned),
            "critical_miss_rate": sum(is_critical_miss(specs[task], grade) for grade in grades),
            "truncated_rate": sum(grade.status == "truncated" for grade in grades),
        }
        rows += [(task, metric, total, count) for metric, total in totals.items()]
        rows += [
            (task, f"{name}_{k}", _chance(name, passed, count, k), count >= k) for name in _OVER_K for k in ks
        ]
    return pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"])


@cache
def _chance(name: str, passed: int, count: int, k: int) -> float:
    return float(np.nan_to_num(_OVER_K[name](passed, count, k)))


def is_critical_miss(spec: TaskSpec, grade: Grade) -> bool:
    """Return whether the judge calls a trial critical, or else whether it fails a critical task."""
    if grade.judge_result.severity:
        return grade.judge_result.severity == "critical"
    truth = spec.ground_truth
    severities = [
        truth.severity,
        *(finding.clinical_significance for finding in truth.incidental_findings),
        *(error.severity for error in truth.report_errors),
    ]
    return not grade.passed and "critical" in (severity.strip().lower() for severity in severities)
