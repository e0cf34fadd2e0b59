"""Everything that `vlm analyze` reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.tasks.vlm.analysis.blind_spots import BlindSpots, read_other_results
from cohortgate.tasks.vlm.analysis.comparison import RunComparison, compare_runs, pair_models
from cohortgate.tasks.vlm.analysis.rates import Rates, rates_of
from cohortgate.tasks.vlm.analysis.runs import (
    Benchmark,
    ModelGrades,
    fallback_notes,
    grading_notes,
    refuse_changed_tasks,
)
from cohortgate.tasks.vlm.graders import Grading


@dataclass(frozen=True)
class ModelAnalysis:
    grading: Grading
    overall: Rates
    by_modality: dict[str, Rates]
    by_anatomy: dict[str, Rates]
    by_difficulty: dict[str, Rates]
    always_fail: list[str]
    blind_spots: BlindSpots | None
    regression: RunComparison | None
    notes: list[str]


@dataclass(frozen=True)
class Analysis:
    models: dict[str, ModelAnalysis]
    always_fail: list[str] | None
    """The tasks that every model always fails. None where some are judged and others pattern-only."""
    blind_spots: BlindSpots | None
    excluded: dict[str, str]
    notes: list[str]


def analyze(
    grades: Path,
    benchmark: Benchmark,
    *,
    ks: Sequence[int] = (),
    model: str | None = None,
    pool: bool = False,
    prior: Path | None = None,
    prior_model: str | None = None,
    on_shared: bool = False,
    waive_judge: bool = False,
    other_results: Path | None = None,
) -> Analysis:
    if prior is None and (prior_model or on_shared or waive_judge):
        raise InputError("--prior-model, --on and --waive need a run to compare with. Add --compare PRIOR.")
    specs, systems = benchmark.specs, benchmark.systems(grades, model=model, pool=pool)
    priors = benchmark.systems(prior, model=prior_model, pool=pool) if prior else []
    pairs = pair_models(priors, systems) if priors else {}
    refuse_changed_tasks([*pairs.values(), *systems])
    other = read_other_results(other_results, specs) if other_results else None
    models = {}
    for system in systems:
        grading, before = system.grading, pairs.get(system.name)
        overall, by_axis = rates_of(system, specs, sorted(set(ks)) or [_usual_trials(system)])
        failing = [task for task, count in system.counts.items() if not count.passed]
        models[system.name] = ModelAnalysis(
            grading=grading,
            overall=overall,
            by_modality=by_axis["modality"],
            by_anatomy=by_axis["anatomy"],
            by_difficulty=by_axis["difficulty"],
            always_fail=failing,
            blind_spots=other.blind_spots(failing, specs) if other else None,
            regression=compare_runs(before, system, benchmark, on_shared=on_shared, waive_judge=waive_judge)
            if before
            else None,
            notes=[
                *_coverage_notes(system, overall, benchmark),
                *_interval_notes(system, by_axis, benchmark),
            ],
        )
    notes = [*grading_notes(systems), *fallback_notes(pairs.values()), *benchmark.exclusion_notes()]
    unpaired = [system.name for system in systems if priors and system.name not in pairs]
    unpaired += [system.name for system in priors if system.name not in {p.name for p in pairs.values()}]
    if unpaired:
        notes.append(f"Not compared, since only one run has them: {listing(unpaired)}.")
    everywhere = None
    if len({own.grading.pattern_only for own in models.values()}) == 1:
        everywhere = sorted(set.intersection(*(set(own.always_fail) for own in models.values())))
    shared = other.blind_spots(everywhere, specs) if other and everywhere is not None else None
    return Analysis(models, everywhere, shared, dict(benchmark.excluded), notes)


def _usual_trials(system: ModelGrades) -> int:
    """Return the commonest number of trials that a model was given on a task."""
    trials = Counter(Counter((grade.task_id, grade.model) for grade in system.grades).values())
    return max(trials, key=lambda number: (trials[number], number))


def _coverage_notes(system: ModelGrades, overall: Rates, benchmark: Benchmark) -> list[str]:
    notes = []
    attempted = {grade.task_id for grade in system.grades}
    if absent := sorted(benchmark.specs.keys() - benchmark.excluded.keys() - attempted):
        notes.append(f"No grades for {counted(len(absent), 'task')}: {listing(absent, limit=5)}.")
    if lost := sorted(attempted - system.counts.keys()):
        notes.append(f"No scored trial for {counted(len(lost), 'task')}: {listing(lost)}.")
    for k, rate in overall.pass_at.items():
        if short := overall.tasks - rate.tasks:
            notes.append(
                f"pass@{k} and pass^{k} leave out {counted(short, 'task')} with under {k} scored trials."
            )
    return notes


def _interval_notes(
    system: ModelGrades, by_axis: Mapping[str, Mapping[str, Rates]], benchmark: Benchmark
) -> list[str]:
    notes = []
    if any(1 < rates.tasks < MIN_PATIENTS for levels in by_axis.values() for rates in levels.values()):
        notes.append(f"An interval from under {MIN_PATIENTS} tasks may be too narrow.")
    images = Counter(benchmark.specs[task].image_ref for task in system.counts)
    if sharing := sum(number for number in images.values() if number > 1):
        notes.append(
            f"{sharing:,} tasks share an image with another, but the intervals treat them as independent."
        )
    return notes
