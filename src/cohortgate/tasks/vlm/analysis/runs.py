"""A file of grades, joined to its tasks and split by model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing, suggestion
from cohortgate.tasks.vlm.adjudication import excluded_tasks
from cohortgate.tasks.vlm.graders import REGRADE, UNJUDGED, Grading, without_fallbacks
from cohortgate.tasks.vlm.records import GRADES_FILE, Grade, read_trials
from cohortgate.tasks.vlm.specs import TaskSpec, read_specs

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items()))


class Count(NamedTuple):
    passed: int
    trials: int

    @classmethod
    def total(cls, counts: Iterable["Count"]) -> Self:
        kept = list(counts)
        return cls(sum(count.passed for count in kept), sum(count.trials for count in kept))

    @property
    def rate(self) -> float:
        return self.passed / self.trials

    @property
    def is_perfect(self) -> bool:
        return self.passed == self.trials


def has_passed(grade: Grade) -> bool:
    """Return whether a trial passed. A truncated answer fails, whatever its line says."""
    return grade.passed and grade.status == "graded"


def count_of(grades: Sequence[Grade]) -> Count:
    return Count(sum(map(has_passed, grades)), len(grades))


@dataclass(frozen=True)
class ModelGrades:
    """The grades of one model, or of several that the user pooled."""

    name: str
    path: Path
    grades: Sequence[Grade]

    @cached_property
    def scored(self) -> list[Grade]:
        return [grade for grade in self.grades if not grade.is_lost]

    @property
    def unscored(self) -> int:
        return len(self.grades) - len(self.scored)

    @property
    def truncated(self) -> int:
        return sum(grade.status == "truncated" for grade in self.grades)

    @cached_property
    def counts(self) -> dict[str, Count]:
        """The passes and trials of each task that has a scored trial."""
        return {task: count_of(own) for task, own in grouped(self.scored, lambda g: g.task_id).items()}

    @cached_property
    def grading(self) -> Grading:
        return Grading.shared_by(self.grades, source=f"{self.path}: the grades of {self.name}")


@dataclass(frozen=True)
class Benchmark:
    """The tasks, and the verdicts of those that adjudication took out."""

    folder: Path
    specs: Mapping[str, TaskSpec]
    excluded: Mapping[str, str]

    @classmethod
    def read(cls, folder: Path, adjudications: Path | None = None) -> Self:
        return cls(folder, read_specs(folder), excluded_tasks(adjudications) if adjudications else {})

    def systems(self, path: Path, *, model: str | None = None, pool: bool = False) -> list[ModelGrades]:
        """Read each model's grades from a file, or from a folder that holds one."""
        path = grades_file(path)
        grades = without_fallbacks(read_trials(path, Grade))
        models = sorted({grade.model for grade in grades})
        if model is not None:
            if model not in models:
                raise InputError(f"{path} has no model {model!r}. {suggestion(model, models)}")
            grades = [grade for grade in grades if grade.model == model]
        grades = [grade for grade in grades if grade.task_id not in self.excluded]
        if unknown := sorted({grade.task_id for grade in grades} - self.specs.keys()):
            raise InputError(
                f"{path} has grades for {counted(len(unknown), 'task')} that {self.folder} lacks: "
                f"{listing(unknown)}. Give --tasks the folder that the run used."
            )
        if all(grade.is_lost for grade in grades):
            cause = "is unscored" if grades else "is of an excluded task" if models else ""
            raise NothingScoredError(
                f"{path}: {f'every grade {cause}' if cause else 'there are no grades'}. "
                "Finish the run and its grading, or give another file."
            )
        by_model = grouped(grades, lambda grade: grade.model)
        if pool:
            return [ModelGrades(" + ".join(by_model), path, grades)]
        return [ModelGrades(name, path, own) for name, own in by_model.items()]

    def exclusion_notes(self) -> list[str]:
        known = [f"{task} ({verdict})" for task, verdict in self.excluded.items() if task in self.specs]
        notes = [f"Adjudication excludes {counted(len(known), 'task')}: {listing(known)}."] if known else []
        if unknown := [task for task in self.excluded if task not in self.specs]:
            notes.append(f"Adjudication excludes tasks that {self.folder} lacks: {listing(unknown)}.")
        return notes


def fallback_notes(systems: Iterable[ModelGrades]) -> list[str]:
    return [
        f"{system.path} has {counted(number, 'pattern-only grade')} of {system.name} among judged ones, left "
        f"out as unscored. If the judge saw only doubtful answers, the figures are biased. {REGRADE}"
        for system in systems
        if (number := sum(grade.metadata.get("error") == UNJUDGED for grade in system.grades))
    ]


def refuse_changed_tasks(systems: Iterable[ModelGrades]) -> None:
    """Refuse grades that record different task files or images under one task id."""
    seen: dict[tuple[str, str], tuple[object, Path]] = {}
    for system in systems:
        for grade in system.scored:
            for key, what in (("task_sha256", "task file"), ("image_sha256", "image")):
                if (now := grade.metadata.get(key)) is None:
                    continue
                before, path = seen.setdefault((grade.task_id, key), (now, system.path))
                if before != now:
                    raise InputError(
                        f"The {what} of {grade.task_id} changed between grades in {path} and {system.path}. "
                        "Run and grade both on the same version of the task, or leave the task out with "
                        "--exclude."
                    )


def grades_file(path: Path) -> Path:
    if path.is_dir() and not (path / GRADES_FILE).exists():
        raise InputError(f"{path} holds no {GRADES_FILE}. Give that file, or the folder that it is in.")
    return path / GRADES_FILE if path.is_dir() else path


def grading_notes(systems: Sequence[ModelGrades]) -> list[str]:
    gradings = {system.grading for system in systems if system.scored}
    notes = fallback_notes(systems)
    if any(grading.pattern_only for grading in gradings):
        notes.append("Pattern-only grades are a keyword screen that no judge has checked.")
    if len(gradings) > 1:
        notes.append("The models were not graded in the same way, so their figures do not compare.")
    return notes
