"""Choose each finding's threshold on the tune split: for a sensitivity, a specificity or Youden's index."""

import math

import numpy as np

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.stats.sums import Floats, Indices
from cohortgate.tasks.classification.decisions import ScoreKind, for_each
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.study import ClassificationStudy


def tuned_thresholds(
    tuning: ClassificationStudy, score_kind: ScoreKind, options: ClassificationOptions
) -> tuple[dict[str, float], str]:
    """Return each finding's threshold, which is one of its scores on the tune split, and a note."""
    way, split = str(options.threshold_source), options.tune_split
    if score_kind is ScoreKind.DECISIONS:
        raise InputError(
            "The prediction holds decisions, not scores, so there is no threshold to choose. Give the "
            f"model's probabilities, or leave out {way}."
        )
    goals = for_each(options.target_sensitivity or options.target_specificity or 0, tuning.names, way)
    thresholds, found = {}, []
    for column, (name, goal) in enumerate(zip(tuning.names, goals, strict=True)):
        scores = tuning.scores[:, column]
        positives, negatives = (np.sort(scores[own[:, column]]) for own in (tuning.positive, tuning.negative))
        levels = np.unique(np.concatenate([positives, negatives]))
        levels = levels[np.isfinite(levels)]
        hits, cleared = len(positives) - positives.searchsorted(levels), negatives.searchsorted(levels)
        if way == "target_sensitivity":
            fitting = _reaching(hits, goal, len(positives))[-1:]
            aim, counts = f"a sensitivity of {goal:g}", _scorable(positives, "positive")
        elif way == "target_specificity":
            fitting = _reaching(cleared, goal, len(negatives))[:1]
            aim, counts = f"a specificity of {goal:g}", _scorable(negatives, "negative")
        else:
            index = hits * len(negatives) + cleared * len(positives)  # In whole numbers, so ties are exact.
            fitting = np.flatnonzero(index == index.max(initial=1))[-1:]
            aim = "a Youden's index"
            counts = f"{_scorable(positives, 'positive')} and {_scorable(negatives, 'negative')}"
        if not len(fitting):
            raise NothingScoredError(
                f"No threshold gives {name!r} {aim} on the {split} split, where {counts} can be scored. Add "
                "cases to that split, or list only the other findings in findings=[...]."
            )
        (at,) = fitting
        thresholds[name] = float(levels[at])
        shown = [f"{hits[at]:,} of {len(positives):,}"]
        shown += [f"{cleared[at]:,} of {len(negatives):,}"] * (way != "target_sensitivity")
        found.append(f"{name} {levels[at]:g} ({' and '.join(shown)})")
    also = "" if way == "target_sensitivity" else " and the negatives that they clear"
    note = f"Thresholds chosen on the {split} split, with the positives that they find{also} there: "
    return thresholds, f"{note}{listing(found, limit=20)}."


def reported_split(known: Cohort, listed: Cohort | None, options: ClassificationOptions) -> str:
    """Return the split to report tuned thresholds on: the one named, or the only one besides tuning."""
    splits = set(known.select(listed, options.model_copy(update={"split": None})).splits.values())
    if options.tune_split not in splits:
        raise InputError(
            f"{options.threshold_source} chooses thresholds on the split {options.tune_split!r}, which no "
            f"case is in. Add a `split` column to the cohort table, with {options.tune_split} for the cases "
            "to choose them on. Or name another split, as in tune_split=val."
        )
    others = sorted(splits - {options.tune_split})
    if options.split == options.tune_split or (options.split is None and len(others) != 1):
        raise InputError(
            "Thresholds may not be reported on the cases that they were tuned on, since the results would "
            f"look too good. Pass split=NAME with a split other than {options.tune_split!r}. The others are: "
            f"{listing(others) or 'none'}."
        )
    return options.split or others[0]


def _reaching(right: Indices, goal: float, cases: int) -> Indices:
    return np.flatnonzero(right >= max(1, math.ceil(round(goal * cases, 9))))


def _scorable(scores: Floats, kind: str) -> str:
    return f"{counted(int(np.isfinite(scores).sum()), f'{kind} case')} of {len(scores):,}"
