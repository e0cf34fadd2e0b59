"""Score a classifier: read both sides, settle the labels and the thresholds, and count the outcomes."""

from dataclasses import replace

import numpy as np

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.tables import model_of
from cohortgate.formats.tables.label_lists import CORRECTION
from cohortgate.formats.tables.patients import overlooked_patients
from cohortgate.tasks.classification import calibration, metrics
from cohortgate.tasks.classification.arrays import from_arrays
from cohortgate.tasks.classification.decisions import ScoreKind, by_highest_score, by_threshold
from cohortgate.tasks.classification.derived import derived_declarations
from cohortgate.tasks.classification.figures import figures
from cohortgate.tasks.classification.locked import by_locked_thresholds, tuning_file
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.plausibility import doubts
from cohortgate.tasks.classification.readers import ClassificationPanel
from cohortgate.tasks.classification.scope import (
    refuse_findings_as_axes,
    unpack_lists,
    unscored_columns,
    without_findings,
)
from cohortgate.tasks.classification.sheet import read_sheet
from cohortgate.tasks.classification.sides import MatchedValues, content_of, read_sides
from cohortgate.tasks.classification.study import ClassificationStudy
from cohortgate.tasks.classification.tuning import reported_split, tuned_thresholds

_CLIPPED = "A probability that rounding left just outside 0 to 1 is still a probability."


def measure(request: Request[ClassificationOptions]) -> Measurement:
    request, sides, known, model = _read(request)
    options, score_kind = request.options, ScoreKind.of(sides.prediction)
    if options.tunes and not sides.exclusive:
        options = options.model_copy(update={"split": reported_split(known, request.listed, options)})
    study = ClassificationStudy.of(sides, known.select(request.listed, options), options)
    files = metrics.score_files(study, score_kind)

    if sides.exclusive:
        decisions = by_highest_score(study, score_kind, options)
        if score_kind is ScoreKind.SCORES:
            study = study.as_log_probabilities()
    elif (locked := options.thresholds_from) is not None:
        decisions = by_locked_thresholds(study, sides.prediction, score_kind, locked, options.model or model)
    elif not options.tunes:
        decisions = by_threshold(study, sides.prediction, score_kind, options.threshold)
    else:
        cohort = known.select(request.listed, options.model_copy(update={"split": options.tune_split}))
        tuning = ClassificationStudy.of(sides, cohort, options)
        chosen, note = tuned_thresholds(tuning, score_kind, options)
        decisions = by_threshold(study, sides.prediction, score_kind, chosen)
        decisions = replace(decisions, notes=(note, *decisions.notes), files=tuning_file(tuning.cohort))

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
        model=model,
        files={**files, **decisions.files},
        figures=figures(study, decisions.called, score_kind, exclusive=sides.exclusive),
    )


def _read(
    request: Request[ClassificationOptions],
) -> tuple[Request[ClassificationOptions], MatchedValues, Cohort, str | None]:
    """Return the request as the files settle it, both sides, what the reference says of its cases, and the
    name of the model.
    """
    if request.prediction is None:
        raise InputError("The classification task needs a table of decisions or scores as the prediction.")
    whole = read_sheet(request.reference, request.options, what="reference")
    given = read_sheet(request.prediction, request.options, what="prediction", model=request.options.model)
    unpacked = unpack_lists([whole], given, request.options)
    (reference,), prediction, options = unpacked.references, unpacked.prediction or given, unpacked.options
    prediction = prediction.renamed_to(options.findings or reference.names)
    listed = without_findings(request.listed, reference, prediction, options)
    describing, texts = ([], []) if options.findings else unscored_columns(reference, prediction, listed)
    sides = read_sides(reference.without(describing), prediction.without(texts), options)
    if not sides.exclusive:
        if describing:  # The cohort is the same as when `findings` leaves them out.
            sides = replace(sides, content=content_of(reference))
        refuse_findings_as_axes(sides.reference.names, listed.axes if listed else [], options)

    known = whole.cohort(options, listed)
    notes = overlooked_patients(
        given.table, given.row_cases, known if "patient" in known.table else listed or known
    )
    # What the cohort table has too needs no remark, unless it may be a finding that the model left out.
    axes = listed.axes if listed else []
    if describing := [n for n in describing if n not in axes or reference.cells[n].labels is not None]:
        remedy = "" if listed else " To slice by them, give the reference as the cohort table too."
        notes.append(f"Only the reference has {listing(describing)}, which are not scored.{remedy}")
    if texts:
        notes.append(f"Only the prediction has {listing(texts)}, which hold text and are not scored.")
    corrections = [*[CORRECTION] * unpacked.had_list, *[_CLIPPED] * sides.clipped]
    known = replace(known, notes=(*known.notes, *notes), corrections=(*known.corrections, *corrections))
    return replace(request, options=options, listed=listed), sides, known, model_of(given.table)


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
