"""Layer 0: grading by patterns, with no judge."""

from cohortgate.tasks.vlm.patterns.grading import VERSION, PatternGrade, check, turns_on_a_choice
from cohortgate.tasks.vlm.patterns.laterality import never_states_side
from cohortgate.tasks.vlm.patterns.search import PatternTimeoutError

__all__ = [
    "VERSION",
    "PatternGrade",
    "PatternTimeoutError",
    "check",
    "never_states_side",
    "turns_on_a_choice",
]
