"""Whether an answer puts its finding on the expected side."""

import re
from collections import Counter

from cohortgate.clinical_text import SideMention, Stance, side_mentions
from cohortgate.tasks.vlm.patterns import diagnosis
from cohortgate.tasks.vlm.patterns.answer import Answer
from cohortgate.tasks.vlm.specs import TaskSpec

_SIDES = ("left", "right", "bilateral")
_WIDESPREAD = re.compile(
    r"\b(?:diffuse(?:ly)?|widespread|generali[sz]ed|symmetric(?:al(?:ly)?)?)\b", re.IGNORECASE
)


def _expected(spec: TaskSpec) -> str:
    return spec.ground_truth.laterality.strip().lower()


def _with_the_diagnosis(answer: Answer, sides: list[SideMention]) -> list[SideMention]:
    phrase = answer.reading.phrase_number
    phrases = {phrase(at) for start, end in diagnosis.mentions(answer) for at in (start, end - 1)}
    return [own for own in sides if phrase(own.position) in phrases]


def _is_widespread(answer: Answer) -> bool:
    return bool(_WIDESPREAD.search(answer.reading.showing(Stance.ASSERTED)))


def _is_bilateral(answer: Answer, sides: list[SideMention]) -> bool:
    placed = [own for own in sides if own.role == "finding"]
    everywhere = {own.side for own in placed}
    if "bilateral" in everywhere or everywhere >= {"left", "right"}:
        return True
    if _with_the_diagnosis(answer, placed):
        return False
    # A normal study speaks of both sides only to call them normal.
    return _is_widespread(answer) or (not placed and any(own.side == "bilateral" for own in sides))


def is_correct(answer: Answer) -> bool:
    expected = _expected(answer.spec)
    if expected not in _SIDES:
        return True
    sides = side_mentions(answer.reading)
    if expected == "bilateral":
        return _is_bilateral(answer, sides)
    placed = [own for own in sides if own.role == "finding"] or [own for own in sides if own.role == "name"]
    deciding = _with_the_diagnosis(answer, placed) or [own for own in placed if own.side != "bilateral"]
    votes = Counter[str](own.side for own in deciding)
    return 2 * votes[expected] > votes.total()


def never_states_side(spec: TaskSpec) -> bool:
    """Return whether the task expects a side while its reference solution gives none."""
    if _expected(spec) not in _SIDES or not spec.reference_solution.strip():
        return False
    answer = Answer(spec, spec.reference_solution)
    if _expected(spec) == "bilateral":
        return not is_correct(answer)
    return not any(side_mentions(answer.reading, stance) for stance in (Stance.ASSERTED, Stance.HEDGED))
