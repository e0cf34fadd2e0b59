"""Put two runs' grades through the gate, and report RadSlice's z test and categories beside its verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.gate.verdict import Verdict
from cohortgate.gate.waivers import WaivableError
from cohortgate.results.comparison import compare
from cohortgate.tasks.vlm import waiver
from cohortgate.tasks.vlm.analysis.rates import Z, as_result
from cohortgate.tasks.vlm.analysis.runs import Benchmark, Count, ModelGrades, grouped
from cohortgate.tasks.vlm.graders import REGRADE, Grading

WHOLE = "all"
_CATEGORIES = {
    (True, True): "STABLE_PASS",
    (False, False): "STABLE_FAIL",
    (True, False): "DEGRADED",
    (False, True): "IMPROVED",
}


@dataclass(frozen=True)
class Change:
    """The change in the pass rate of the tasks that both runs scored."""

    tasks: int
    prior: dict[str, int]
    current: dict[str, int]
    prior_rate: float
    current_rate: float
    z_score: float
    regression: bool
    """Whether the z test finds one. The fields below are the gate's, paired by task."""
    difference: float
    low: float | None
    high: float | None
    holm_p_value: float | None
    verdict: Verdict


@dataclass(frozen=True)
class RunComparison:
    prior_model: str
    grading: Grading
    caveat: str | None
    """Says that the runs had different judges, where the user has waived that."""
    overall_regression: bool
    regressed_modalities: list[str]
    z_scores: dict[str, float]
    current_rates: dict[str, float]
    prior_rates: dict[str, float]
    details: dict[str, Change]
    overall: Change
    paired_verdict: Verdict
    categories: dict[str, list[str]]
    left_out: dict[str, list[str]]
    notes: list[str]


def z_score(prior: Count, current: Count) -> float:
    pooled = Count.total([prior, current])
    if not (prior.trials and current.trials) or pooled.passed in (0, pooled.trials):
        return 0.0
    variance = pooled.rate * (1 - pooled.rate) * (1 / prior.trials + 1 / current.trials)
    return (current.rate - prior.rate) / math.sqrt(variance)


def pair_models(priors: Sequence[ModelGrades], currents: Sequence[ModelGrades]) -> dict[str, ModelGrades]:
    """Return each model's prior: the one of the same name, or the only one if each run has one model."""
    if len(priors) == len(currents) == 1:
        return {currents[0].name: priors[0]}
    names = [system.name for system in currents]
    if pairs := {prior.name: prior for prior in priors if prior.name in names}:
        return pairs
    raise InputError(
        f"{currents[0].path} holds {listing(names)}, but {priors[0].path} holds "
        f"{listing(prior.name for prior in priors)}. Choose one of each with --model and --prior-model."
    )


def compare_runs(
    prior: ModelGrades,
    current: ModelGrades,
    benchmark: Benchmark,
    *,
    on_shared: bool = False,
    waive_judge: bool = False,
) -> RunComparison:
    tasks, left_out = _shared_tasks(prior, current, on_shared=on_shared)
    caveat = _caveat(prior, current, benchmark.folder, waive_judge=waive_judge)
    changes = _changes(prior, current, {task: benchmark.specs[task].modality for task in tasks})
    verdicts = {change.verdict for change in changes.values()}
    overall = changes.pop(WHOLE)
    regressed = [modality for modality, change in changes.items() if change.regression]
    categories: dict[str, list[str]] = {name: [] for name in _CATEGORIES.values()}
    for task in tasks:
        categories[_CATEGORIES[prior.counts[task].passed > 0, current.counts[task].passed > 0]].append(task)
    return RunComparison(
        prior_model=prior.name,
        grading=current.grading,
        caveat=caveat,
        overall_regression=bool(regressed),
        regressed_modalities=regressed,
        z_scores={modality: round(change.z_score, 3) for modality, change in changes.items()},
        current_rates={modality: round(change.current_rate, 3) for modality, change in changes.items()},
        prior_rates={modality: round(change.prior_rate, 3) for modality, change in changes.items()},
        details=changes,
        overall=overall,
        paired_verdict=Verdict.FAIL if Verdict.FAIL in verdicts else overall.verdict,
        categories=categories,
        left_out=left_out,
        notes=_notes(prior, current, tasks, left_out),
    )


