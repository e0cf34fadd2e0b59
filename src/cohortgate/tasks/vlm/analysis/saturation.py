"""Tasks that no longer tell models apart, and the moves between suites that a history of runs suggests."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.tasks.vlm.analysis.runs import (
    Benchmark,
    Count,
    ModelGrades,
    grades_file,
    grading_notes,
    grouped,
    refuse_changed_tasks,
)
from cohortgate.tasks.vlm.analysis.suites import CountedRun, Membership, Suites, SuitesFile
from cohortgate.tasks.vlm.graders import PATTERN_ONLY, REGRADE, Grading
from cohortgate.tasks.vlm.records import jsonl_text

Run: TypeAlias = Mapping[str, ModelGrades]
_RETIRE_AFTER = 5
_WEAK_BELOW = 0.5
_WEAK_MODELS = 2


@dataclass(frozen=True)
class TaskHistory:
    """One model's record on one task, over the runs."""

    streak: int
    """The latest runs in a row in which every scored trial passed."""
    pass_rate: float | None
    saturated: bool


@dataclass(frozen=True)
class RunCoverage:
    run: str
    model: str
    grading: Grading
    tasks: int
    total_grades: int
    unscored: int
    truncated: int
    truncated_rate: float | None


@dataclass(frozen=True)
class Share:
    tasks: int
    saturated: int
    saturation_rate: float


@dataclass(frozen=True)
class Saturation:
    threshold: float
    min_runs: int
    runs: list[RunCoverage]
    saturated_tasks: list[str]
    overall: Share
    by_modality: dict[str, Share]
    tasks: dict[str, dict[str, TaskHistory]]
    promotions: list[str]
    retirements: list[str]
    excluded: dict[str, str]
    notes: list[str]


def saturation(
    paths: Sequence[Path],
    benchmark: Benchmark,
    *,
    threshold: float = 0.95,
    min_runs: int = 3,
    suites: Path | None = None,
    update: bool = False,
) -> Saturation:
    """Find the saturated tasks, and propose moves between suites. `paths` are the runs, oldest first."""
    if update and suites is None:
        raise InputError("--update needs a file to write. Add --suites FILE.")
    runs = _read_runs(paths, benchmark)
    systems = [system for run in runs for system in run.values()]
    models = sorted({system.name for system in systems})
    tasks = {
        task: {model: _history(_counts(runs, model, task), threshold, min_runs) for model in models}
        for task in sorted({task for system in systems for task in system.counts})
    }
    saturated = [task for task, own in tasks.items() if all(history.saturated for history in own.values())]
    notes = [*grading_notes(systems), *benchmark.exclusion_notes()]
    if len(runs) < min_runs:
        notes.append(f"No task can saturate in {counted(len(runs), 'run')}, since that takes {min_runs}.")
    elif absent := [model for model in models if any(model not in run for run in runs[-min_runs:])]:
        notes.append(f"No task can saturate, since a recent run lacks {listing(absent)}.")

    file = SuitesFile.read(suites, may_be_new=update) if suites else None
    known = file.suites if file else Suites()
    fresh = _uncounted(runs, known.counted_runs, suites)
    if skipped := len(runs) - len(fresh):
        notes.append(f"The counters in {suites} already include {counted(skipped, 'run')} of these.")
    members = _counted(known, list(tasks), fresh)
    open_to_move = [task for task, member in members.items() if member.suite == "capability"]
    retirements = [task for task in open_to_move if members[task].consecutive_all_pass >= _RETIRE_AFTER]
    promotions = []
    if len({system.grading for system in systems if system.scored}) > 1:
        notes.append(
            "No promotion is proposed, since the models were not graded in the same way. A gap between them "
            "may come from the judges."
        )
    else:
        promotions = [t for t in open_to_move if t not in retirements and _discriminates(runs, models, t)]
    if file and update:
        for suite, moved in (("regression", promotions), ("retired", retirements)):
            members |= {task: members[task].model_copy(update={"suite": suite}) for task in moved}
        file.update(members, [_record(run) for run in fresh], benchmark.specs)

    def share(own: Sequence[str]) -> Share:
        number = len(set(own).intersection(saturated))
        return Share(len(own), number, number / len(own))

    by_modality = grouped(tasks, lambda task: benchmark.specs[task].modality)
    return Saturation(
        threshold=threshold,
        min_runs=min_runs,
        runs=[_coverage(system) for system in systems],
        saturated_tasks=saturated,
        overall=share(list(tasks)),
        by_modality={modality: share(own) for modality, own in by_modality.items()},
        tasks=tasks,
        promotions=promotions,
        retirements=retirements,
        excluded=dict(benchmark.excluded),
        notes=notes,
    )


