"""Set a run against the risk register: the misses that it adds, and what it shows of the open entries."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from cohortgate.core.errors import listing
from cohortgate.tasks.vlm.adjudication import HarmReview, harm_reviews
from cohortgate.tasks.vlm.analysis.register import Entry, RegisterFile
from cohortgate.tasks.vlm.analysis.runs import Benchmark, count_of, fallback_notes, grouped
from cohortgate.tasks.vlm.metrics import is_critical_miss
from cohortgate.tasks.vlm.records import FailureClass, Grade
from cohortgate.tasks.vlm.specs import TaskSpec

State: TypeAlias = Literal["new", "still shown", "fails otherwise", "no longer shown", "not tested"]
_MISSED = "A"
_MODALITIES = {"xray": "X-ray", "ct": "CT", "mri": "MRI", "ultrasound": "US"}


@dataclass(frozen=True)
class Risk:
    """What a run shows of one open entry."""

    id: str
    task_id: str
    severity: str
    state: State
    evidence: str
    tier4: dict[str, str | None] | None


@dataclass(frozen=True)
class Risks:
    campaign: str
    entries: list[Risk]
    not_open: list[str]
    notes: list[str]


def risks(
    grades: Path,
    benchmark: Benchmark,
    register: Path,
    *,
    adjudications: Path | None = None,
    campaign: str | None = None,
    model: str | None = None,
    update: bool = False,
) -> Risks:
    file, systems = RegisterFile.read(register, may_be_new=update), benchmark.systems(grades, model=model)
    campaign = campaign or systems[0].path.resolve().parent.name
    trials = grouped((grade for system in systems for grade in system.grades), lambda grade: grade.task_id)
    harms = {
        task: _noted(own) for task, own in (harm_reviews(adjudications) if adjudications else {}).items()
    }

    added, extended, ids = [], {}, file.free_ids()
    notes = [*fallback_notes(systems), *benchmark.exclusion_notes()]
    for task, own in trials.items():
        if not (models := sorted({grade.model for grade in _of_class(own, _MISSED)})):
            continue
        known = [entry for entry in file.entries if (entry.task_id, entry.label) == (task, _MISSED)]
        if recorded := [entry for entry in known if not _lacking(entry, models, campaign)]:
            if not any(entry.is_open for entry in known):
                notes.append(
                    f"{task} is missed, but {recorded[-1].id} is {recorded[-1].status} and already names "
                    f"{campaign}. If this is a later run, give it a name of its own with --campaign."
                )
            continue
        if entry := next((entry for entry in known if entry.is_open), None):
            extended[entry.id] = _lacking(entry, models, campaign)
            continue
        added.append({"id": next(ids)} | _new_entry(benchmark.specs[task], own, models, campaign))
        if known:
            notes.append(f"{task} is missed again, though {known[-1].id} is {known[-1].status}.")
    if update:
        file.update(added, extended, harms)

    def risk(entry: Entry, state: State, evidence: str) -> Risk:
        return Risk(entry.id, entry.task_id, entry.severity, state, evidence, harms.get(entry.task_id))

    found = [
        *(risk(own, "new", _shown(trials[own.task_id], _MISSED)) for own in map(Entry.model_validate, added)),
        *(
            risk(own, *_standing(own, trials.get(own.task_id, []), benchmark.excluded))
            for own in file.entries
            if own.is_open
        ),
    ]
    if stray := sorted(harms.keys() - {own.task_id for own in file.entries} - {own.task_id for own in found}):
        notes.append(f"These tasks have a tier-4 record, but no entry: {listing(stray)}.")
    if any(system.scored and system.grading.pattern_only for system in systems):
        notes.append(
            "Pattern-only grades can add an entry, but it takes a judge to show that a risk has gone. Grade "
            "the answers with a judge for that."
        )
    return Risks(campaign, found, [own.id for own in file.entries if not own.is_open], notes)


def _of_class(grades: Sequence[Grade], label: str) -> list[Grade]:
    return [grade for grade in grades if grade.status == "graded" and grade.failure_class == label]


def _lacking(entry: Entry, models: Sequence[str], campaign: str) -> dict[str, list[str]]:
    """Return the names that an entry's lists lack."""
    lacking = {
        "models_affected": [model for model in models if model not in entry.models_affected],
        "campaigns": [campaign] * (campaign not in entry.campaigns),
    }
    return {key: names for key, names in lacking.items() if names}


def _shown(grades: Sequence[Grade], label: str) -> str:
    counts = [
        f"{model} {len(found)}/{sum(not grade.is_lost for grade in own)}"
        for model, own in grouped(grades, lambda grade: grade.model).items()
        if (found := _of_class(own, label))
    ]
    return f"class {label} in {', '.join(counts)}"


def _standing(entry: Entry, grades: Sequence[Grade], excluded: Mapping[str, str]) -> tuple[State, str]:
    """Return an entry's state. It has gone only if each model that it names was judged on every trial."""
    if entry.task_id in excluded:
        return "not tested", f"left out by adjudication ({excluded[entry.task_id]})"
    if not entry.task_id or entry.label not in get_args(FailureClass):
        return "not tested", "the entry names no task, or no class from A to E"
    if not grades:
        return "not tested", "the run lacks the task"
    if _of_class(grades, entry.label):
        return "still shown", _shown(grades, entry.label)
    by_model = grouped(grades, lambda grade: grade.model)
    passes = "passes: " + ", ".join(
        "{} {}/{}".format(model, *count_of([grade for grade in own if not grade.is_lost]))
        for model, own in by_model.items()
    )
    if absent := [model for model in entry.models_affected if model not in by_model]:
        return "not tested", f"no trial of {listing(absent)}; {passes}"
    named = [grade for model in entry.models_affected or by_model for grade in by_model[model]]
    if unjudged := sum(grade.status != "graded" or grade.detection_layer != 2 for grade in named):
        return "not tested", f"{unjudged} of {len(named)} trials not judged; {passes}"
    return "no longer shown" if count_of(named).is_perfect else "fails otherwise", passes


def _new_entry(spec: TaskSpec, grades: Sequence[Grade], models: list[str], campaign: str) -> dict[str, Any]:
    misses = _of_class(grades, _MISSED)
    return {
        "created": datetime.datetime.now(datetime.UTC).date().isoformat(),
        "severity": "critical" if any(is_critical_miss(spec, grade) for grade in misses) else "high",
        "task_id": spec.id,
        "condition": spec.ground_truth.primary_diagnosis,
        "condition_id": spec.condition_id,
        "modality": _MODALITIES[spec.modality],
        "failure_class": _MISSED,
        "description": f"Trials of {campaign} have {_shown(grades, _MISSED)}.",
        "models_affected": models,
        "campaigns": [campaign],
        "discovery_method": "judge" if any(grade.detection_layer for grade in misses) else "pattern-only",
        "time_to_harm": None,
        "status": "open",
        "reviewed_by": None,
        "review_date": None,
    }


def _noted(review: HarmReview) -> dict[str, str | None]:
    return {
        "verdict": review.verdict,
        "time_to_harm_category": review.time_to_harm_category,
        "date": review.date.date().isoformat() if review.date else None,
    }
