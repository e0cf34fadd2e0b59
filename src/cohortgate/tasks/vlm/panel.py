"""Join several judges' grades of the same answers into a panel's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median_low
from typing import get_args

from cohortgate.tasks.vlm.grading import FAILING_CLASSES, PASS_MARK
from cohortgate.tasks.vlm.records import FailureClass, Grade, JudgeResult, Severity

_WORST_FIRST = (*FAILING_CLASSES, "C", "D", None)
_SEVERITIES = (*get_args(Severity), None)


def panel_grades(by_judge: Sequence[Sequence[Grade]]) -> list[Grade]:
    """Return one grade for each trial. Every judge's grades are of the same trials, in the same order."""
    return [
        _joined(sorted(grades, key=lambda grade: grade.judge_result.judge_model))
        for grades in zip(*by_judge, strict=True)
    ]


def _joined(grades: Sequence[Grade]) -> Grade:
    verdicts = [grade.judge_result for grade in grades]
    panel = JudgeResult(
        judge_model=f"the panel of {' + '.join(own.judge_model for own in verdicts)}",
        rubric="+".join(dict.fromkeys(str(own.rubric) for own in verdicts)),
    )
    # A trial that one judge missed would be graded by another panel than the rest.
    if ungraded := next((grade for grade in grades if grade.status != "graded"), None):
        return ungraded.model_copy(update={"judge_result": panel})
    verdict = {
        "judge_version": " + ".join(own.judge_version or "unknown" for own in verdicts),
        "dimension_scores": _means([own.dimension_scores for own in verdicts]),
        "failure_class": _class([own.failure_class for own in verdicts]),
        "severity": _SEVERITIES[median_low(_SEVERITIES.index(own.severity) for own in verdicts)],
        "reasoning": " ".join(f"{own.judge_model}: {own.reasoning}" for own in verdicts),
    }
    failure = _class([grade.failure_class for grade in grades])
    score = _mean(grade.weighted_score for grade in grades)
    return grades[0].model_copy(
        update={
            "passed": failure not in FAILING_CLASSES and score >= PASS_MARK,
            "weighted_score": score,
            "dimension_scores": _means([grade.dimension_scores for grade in grades]),
            "failure_class": failure,
            "judge_result": panel.model_copy(update=verdict),
        }
    )


def _class(classes: Sequence[FailureClass | None]) -> FailureClass | None:
    """Return the commonest class, or failing class if half the judges give one. A tie goes to the worse."""
    failing = [own for own in classes if own in FAILING_CLASSES]
    votes = Counter(failing if 2 * len(failing) >= len(classes) else [c for c in classes if c not in failing])
    return min(votes, key=lambda own: (-votes[own], _WORST_FIRST.index(own)))


def _means(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: _mean(own[name] for own in scores) for name in scores[0]}


def _mean(values: Iterable[float]) -> float:
    return round(fmean(values), 12)  # So that exactly a half does not fail by a bit.