def _read_runs(paths: Sequence[Path], benchmark: Benchmark) -> list[Run]:
    files = [grades_file(path).resolve() for path in paths]
    if twice := [path for path, file in zip(paths, files, strict=True) if files.count(file) > 1]:
        raise InputError(f"{twice[0]} is given twice, and would count as two runs. Give each run once.")
    runs: list[Run] = [{system.name: system for system in benchmark.systems(path)} for path in paths]
    scored = [system for run in runs for system in run.values() if system.scored]
    refuse_changed_tasks(scored)
    first_of: dict[str, ModelGrades] = {}
    for system in scored:
        other = first_of.setdefault(system.name, system)
        if system.grading.pattern_only != scored[0].grading.pattern_only:
            other = scored[0]
        if other.grading != system.grading:
            raise InputError(
                f"{system.name} in {system.path} is {system.grading}, but {other.name} in {other.path} is "
                f"{other.grading}, so they cannot be pooled. {REGRADE}"
            )
    return runs


def _counts(runs: Sequence[Run], model: str, task: str) -> list[Count | None]:
    return [run[model].counts.get(task) if model in run else None for run in runs]


def _history(counts: Sequence[Count | None], threshold: float, min_runs: int) -> TaskHistory:
    streak = len(list(takewhile(lambda count: count and count.is_perfect, reversed(counts))))
    pooled = Count.total(filter(None, counts))
    saturated = streak >= min_runs and pooled.rate >= threshold
    return TaskHistory(streak, pooled.rate if pooled.trials else None, saturated)


def _discriminates(runs: Sequence[Run], models: Sequence[str], task: str) -> bool:
    """Return whether a task tells models apart: by their latest results, some are weak and one is not."""
    rates = [own[-1].rate for model in models if (own := list(filter(None, _counts(runs, model, task))))]
    weak = sum(rate < _WEAK_BELOW for rate in rates)
    return max(1, min(_WEAK_MODELS, len(rates) - 1)) <= weak < len(rates)


def _record(run: Run) -> CountedRun:
    text = jsonl_text(grade for system in run.values() for grade in system.grades)
    grading = {name: str(system.grading) for name, system in run.items() if system.scored}
    return CountedRun(sha256=hashlib.sha256(text.encode()).hexdigest(), grading=grading)


def _uncounted(runs: Sequence[Run], earlier: Sequence[CountedRun], path: Path | None) -> list[Run]:
    hashes, fresh = [record.sha256 for record in earlier], list[Run]()
    for run in runs:
        record, file = _record(run), next(iter(run.values())).path
        if record.sha256 in hashes:
            if fresh:
                raise InputError(
                    f"{path} has counted {file}, but not the run given before it. "
                    "Give the runs oldest first, and leave out those older than the counted ones."
                )
            hashes.remove(record.sha256)
            continue
        for model, grading in record.grading.items():
            for name, former in (pair for old in earlier for pair in old.grading.items()):
                screened = former.startswith(PATTERN_ONLY) or grading.startswith(PATTERN_ONLY)
                if former != grading and (name == model or screened):
                    raise InputError(
                        f"{path} counts runs of {name} that were {former}, but {model} in {file} is "
                        f"{grading}. Grade it in that way, or remove the counters and `counted_runs`."
                    )
        fresh.append(run)
    return fresh


def _counted(known: Suites, tasks: Sequence[str], runs: Sequence[Run]) -> dict[str, Membership]:
    """Return the counters, after these runs, of the tasks that are neither retired nor blocked."""
    members = {}
    for task in tasks:
        member = known.tasks.get(task) or Membership()
        if member.suite in ("retired", "blocked"):
            continue
        for run in runs:
            counts = [system.counts.get(task) for system in run.values()]
            failed = any(count and not count.is_perfect for count in counts)
            if failed or all(counts):
                member = member.after(all_passed=not failed)
        members[task] = member
    return members


def _coverage(system: ModelGrades) -> RunCoverage:
    scored = len(system.scored)
    return RunCoverage(
        run=str(system.path),
        model=system.name,
        grading=system.grading,
        tasks=len(system.counts),
        total_grades=scored,
        unscored=system.unscored,
        truncated=system.truncated,
        truncated_rate=system.truncated / scored if scored else None,
    )
