"""Score a classifier: read both sides, settle the labels and the thresholds, and count the outcomes."""

from dataclasses import replace

import numpy as np

from cohortgate.core.errors import listing
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.tasks.classification import calibration, metrics
from cohortgate.tasks.classification.arrays import from_arrays
from cohortgate.tasks.classification.decisions import Decisions, ScoreKind, by_highest_score, by_threshold
from cohortgate.tasks.classification.derived import derived_declarations
from cohortgate.tasks.classification.figures import figures
from cohortgate.tasks.classification.locked import by_locked_thresholds, tuning_file
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.plausibility import doubts
from cohortgate.tasks.classification.readers import ClassificationPanel
from cohortgate.tasks.classification.reading import Reading, read
from cohortgate.tasks.classification.study import ClassificationStudy
from cohortgate.tasks.classification.tuning import reported_split, tuned_thresholds


def measure(request: Request[ClassificationOptions]) -> Measurement:
    reading = read(request)
    options, sides, score_kind = reading.options, reading.sides, ScoreKind.of(reading.sides.prediction)
    if options.tunes and not sides.exclusive:
        options = options.model_copy(update={"split": reported_split(reading.known, reading.listed, options)})
    study = reading.study(options.split)
    files = metrics.score_files(study, score_kind)
    decisions = _decide(study, reading, score_kind)
    if sides.exclusive and score_kind is ScoreKind.SCORES:
        study = study.as_log_probabilities()

    cases = study.cohort.cases
    scored = {"findings": None, "classes": study.names} if sides.exclusive else {"findings": study.names}
    declarations = metrics.declarations(study.names, score_kind)
    declarations |= calibration.declarations(study.names, score_kind, options)
    declarations |= derived_declarations(study.names, score_kind, options, exclusive=sides.exclusive)
    return Measurement(
        options=options.resolved(threshold=decisions.threshold, **scored),
        cohort=study.cohort,
        declarations=declarations,
        may_be_undefined=declarations.keys(),
        rows=metrics.observations(study, decisions.called, score_kind),
        rankings=None if score_kind is ScoreKind.DECISIONS else metrics.rankings(study),
        reference_hashes=sides.content.hashes(cases),
        prediction_hashes=sides.prediction.hashes([case for case in cases if case not in study.incomplete]),
        notes=(
            *doubts(study, sides, decisions.threshold),
            *decisions.notes,
            *_notes(study, score_kind, exclusive=sides.exclusive),
            *calibration.notes(study, options),
        ),
        model=reading.model,
        files={**files, **decisions.files},
        figures=figures(study, decisions.called, score_kind, exclusive=sides.exclusive),
    )


def _decide(study: ClassificationStudy, reading: Reading, score_kind: ScoreKind) -> Decisions:
    """Decide by the highest score, or at thresholds that are locked, given or tuned."""
    options, prediction = reading.options, reading.sides.prediction
    if reading.sides.exclusive:
        return by_highest_score(study, score_kind, options)
    if (locked := options.thresholds_from) is not None:
        return by_locked_thresholds(study, prediction, score_kind, locked, options.model or reading.model)
    if not options.tunes:
        return by_threshold(study, prediction, score_kind, options.threshold)
    tuning = reading.study(options.tune_split)
    chosen, note = tuned_thresholds(tuning, score_kind, options)
    decisions = by_threshold(study, prediction, score_kind, chosen)
    return replace(decisions, notes=(note, *decisions.notes), files=tuning_file(tuning.cohort))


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
                f"No case is {kind} for {listing(lacking)}. Some of its metrics are therefore undefined, and "
                "the macro averages leave those out."
            )
    return notes


def _view(request: ViewRequest[ClassificationOptions]) -> ShowCase:
    from cohortgate.tasks.classification.view import open_view

    return open_view(request)


TASK = Task(
    name="classification",
    version=1,
    options=ClassificationOptions,
    measure=measure,
    panel=ClassificationPanel,
    quick=True,
    view=_view,
    arrays=from_arrays,
)
