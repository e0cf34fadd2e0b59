"""Physicians' grades, and the trials that each one speaks of."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, field_validator

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.validation import Lenient, Share, Text
from cohortgate.formats.documents import read_jsonl
from cohortgate.tasks.vlm.adjudication import Reviewer, records
from cohortgate.tasks.vlm.analysis.runs import grouped
from cohortgate.tasks.vlm.records import DIMENSIONS, FailureClass, Grade


class PhysicianGrade(Lenient):
    task_id: Text
    model: Text | None = None
    trial: NonNegativeInt | None = None
    """The trial that was read. Without it, the grade holds for every trial of the task."""
    grader_id: Reviewer = ""
    passed: bool | None = None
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


def read_physician_grades(path: Path, models: Collection[str], run: str) -> Sequence[PhysicianGrade]:
    """Read JSON Lines or tier-3 records, which grade the answers of `models` in the folder called `run`."""
    is_yaml = path.is_dir() or path.suffix.lower() in (".yaml", ".yml")
    written = _tier_3(path, run) if is_yaml else ((f"{path}, line {n}", own) for n, own in read_jsonl(path))
    grades = []
    by_reader: dict[tuple[str, str], list[tuple[str, PhysicianGrade]]] = {}
    for where, record in written:
        grade = PhysicianGrade.parse(record, source=where)
        if "failure_class" not in record:
            raise InputError(f"{where}: failure_class is missing. Add it, as null for a pass.")
        if grade.model is None and len(models) > 1:
            raise InputError(
                f"{where}: it does not say whose answer was graded ({listing(models)}). "
                "Add `model` to each grade, or choose the model with --model."
            )
        own = by_reader.setdefault((grade.task_id, grade.grader_id), [])
        if twin := next((place for place, earlier in own if earlier.covers(grade)), None):
            raise InputError(
                f"{where}: this grader's grade of {grade.task_id} is also "
                f"{'in' if is_yaml else 'on'} {twin.removeprefix(f'{path}, ')}. "
                "Keep one, or tell them apart by `trial`, `model` or `grader_id`."
            )
        own.append((where, grade))
        grades.append(grade)
    return grades


def _tier_3(path: Path, run: str) -> list[tuple[str, Any]]:
    """Return one run's records: those in the very folder that was given, or else those filed under `run`."""
    by_run = grouped(records(path, 3), lambda own: str(own.content.get("eval_id", own.file.parent.name)))
    if not by_run:
        raise InputError(
            f"{path} holds no tier-3 record. Give physicians' grades, as adjudication files with "
            "`adjudication_tier: 3` or as a JSON Lines file."
        )
    first, *others = by_run.values()
    is_chosen = not others and all(path in (own.file, own.file.parent) for own in first)
    if not is_chosen and run not in by_run:
        raise InputError(
            f"{path} holds tier-3 records of {listing(by_run)}, but the grades are in a folder called {run}. "
            "Give --human the one folder of records that are about these answers."
        )
    return [
        (str(file), {"grader_id": content.get("reviewer")} | content)
        for file, content in (first if is_chosen else by_run[run])
    ]
