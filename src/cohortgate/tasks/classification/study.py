"""A cohort's labels and scores, once the rules for uncertain labels and absent predictions are applied."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.sheet import UNCERTAIN
from cohortgate.tasks.classification.sides import MatchedValues, ValueMatrix

Mask: TypeAlias = NDArray[np.bool_]
_MEANINGS = {"positive": 1.0, "negative": 0.0, "ignore": np.nan}


@dataclass(frozen=True, eq=False)
class ClassificationStudy:
    """A cohort's labels and scores, as matrices with a row for each case and a column for each name."""

    cohort: Cohort
    names: list[str]
    positive: Mask
    negative: Mask
    """An ignored label is neither positive nor negative."""
    scores: Floats
    """An absent prediction is minus infinity: negative at any threshold, and ranked last."""
    incomplete: set[str]
    """The cases that lack a prediction, or some of it."""

    @classmethod
    def of(
        cls, sides: MatchedValues, cohort: Cohort, options: ClassificationOptions
    ) -> "ClassificationStudy":
        prediction, cases = sides.prediction, cohort.cases
        cohort = cohort.match(prediction.cases, options, source=prediction.source)
        labels, notes = resolve_labels(sides.reference, cases, options, exclusive=sides.exclusive)
        if np.isnan(labels).all():
            raise NothingScoredError(f"{sides.reference.source} has no label to score. {' '.join(notes)}")

        scores, absent = prediction.of(cases), set(cases) - set(prediction.cases)
        blanks = np.argwhere(np.isnan(scores) & ~np.isnan(labels))
        gaps = [(cases[row], prediction.names[column]) for row, column in blanks if cases[row] not in absent]
        places = listing((f"{name} of {case}" for case, name in gaps), limit=5)
        if gaps and options.missing == "error":
            raise InputError(
                f"{prediction.source} lacks {counted(len(gaps), 'value')}: {places}. Fill them in, or pass "
                "missing=empty to score them as negative."
            )
        if gaps:
            notes.append(f"Scored {counted(len(gaps), 'blank prediction')} as negative: {places}.")
        return cls(
            replace(cohort, notes=(*cohort.notes, *notes)),
            prediction.names,
            labels == 1,
            labels == 0,
            np.where(np.isnan(scores), -np.inf, scores),
            absent | {case for case, _ in gaps},
        )

    @property
    def labelled(self) -> Mask:
        return self.positive | self.negative

    def as_log_probabilities(self) -> "ClassificationStudy":
        """Return the study with each case's log-softmax, since raw logits do not compare between cases."""
        scores, predicted = self.scores.copy(), np.isfinite(self.scores).any(axis=1)
        scores[predicted] = log_softmax(scores[predicted], axis=1)
        return replace(self, scores=scores)


def resolve_labels(
    side: ValueMatrix, cases: list[str], options: ClassificationOptions, *, exclusive: bool = False
) -> tuple[Floats, list[str]]:
    """Apply the rules for uncertain and blank labels. Return 1, 0 or NaN (ignored), and notes."""
    labels, notes = side.of(cases), []
    unsure, blank = labels == UNCERTAIN, np.isnan(labels)
    if options.uncertain == "positive" and not options.blank and unsure.any() and blank.any():
        raise InputError(
            f"{side.source} has blank labels as well as -1, and uncertain=positive would make both positive. "
            "Add blank=negative if a blank means that the finding was not mentioned, or blank=ignore to "
            "leave the blanks out."
        )
    for kind, found, rule in (
        ("uncertain", unsure, options.uncertain),
        ("blank", blank, options.blank or options.uncertain),
    ):
        if not found.any():
            continue
        amount = counted(int((found.any(axis=1) if exclusive else found).sum()), f"{kind} label")
        if rule is None or (exclusive and rule != "ignore"):
            row, column = np.argwhere(found)[0]
            place = f"case {cases[row]!r}" if exclusive else f"{side.names[column]!r} of case {cases[row]!r}"
            remedy = (
                "Each case needs exactly one class. Fill in the class of those cases, or pass "
                "uncertain=ignore to leave them out. If `uncertain` is itself a class, list it with the "
                "others, as in classes=[benign,uncertain,malignant]."
                if exclusive
                else "A label of -1 (uncertain) or an empty cell is neither yes nor no, so choose how to "
                "count them: pass uncertain=ignore to leave them out, uncertain=negative to count them "
                "as 0, or uncertain=positive to count them as 1. Empty cells follow that choice unless "
                "they get their own, as in uncertain=ignore blank=negative."
            )
            raise InputError(f"{side.source} has {amount}, starting with {place}. {remedy}")
        labels[found.any(axis=1) if exclusive else found] = _MEANINGS[rule]
        notes.append(f"Left out {amount}." if rule == "ignore" else f"Counted {amount} as {rule}.")
    return labels, notes
