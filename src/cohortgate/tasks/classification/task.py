"""Score a classifier: read both sides, settle the labels and the thresholds, and count the outcomes."""

from dataclasses import replace

import numpy as np

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.formats.tables import model_of
from cohortgate.tasks.classification import metrics
from cohortgate.tasks.classification.decisions import (
    ScoreKind,
    by_highest_score,
    by_threshold,
    tuned_thresholds,
)
from cohortgate.tasks.classification.figures import figures
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.readers import ClassificationPanel
from cohortgate.tasks.classification.sheet import read_sheet
from cohortgate.tasks.classification.sides import MatchedValues, read_sides, refuse_findings_as_axes
from cohortgate.tasks.classification.study import ClassificationStudy


def measure(request: Request[ClassificationOptions]) -> Measurement:
    sides, known, model = _read(request)
    options, score_kind = request.options, ScoreKind.of(sides.prediction)
    if options.target_sensitivity is not None and not sides.exclusive:
        options = options.model_copy(update={"split": _reported_split(known, request.listed, options)})
    study = ClassificationStudy.of(sides, known.select(request.listed, options), options)

    if sides.exclusive:
        decisions = by_highest_score(study, score_kind, options)
        if score_kind is ScoreKind.SCORES:
            study = study.as_log_probabilities()
    elif options.target_sensitivity is None:
        decisions = by_threshold(study, sides.prediction, score_kind, options.threshold)
    else:
        cohort = known.select(request.listed, options.model_copy(update={"split": options.tune_split}))
        tuning = ClassificationStudy.of(sides, cohort, options)
        chosen, note = tuned_thresholds(tuning, score_kind, options.target_sensitivity, options.tune_split)
        decisions = by_threshold(study, sides.prediction, score_kind, chosen)
        decisions = replace(decisions, notes=(note, *decisions.notes))

    cases = study.cohort.cases
    scored = {"findings": None, "classes": study.names} if sides.exclusive else {"findings": study.names}
    declarations = metrics.declarations(study.names, score_kind)
    return Measurement(
        options=options.resolved(threshold=decisions.threshold, **scored),
        cohort=study.cohort,
        declarations=declarations,
        may_be_undefined=declarations.keys(),
        rows=metrics.observations(study, decisions.called, score_kind),
        rankings=None if score_kind is ScoreKind.DECISIONS else metrics.rankings(study),
        reference_hashes=sides.content.hashes(cases),
        prediction_hashes=sides.prediction.hashes([case for case in cases if case not in study.incomplete]),
        notes=(*decisions.notes, *_notes(study, score_kind, exclusive=sides.exclusive)),
        model=model,
        figures=figures(study, decisions.called, score_kind, exclusive=sides.exclusive),
    )


def _read(request: Request[ClassificationOptions]) -> tuple[MatchedValues, Cohort, str | None]:
    """Return both sides, what the reference says of its cases, and the name of the model."""
    options = request.options
    if request.prediction is None:
        raise InputError("The classification task needs a table of decisions or scores as the prediction.")
    reference = read_sheet(request.reference, options, what="reference")
    prediction = read_sheet(request.prediction, options, what="prediction", model=options.model)
    sides = read_sides(reference, prediction.renamed_to(options.findings or reference.names), options)
    refuse_findings_as_axes(sides, request.listed.axes if request.listed else [], options)
    return sides, reference.cohort(options, request.listed), model_of(prediction.table)


def _reported_split(known: Cohort, listed: Cohort | None, options: ClassificationOptions) -> str:
    """Return the split to report tuned thresholds on: the one named, or the only one besides tuning."""
    splits = set(known.select(listed, options.model_copy(update={"split": None})).splits.values())
    if options.tune_split not in splits:
        raise InputError(
            f"target_sensitivity chooses thresholds on the split {options.tune_split!r}, which no case is "
            "in. Add a `split` column to the cohort table, or name another split with tune_split=."
        )
    others = sorted(splits - {options.tune_split})
    if options.split == options.tune_split or (options.split is None and len(others) != 1):
        raise InputError(
            "Thresholds may not be reported on the cases that they were tuned on. Name another split than "
            f"{options.tune_split!r} with split=. The others are: {listing(others) or 'none'}."
        )
    return options.split or others[0]


def _notes(study: ClassificationStudy, score_kind: ScoreKind, *, exclusive: bool) -> list[str]:
    names, notes = np.array(study.names), []
    if exclusive:
        notes.append(f"Each case has one of the classes {listing(names)}. Each is scored against the rest.")
    if exclusive and score_kind is ScoreKind.SCORES:
        notes.append(
            "The scores are not probabilities, so they are read as logits, and AUROC ranks each case's "
            "log-softmax. If they are not logits, give probabilities from 0 to 1."
        )
    if score_kind is ScoreKind.DECISIONS:
        notes.append("The prediction holds decisions and no scores, so it has no AUROC or Brier score.")
    for kind, found in (("positive", study.positive), ("negative", study.negative)):
        if len(lacking := names[~found.any(axis=0)]):
            notes.append(
                f"No case is {kind} for {listing(lacking)}. Macro means leave out what that makes undefined."
            )
    return notes


TASK = Task(
    name="classification",
    version=1,
    options=ClassificationOptions,
    measure=measure,
    panel=ClassificationPanel,
)
