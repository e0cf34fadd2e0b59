"""The one scorer: how far two sets of labels agree. Labels match exactly, with no synonyms."""

from collections.abc import Iterable, Mapping
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Labels: TypeAlias = Mapping[str, str]
"""One case's status of each finding, by the finding's name."""
Label: TypeAlias = tuple[str, str]
Count = TypeVar("Count", int, NDArray[np.int64])

CAVEATS = (
    "These counts measure agreement between labels, and are not diagnoses: a true positive is any matching "
    "label, a normal one too.",
    "A partial reference inflates false positives, since each label that it omits counts as one.",
    "Confidence is not used.",
)


class Counts(NamedTuple, Generic[Count]):
    true_positives: Count
    false_positives: Count
    false_negatives: Count

    @property
    def fractions(self) -> dict[str, tuple[Count, Count]]:
        """Each metric's numerator and denominator."""
        hits, extra, missed = self
        return {
            "precision": (hits, hits + extra),
            "recall": (hits, hits + missed),
            "f1": (2 * hits, 2 * hits + extra + missed),
        }


class LabelMatch(NamedTuple):
    """One case's labels, sorted. A finding with the wrong status is both unexpected and missing."""

    matches: list[Label]
    unexpected: list[Label]
    missing: list[Label]

    @classmethod
    def of(cls, reference: Labels, prediction: Labels) -> "LabelMatch":
        expected, actual = reference.items(), prediction.items()
        return cls(sorted(expected & actual), sorted(actual - expected), sorted(expected - actual))

    @property
    def is_exact(self) -> bool:
        return not self.unexpected and not self.missing


def total(agreements: Iterable[LabelMatch]) -> Counts[int]:
    hits = extra = missed = 0
    for matches, unexpected, missing in agreements:
        hits, extra, missed = hits + len(matches), extra + len(unexpected), missed + len(missing)
    return Counts(hits, extra, missed)
