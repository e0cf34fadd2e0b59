"""Turn scores into decisions: at a threshold, or by the highest score."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.options import ByFinding, ClassificationOptions
from cohortgate.tasks.classification.sides import ValueMatrix
from cohortgate.tasks.classification.study import ClassificationStudy, Mask

_EVEN_ODDS = 0.5


class ScoreKind(Enum):
    """What a prediction holds, judged from the whole file so that no choice of cases changes it."""

    DECISIONS = auto()
    PROBABILITIES = auto()
    SCORES = auto()

    @classmethod
    def of(cls, prediction: ValueMatrix) -> "ScoreKind":
        values = prediction.values[~np.isnan(prediction.values)]
        if ((values == 0) | (values == 1)).all():
            return cls.DECISIONS
        return cls.PROBABILITIES if values.min() >= 0 and values.max() <= 1 else cls.SCORES


@dataclass(frozen=True, eq=False)
class Decisions:
    called: Mask
    """Where the system says yes."""
    threshold: ByFinding | None = None
    """The threshold to record in the result."""
    notes: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What the bundle keeps of how the threshold was chosen."""


def by_highest_score(
    study: ClassificationStudy, score_kind: ScoreKind, options: ClassificationOptions
) -> Decisions:
    if options.threshold is not None or options.threshold_source:
        raise InputError(
            "Each case has exactly one class, and the class with the highest score is taken as the "
            "prediction, so no threshold is used. Leave out threshold and "
            f"{options.threshold_source or 'target_sensitivity'}, or give both tables a column for each "
            "class and leave out classes."
        )
    highest = study.scores.max(axis=1, keepdims=True)
    best = (study.scores == highest) & (highest > (0 if score_kind is ScoreKind.DECISIONS else -np.inf))
    tied = np.array(study.cohort.cases, object)[best.sum(axis=1) > 1]
    note = (
        f"Classes tie for the highest score in {counted(len(tied), 'case')}, where the first by name is "
        f"taken: {listing(tied, limit=5)}."
    )
    return Decisions(best & (best.cumsum(axis=1) == 1), notes=(note,) if len(tied) else ())


def by_threshold(
    study: ClassificationStudy, prediction: ValueMatrix, score_kind: ScoreKind, threshold: ByFinding | None
) -> Decisions:
    if threshold is None and score_kind is ScoreKind.SCORES:
        raise InputError(
            f"{prediction.source} has scores from {np.nanmin(prediction.values):g} to "
            f"{np.nanmax(prediction.values):g}, which are not probabilities. Say from which score a case "
            "counts as positive, as in threshold=0 for logits. Or pass target_sensitivity=0.9 to have the "
            "threshold chosen on a tuning split."
        )
    chosen = _EVEN_ODDS if threshold is None else threshold
    limits = for_each(chosen, study.names, "threshold")
    outside = (limits < 0) | (limits > 1) | ((limits == 0) & (score_kind is ScoreKind.DECISIONS))
    if score_kind is not ScoreKind.SCORES and outside.any():
        raise InputError(
            f"threshold is {limits[outside][0]:g}, but the values in {prediction.source} run from 0 to 1. "
            "Give one between them, such as threshold=0.5."
        )
    called = study.scores >= limits
    if score_kind is ScoreKind.DECISIONS:
        return Decisions(called)
    notes = (
        ["No threshold was given, so probabilities of 0.5 or more count as positive."]
        if threshold is None
        else []
    )
    if ties := int(((study.scores == limits) & study.labelled).sum()):
        notes.append(f"Counted {counted(ties, 'score')} equal to the threshold as positive.")
    for side, columns in (("reaches", called.all(axis=0)), ("is below", ~called.any(axis=0))):
        if columns.any():
            notes.append(f"Every score {side} the threshold for {listing(np.array(study.names)[columns])}.")
    return Decisions(called, chosen, tuple(notes))


def refuse_unscored(named: Collection[str], names: Collection[str], option: str) -> None:
    if unknown := [name for name in named if name not in names]:
        raise InputError(
            f"{option} names {unknown[0]!r}, which is not scored. {suggestion(unknown[0], names)}"
        )


def for_each(values: ByFinding, names: Collection[str], option: str) -> Floats:
    """Return an option's value for each finding."""
    if not isinstance(values, Mapping):
        return np.full(len(names), values, np.float64)
    refuse_unscored(values, names, option)
    if lacking := [name for name in names if name not in values]:
        raise InputError(
            f"{option} has no value for {listing(lacking)}. Give one number for all findings, or one for "
            f"each, as in '{option}={{edema:0.8,mass:0.9}}'."
        )
    return np.array([values[name] for name in names], np.float64)
