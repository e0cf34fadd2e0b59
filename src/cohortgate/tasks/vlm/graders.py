"""What gave a grade. Its description is in the definition's fingerprint, so the wording is fixed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cohortgate.core.errors import InputError, listing
from cohortgate.tasks.vlm.records import Grade

PATTERN_ONLY = "pattern-only"
UNJUDGED = "The judge did not grade it."
REGRADE = "Grade the transcripts again in one way, with `cohortgate vlm grade`."


@dataclass(frozen=True)
class Grading:
    """The judge and patterns behind a grade. Grades compare only where this is the same."""

    pattern_only: bool
    judge_model: str | None = None
    judge_version: str | None = None
    rubric: str | None = None
    patterns_version: str | None = None

    @classmethod
    def of(cls, grade: Grade) -> Self:
        judge, version = grade.judge_result, grade.metadata.get("patterns_version")
        patterns = str(version) if version else None
        if grade.detection_layer == 0:
            return cls(pattern_only=True, patterns_version=patterns)
        return cls(False, judge.judge_model or None, judge.judge_version, judge.rubric, patterns)

    @classmethod
    def shared_by(cls, grades: Sequence[Grade], *, source: str) -> Self:
        # No judge reads a truncated answer, so its line need not name one.
        scored = [grade for grade in grades if not grade.is_lost]
        ways = Counter(map(cls.of, [g for g in scored if g.status == "graded"] or scored or grades))
        if len(ways) > 1:
            found = listing(sorted(f"{count:,} {way}" for way, count in ways.items()))
            raise InputError(
                f"{source} cannot be pooled, since they are {found}. {REGRADE} "
                "If the judge's version has changed, name a new folder and add --no-cache."
            )
        return next(iter(ways))

    def __str__(self) -> str:
        name = PATTERN_ONLY if self.pattern_only else f"judged by {self.judge_model or 'an unnamed judge'}"
        parts = {"version": self.judge_version, "rubric": self.rubric, "patterns": self.patterns_version}
        details = ", ".join(f"{part} {value}" for part, value in parts.items() if value)
        return f"{name} ({details})" if details else name


def without_fallbacks(grades: Sequence[Grade]) -> list[Grade]:
    """Mark as unscored the trials where RadSlice's judge failed and it fell back on patterns."""
    judged = {grade.model for grade in grades if grade.detection_layer == 2}
    lost = {"status": "unscored", "detection_layer": 2, "metadata": {"error": UNJUDGED}}
    return [
        grade.model_copy(update=lost)
        if grade.model in judged and grade.detection_layer == 0 and grade.status == "graded"
        else grade
        for grade in grades
    ]
