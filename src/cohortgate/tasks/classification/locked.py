"""Apply the thresholds of an earlier result to another cohort, and say where they came from."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap
from operator import eq

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.options import Role
from cohortgate.core.record import Record
from cohortgate.formats.storage.atomic import json_text
from cohortgate.results.result import Result
from cohortgate.results.stored import read_stored
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.decisions import Decisions, ScoreKind, by_threshold
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.sides import ValueMatrix
from cohortgate.tasks.classification.study import ClassificationStudy

TUNING_FILE = "tuning.json"


class _Tuning(Record):
    """The cases that thresholds were chosen on, which a result's own tables do not have."""

    schema_version: int = 1
    patients: dict[str, str]
    """By case."""


def tuning_file(cohort: Cohort) -> dict[str, bytes]:
    tuning = _Tuning(patients=dict(zip(cohort.cases, cohort.patients, strict=True)))
    return {TUNING_FILE: json_text(tuning.model_dump()).encode()}


def by_locked_thresholds(
    study: ClassificationStudy, prediction: ValueMatrix, score_kind: ScoreKind, folder: str, model: str | None
) -> Decisions:
    """Decide at the thresholds of the result in `folder`. `model` is the prediction's, if it is named."""
    if score_kind is ScoreKind.DECISIONS:
        raise InputError(
            "The prediction holds decisions, not scores, so no threshold can be applied to it. Give the "
            "model's probabilities, or leave out thresholds_from=."
        )
    source = Result.load(folder)
    locked = _thresholds(source, folder, study.names)
    if ("brier/macro" in source.declarations) != (score_kind is ScoreKind.PROBABILITIES):
        raise InputError(
            f"Only one of {folder} and {prediction.source} has probabilities, so the thresholds are on "
            "another scale. Give scores of the kind that they were chosen on."
        )
    assert source.locations.bundle is not None
    bundle, options = source.locations.bundle, ClassificationOptions.model_construct(**source.summary.options)
    notes = [
        f"Thresholds locked in the result {bundle.name} ({source.digest[:12]}), where {_origin(options)}: "
        f"{listing((f'{name} {value:g}' for name, value in locked.items()), limit=20)}."
    ]
    if TUNING_FILE in source.summary.files:
        tuning = read_stored(bundle / TUNING_FILE, _Tuning, remedy="Score again, or restore the bundle.")
        if shared := _shared(study.cohort, tuning.patients):
            raise InputError(
                f"The thresholds of {folder} were chosen on {shared} of this cohort, so the results would "
                "look too good. Leave those out of the cohort table. If they are other people with the same "
                "ids, give them other ids. Arrays are numbered from 0, so name their patients with "
                "cohort={'patient': ids}."
            )
    elif options.tunes:
        notes.append(
            f"Warning: {bundle.name} does not list the patients whom its thresholds were chosen on, so they "
            "may be in this cohort. Score it again to have that checked."
        )
    if shared := _shared(study.cohort, dict(source.case_table[["case", "patient"]].to_numpy().tolist())):
        notes.append(f"Warning: {bundle.name} also has {shared}, so this is no independent test of it.")
    if (theirs := options.model or source.summary.model) and model and theirs != model:
        notes.append(f"Warning: the thresholds are those of the model {theirs}, and the scores of {model}.")

    exact = {name: _unrounded(locked[name], own) for name, own in zip(locked, study.scores.T, strict=True)}
    decisions = by_threshold(study, prediction, score_kind, exact)
    files = {name: content for name, content in source.files.items() if name == TUNING_FILE}
    return replace(decisions, notes=(*notes, *decisions.notes), files=files)


def _thresholds(source: Result, folder: str, names: list[str]) -> dict[str, float]:
    stored = source.summary.settings[Role.PREDICTION].get("threshold")
    if source.task != "classification" or stored is None:
        raise InputError(
            f"{folder} has no thresholds of a classifier. thresholds_from= needs the folder of a "
            "classification result whose prediction had a score for each finding, and not only 1 and 0."
        )
    if not isinstance(stored, Mapping):
        stored = dict.fromkeys(source.summary.options["findings"], stored)
    if lacking := [name for name in names if name not in stored]:
        raise InputError(
            f"{folder} has no threshold for {listing(lacking)}, only for {listing(stored)}. Choose among "
            "those with findings=[...]."
        )
    return {name: stored[name] for name in names}


def _origin(options: ClassificationOptions) -> str:
    if options.thresholds_from:
        return f"they came from {options.thresholds_from}"
    if not options.tunes:
        return "they were not tuned"
    way = str(options.threshold_source)
    target = getattr(options, way)
    aim = "by Youden's index" if options.youden else f"for a {way.replace('_', ' ')}"
    stated = f" of {target:g}" if isinstance(target, float) else ""
    return f"they were chosen {aim}{stated} on the {options.tune_split} split"


def _shared(cohort: Cohort, patients: Mapping[str, str]) -> str | None:
    """Name the cohort's patients who are among these, by their own id or by that of a case."""
    known, own = set(patients.values()), list(zip(cohort.cases, cohort.patients, strict=True))
    found = {patient for _, patient in own if patient in known}
    # The cases of any two arrays are 0, 1 and so on. Where both sides name the patients, those decide.
    is_counted = set(cohort.cases) == set(map(str, range(len(own))))
    if not is_counted or all(starmap(eq, own)) or all(starmap(eq, patients.items())):
        found |= {patient for case, patient in own if case in patients}
    return f"{counted(len(found), 'patient')} ({listing(sorted(found), limit=5)})" if found else None


def _unrounded(threshold: float, scores: Floats) -> float:
    """Undo the rounding of a stored threshold, which could leave a score that equals it just below."""
    near = scores[(scores < threshold) & (scores >= threshold - abs(threshold) * 1e-9)]
    return min([threshold, *(score for score in set(near.tolist()) if rounded(score) == threshold)])
