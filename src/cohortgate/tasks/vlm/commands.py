"""Grade saved answers, and audit the reference solutions."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cohortgate.core.errors import InputError, NothingScoredError, listing, suggestion
from cohortgate.core.task import Source
from cohortgate.execution.executor import Executor
from cohortgate.formats.documents import read_jsonl
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.ownership import check_ours
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.results.result import Result, check_bundle_folder
from cohortgate.results.scoring import score_with
from cohortgate.tasks.vlm import grading, rubric, saved
from cohortgate.tasks.vlm.graders import Grading
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.records import (
    GRADES_FILE,
    TRANSCRIPTS_FILE,
    Grade,
    Transcript,
    jsonl_text,
    read_trials,
)
from cohortgate.tasks.vlm.selection import select
from cohortgate.tasks.vlm.specs import TaskSpec

T = TypeVar("T")
SOURCE = "vlm options"


class Graded(NamedTuple):
    """The outcome of grading one model."""

    bundle: Path
    result: Result | NothingScoredError
    grades: list[Grade]

    @property
    def is_complete(self) -> bool:
        return bool(self.grades) and not any(grade.is_lost for grade in self.grades)


def transcripts_file(given: Path) -> Path:
    path = saved.saved_file(given, regrade=True)
    if saved.holds_grades(path):
        raise InputError(f"{path} holds grades. Give the {TRANSCRIPTS_FILE} that they were made from.")
    return path


def grade_transcripts(
    folder: Path, transcripts: Path, out: Path, cohort: Path | None, options: Mapping[str, Any]
) -> dict[str, Graded]:
    path = transcripts_file(transcripts)
    models = dict.fromkeys(line.model for line in read_trials(path, Transcript))
    chosen = chosen_models(models, VlmOptions.parse(options, source=SOURCE), path)
    return grade_models(folder, path, list(chosen), out, cohort, options)


def audit(folder: Path, cohort: Path | None, options: Mapping[str, Any]) -> tuple[list[Grade], list[str]]:
    """Grade the reference solutions, and return the grades with the tasks that have no solution."""
    parsed = VlmOptions.parse(options, source=SOURCE)
    specs = selected_tasks(folder, cohort, parsed)
    solved = {task: spec for task, spec in specs.items() if spec.reference_solution.strip()}
    if not solved:
        raise NothingScoredError(
            f"No task in {folder} has a reference_solution. Add a correct answer under that key to at least "
            "one task file."
        )
    lines = [
        Transcript(task_id=task, model="reference", trial=0, response=spec.reference_solution)
        for task, spec in solved.items()
    ]
    return grading.grade(solved, lines, parsed), [task for task in specs if task not in solved]


def selected_tasks(folder: Path, cohort: Path | None, options: VlmOptions) -> dict[str, TaskSpec]:
    return select(folder, None if cohort is None else read_cohort(cohort, options), options)[0]


def chosen_models(models: Mapping[str, T], options: VlmOptions, path: Path) -> dict[str, T]:
    if options.model is not None and options.model not in models:
        raise InputError(f"{path} has no model {options.model!r}. {suggestion(options.model, models)}")
    return {name: model for name, model in models.items() if options.model in (None, name)}


def model_folders(out: Path, models: Sequence[str]) -> dict[str, Path]:
    """Return a folder for each model, with a safe name."""
    folders = {name: out / (re.sub(r"[^\w.-]", "_", name).lstrip(".") or "_") for name in models}
    if len({str(folder).casefold() for folder in folders.values()}) < len(folders):
        raise InputError(f"Two of the models {listing(models)} would share a folder in {out}. Rename one.")
    return folders


def bundle_folders(out: Path, models: Sequence[str]) -> dict[str, Path]:
    """Return a bundle folder for each model, and check that it may be written."""
    folders = model_folders(out, models)
    for folder in folders.values():
        check_bundle_folder(folder)
    return folders


def earlier_grades(out: Path) -> list[Grade]:
    """Return the grades that `out` holds. Refuse a file with more in it, which rewriting would lose."""
    if not (path := out / GRADES_FILE).is_file():
        return []
    check_ours(path, _holds_only_grades)
    return read_trials(path, Grade)


def _holds_only_grades(path: Path) -> bool:
    return all(
        isinstance(own, dict) and own.keys() <= Grade.model_fields.keys() for _, own in read_jsonl(path)
    )


def grade_models(
    folder: Path,
    path: Path,
    models: Sequence[str],
    out: Path,
    cohort: Source | None,
    options: Mapping[str, Any],
) -> dict[str, Graded]:
    parsed = VlmOptions.parse(options, source=SOURCE)
    earlier = earlier_grades(out)
    _refuse_replacing([grade for grade in earlier if grade.model in models], parsed, out / GRADES_FILE)
    options = {"verdicts": out / GRADES_FILE, **options} if earlier else options
    grading.refuse_own_vendor([t for t in read_trials(path, Transcript) if t.model in models], parsed)
    found = {}
    for name, bundle in bundle_folders(out, models).items():
        try:
            result = score_with("vlm", folder, path, cohort, {**options, "model": name}, Executor(1))
        except NothingScoredError as error:
            found[name] = Graded(bundle, error, [])
            continue
        result.save(bundle)
        found[name] = Graded(bundle, result, read_trials(bundle / GRADES_FILE, Grade))
    if fresh := {grade.key: grade for own in found.values() for grade in own.grades}:
        write_file(out / GRADES_FILE, jsonl_text(({grade.key: grade for grade in earlier} | fresh).values()))
    return found


def _refuse_replacing(earlier: Sequence[Grade], options: VlmOptions, path: Path) -> None:
    """Refuse to overwrite another judge's grades, which were paid for. Pattern-only ones are free."""
    now = options.judge and (options.judge.model_id, rubric.version(options.judge))
    for grade in earlier:
        verdict = grade.judge_result
        if verdict.dimension_scores and (verdict.judge_model, verdict.rubric) != now:
            raise InputError(
                f"{path} holds grades that were {Grading.of(grade)}, which these would replace. "
                "Give that judge again, or name another folder."
            )