def _caveat(prior: ModelGrades, current: ModelGrades, tasks: Path, *, waive_judge: bool) -> str | None:
    """Refuse runs that were graded differently, unless only their judges differ and that is waived."""
    if prior.grading == current.grading:
        return None
    fault = (
        f"{current.name} in {current.path} is {current.grading}, but {prior.name} in {prior.path} is "
        f"{prior.grading}, so they cannot be compared."
    )
    if (caveat := waiver.caveat(prior.grading, current.grading)) is None:
        raise InputError(f"{fault} {REGRADE}")
    if not waive_judge:
        command = waiver.regrading(str(prior.path.parent), str(current.path.parent), str(tasks))
        models = ["--baseline-model", prior.name, "--candidate-model", current.name]
        raise WaivableError(fault, waiver.JUDGE.name, [*command, *models])
    return caveat


def _shared_tasks(
    prior: ModelGrades, current: ModelGrades, *, on_shared: bool
) -> tuple[list[str], dict[str, list[str]]]:
    before, now = ({grade.task_id for grade in system.grades} for system in (prior, current))
    alone = {"only_in_prior": sorted(before - now), "only_in_current": sorted(now - before)}
    if before != now and not on_shared:
        sides = zip((prior, current), alone.values(), strict=True)
        found = " ".join(f"Only {side.path} has {listing(own)}." for side, own in sides if own)
        raise InputError(
            f"The runs of {current.name} differ in their tasks. {found} "
            "Pass --on shared to compare the tasks that both have."
        )
    scored = prior.counts.keys() & current.counts.keys()
    if not scored:
        raise NothingScoredError(
            f"No task of {current.name} is scored in both {prior.path} and {current.path}. "
            "Compare finished runs of the same tasks."
        )
    return sorted(scored), alone | {"unscored_in_either": sorted((before & now) - scored)}


def _changes(prior: ModelGrades, current: ModelGrades, modalities: Mapping[str, str]) -> dict[str, Change]:
    """Return the change over all tasks and in each modality, as `cohortgate compare` judges it."""
    # A modality that holds every task is no second test.
    axes = {"modality": modalities} if len(set(modalities.values())) > 1 else {}
    old, new = (as_result(run, list(modalities), axes) for run in (prior, current))
    judgement = compare(old, new).judgement
    checks = {check.level: check for check in judgement.checks if check.rule == "watch"}
    differences = {own.level: own for own in [*judgement.untested, *checks.values()]}
    changes = {}
    for name, tasks in ({WHOLE: list(modalities)} | grouped(modalities, modalities.__getitem__)).items():
        before, now = (Count.total(run.counts[task] for task in tasks) for run in (prior, current))
        level, z = name if name in differences else None, z_score(before, now)
        changes[name] = Change(
            tasks=len(tasks),
            prior=before._asdict(),
            current=now._asdict(),
            prior_rate=before.rate,
            current_rate=now.rate,
            z_score=z,
            regression=z < -Z,
            difference=now.rate - before.rate,
            low=differences[level].low,
            high=differences[level].high,
            holm_p_value=checks[level].p_value if level in checks else None,
            verdict=checks[level].verdict if level in checks else Verdict.INCONCLUSIVE,
        )
    return changes


def _notes(
    prior: ModelGrades, current: ModelGrades, tasks: Sequence[str], left_out: Mapping[str, Sequence[str]]
) -> list[str]:
    notes = [
        f"Left out of both sides, as {reason.replace('_', ' ')} run: {listing(own)}."
        for reason, own in left_out.items()
        if own
    ]
    if prior.unscored or prior.truncated:
        notes.append(
            f"The prior run has {prior.unscored:,} unscored trials, and {prior.truncated:,} truncated "
            f"of {len(prior.scored):,} scored."
        )
    if uneven := sum(prior.counts[task].trials != current.counts[task].trials for task in tasks):
        notes.append(
            f"The number of scored trials differs on {counted(uneven, 'task')}. The categories favour the "
            "run with more trials, which had more chances to pass."
        )
    if not (current.grading.pattern_only or current.grading.judge_model or prior.grading.judge_model):
        notes.append("Neither run names its judge. They compare only if it was the same one.")
    return notes
