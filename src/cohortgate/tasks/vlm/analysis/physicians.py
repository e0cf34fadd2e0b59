"""Physicians' grades, and the trials that each one speaks of."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, field_validator

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.validation import Lenient, Share, Text
from cohortgate.formats.documents import read_jsonl
from cohortgate.tasks.vlm.records import DIMENSIONS, FailureClass, Grade


class PhysicianGrade(Lenient):
    task_id: Text
    model: Text | None = None
    trial: NonNegativeInt | None = None
    """The trial that was read. Without it, the grade holds for every trial of the task."""
    grader_id: str = ""
    failure_class: FailureClass | None = None
    dimension_scores: dict[str, Share] = Field(default_factory=dict)

    @field_validator("failure_class", mode="before")
    @classmethod
    def _as_typed(cls, label: Any) -> Any:
        label = label.strip().upper() if isinstance(label, str) else label
        return None if label in ("", "PASS") else label

    @field_validator("dimension_scores")
    @classmethod
    def _known_dimensions(cls, scores: dict[str, float]) -> dict[str, float]:
        if unknown := [name for name in scores if name not in DIMENSIONS]:
            raise ValueError(f"unknown dimension {unknown[0]!r}. {suggestion(unknown[0], DIMENSIONS)}")
        return scores

    def covers(self, other: "Grade | PhysicianGrade") -> bool:
        mine, theirs = (self.task_id, self.model, self.trial), (other.task_id, other.model, other.trial)
        return all(None in pair or pair[0] == pair[1] for pair in zip(mine, theirs, strict=True))


def read_physician_grades(path: Path, models: Collection[str]) -> Sequence[PhysicianGrade]:
    """Read a JSON Lines file of grades. `models` are those whose answers the physicians may have read."""
    grades = []
    by_reader: dict[tuple[str, str], list[tuple[int, PhysicianGrade]]] = {}
    for number, record in read_jsonl(path):
        where = f"{path}, line {number}"
        grade = PhysicianGrade.parse(record, source=where)
        if "failure_class" not in record:
            raise InputError(f"{where}: failure_class is missing. Add it, as null for a pass.")
        if grade.model is None and len(models) > 1:
            raise InputError(
                f"{where}: it does not say whose answer was graded ({listing(models)}). "
                "Add `model` to each line, or choose the model with --model."
            )
        own = by_reader.setdefault((grade.task_id, grade.grader_id), [])
        if twin := next((line for line, earlier in own if earlier.covers(grade)), None):
            raise InputError(
                f"{where}: this grader's grade of {grade.task_id} is also on line {twin}. "
                "Keep one, or tell them apart by `trial`, `model` or `grader_id`."
            )
        own.append((number, grade))
        grades.append(grade)
    return grades
