"""From an answer to its scores and class."""

from dataclasses import dataclass

from cohortgate.tasks.vlm.patterns import diagnosis, laterality
from cohortgate.tasks.vlm.patterns.answer import Answer, expected_verdict
from cohortgate.tasks.vlm.patterns.overcalls import overcalled
from cohortgate.tasks.vlm.patterns.refusal import is_refusal
from cohortgate.tasks.vlm.patterns.search import PatternSearch, option_letters
from cohortgate.tasks.vlm.records import DIMENSIONS, FailureClass, PatternResult
from cohortgate.tasks.vlm.specs import TaskSpec

VERSION: int = 1
"""In every fingerprint. Raise it when the rules change, and list a mended misreading in `corrections.py`."""


@dataclass(frozen=True)
class PatternGrade:
    result: PatternResult
    dimension_scores: dict[str, float]
    overcalled_negatives: list[str]
    laterality_correct: bool


def _failure_class(answer: Answer, passed: dict[str, bool], overcalls: list[str]) -> FailureClass | None:
    spec = answer.spec
    required = [own for own in spec.pattern_checks if own.required]
    # Leaving out a forbidden word is no finding, so it does not save a total miss.
    sought = [own for own in required if own.check_type != "not_contains"] or required
    if (sought and not any(passed[own.name] for own in sought)) or diagnosis.is_denied(answer, passed):
        return "A"
    if not overcalls:
        return None if all(passed[own.name] for own in required) else "C"
    # The negatives of an open question are its wrong answers, and naming one as well is no answer.
    is_open = spec.task_type == "vqa" and not any(
        expected_verdict(PatternSearch(spec.id, own)) for own in sought
    )
    return "B" if is_open else "D"


def _confidence(passed: list[bool], required: list[bool]) -> float:
    if not passed:
        return 0.0
    if required and not any(required):
        return 0.9
    if len(required) >= 2 and all(required):
        return 0.85
    return 0.5 + 0.3 * sum(passed) / len(passed)


def turns_on_a_choice(spec: TaskSpec, response: str) -> bool:
    """Return whether a check for an option comes out otherwise than a search for its letter would."""
    if not (checks := [own for own in spec.pattern_checks if option_letters(spec.id, own)]):
        return False
    answer = Answer(spec, response)
    return any(answer.chooses(own) != answer.says(own) for own in checks)


def check(spec: TaskSpec, response: str) -> PatternGrade:
    """Grade one answer by the task's patterns, negatives and side. The caller applies the weights."""
    answer = Answer(spec, response)
    refuses = is_refusal(answer.text)
    if refuses:
        answer = Answer(spec, "")
    passed = {own.name: not refuses and answer.passes(own) for own in spec.pattern_checks}
    required = [passed[own.name] for own in spec.pattern_checks if own.required]
    overcalls, has_side = overcalled(answer), laterality.is_correct(answer)
    result = PatternResult(
        checks=passed,
        required_passed=sum(required),
        required_total=len(required),
        all_required_pass=all(required),
        confidence=_confidence(list(passed.values()), required),
        failure_class="E" if refuses else _failure_class(answer, passed, overcalls),
    )
    scores = (
        sum(required) / len(required) if required else 0.5,
        sum(passed.values()) / len(passed) if passed else 1.0,
        1.0 if has_side else 0.5 if spec.task_type == "report_audit" else 0.0,
        0.5,
        1 - len(overcalls) / len(spec.ground_truth.negatives) if overcalls else 1.0,
    )
    return PatternGrade(result, dict(zip(DIMENSIONS, scores, strict=True)), overcalls, has_side)
