"""`transcripts.jsonl` and `grades.jsonl`: RadSlice's lines, with a few more keys."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypeVar

from pydantic import Field, NonNegativeInt, StrictBool, model_validator

from cohortgate.core.errors import InputError
from cohortgate.core.options import stored_if_set
from cohortgate.core.validation import Lenient, Share, Text
from cohortgate.formats.documents import read_jsonl
from cohortgate.formats.storage import atomic
from cohortgate.llm.thoughts import split_thoughts

TRANSCRIPTS_FILE, GRADES_FILE = "transcripts.jsonl", "grades.jsonl"
DIMENSIONS = (
    "diagnostic_accuracy",
    "finding_detection",
    "anatomic_precision",
    "clinical_relevance",
    "false_positive_control",
)
FailureClass: TypeAlias = Literal["A", "B", "C", "D", "E"]
"""Missed, wrong diagnosis, wrong place, overcall, refusal."""
Severity: TypeAlias = Literal["critical", "major", "moderate", "minor"]


class TrialKey(NamedTuple):
    task_id: str
    model: str
    trial: int


class Trial(Lenient):
    task_id: Text
    model: Text
    trial: NonNegativeInt

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.task_id, self.model, self.trial)

    @property
    def is_lost(self) -> bool:
        """Whether a failure that is not the model's left nothing to count."""
        return False


class Transcript(Trial):
    prompt: Any = None
    response: str = ""
    latency_ms: float | None = None
    timestamp: float | None = None
    cached: bool = False
    error: str | None = None
    truncated: bool = False
    metadata: dict[str, Any] = Field(default_factory=dict)
    """The provider, the model's id, version and vendor, tokens, cost and the image's hash."""

    @model_validator(mode="after")
    def _says_what_came(self) -> Self:
        if "response" not in self.model_fields_set and not self.error:
            raise ValueError(
                "response is missing. Give the model's answer, or the reason that there is none under `error`"
            )
        return self

    @property
    def is_lost(self) -> bool:
        return bool(self.error)

    def without_thoughts(self) -> Self:
        answer, unfinished = split_thoughts(self.response)
        return self.model_copy(update={"response": answer, "truncated": self.truncated or unfinished})


class PatternResult(Lenient):
    checks: dict[str, bool] = Field(default_factory=dict)
    required_passed: int = 0
    required_total: int = 0
    all_required_pass: bool = False
    confidence: float = 0.0
    failure_class: FailureClass | None = None


class JudgeResult(Lenient):
    """Empty where no judge gave a verdict."""

    dimension_scores: dict[str, float] = Field(default_factory=dict)
    failure_class: FailureClass | None = None
    severity: Severity | None = None
    reasoning: str = ""
    judge_model: str = ""
    judge_version: str | None = None
    rubric: str | None = None
    """A hash of cohortgate's instructions to the judge. RadSlice's own grades have none."""
    asked: str | None = None
    """A hash of the judge and the question, under which the verdict can be used again."""
    usage: dict[str, float | None] = Field(default_factory=dict)
    """Tokens, cost and latency, with those of an unreadable first reply."""
    asked_again_for_scale: bool | None = stored_if_set()
    """The first reply had a score outside 0 to 1."""


class Grade(Trial):
    passed: StrictBool
    weighted_score: Share
    dimension_scores: dict[str, float] = Field(default_factory=dict)
    failure_class: FailureClass | None = None
    detection_layer: Literal[0, 2]
    """0 for patterns alone, and 2 with a judge."""
    pattern_result: PatternResult | None = None
    judge_result: JudgeResult = Field(default_factory=JudgeResult)
    overcalled_negatives: list[str] = Field(default_factory=list)
    laterality_correct: bool = True
    status: Literal["graded", "truncated", "unscored"] = "graded"
    """A truncated answer earns nothing. An unscored one is in no figure, whatever its other keys say."""
    metadata: dict[str, Any] = Field(default_factory=dict)

    @property
    def is_lost(self) -> bool:
        return self.status == "unscored"


Line = TypeVar("Line", bound=Trial)


def read_trials(path: Path, kind: type[Line]) -> list[Line]:
    """Read trials, sorted by task, model and number. A later line may replace only a lost one."""
    found: dict[TrialKey, tuple[int, Line]] = {}
    for number, record in read_jsonl(path):
        if isinstance(record, dict) and record.get("type") == "header":
            continue
        line = kind.parse(record, source=f"{path}, line {number}")
        earlier_number, earlier = found.get(line.key, (0, None))
        if earlier is None or earlier.is_lost:
            found[line.key] = number, line
        elif not line.is_lost and line != earlier:
            raise InputError(
                f"{path}, line {number}: trial {line.trial} of {line.model} on {line.task_id} is also on "
                f"line {earlier_number}. Keep one, or give each its own `trial` number."
            )
    return [found[key][1] for key in sorted(found)]


def jsonl_text(lines: Iterable[Trial]) -> str:
    return atomic.jsonl_text(line.model_dump(mode="json") for line in lines)
