"""A model's sensitivity at a reader's specificity, where that specificity is an estimate too.

Each resample of the patients gives the reader another specificity, and the model's curve is read there.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from cohortgate.core.metric import Metric
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.families import unseen_fault_bound
from cohortgate.stats.sums import Floats, Indices, Mask, ratio
from cohortgate.stats.system import View

MATCHED = Metric(range=(0, 1), by_case=False)


@dataclass(frozen=True, eq=False)
class AtSpecificity(Sample):
    """The model's scores on one reader's cases. `sizes` has each patient's positives and negatives."""

    BASIS = "in the rarer class"

    positives: sparse.csr_array
    """Each patient's (a column's) positives, with a row for each of their scores, from the highest."""
    above: sparse.csr_array
    """The negatives between that score and the one before it."""
    tied: sparse.csr_array
    """The negatives with that very score."""
    false_calls: Floats
    """How many of each patient's negatives the reader called positive."""

    def values(self, weights: Floats) -> Floats:
        weights = weights * self.present
        positives, above, tied = (table @ weights.T for table in (self.positives, self.above, self.tied))
        spare = weights @ self.false_calls - (np.cumsum(above + tied, axis=0) - tied)
        # A tie is a slope of the curve, and is followed as far as the reader's false calls allow.
        reached = np.where(tied > 0, np.clip(spare / np.maximum(tied, 1e-12), 0, 1), spare >= 0)
        totals = weights @ self.sizes
        return ratio((positives * reached).sum(axis=0), totals[:, 0] * (totals[:, 1] > 0))

    def among(self, kept: Mask) -> Self:
        return replace(self, sizes=self.sizes * kept[:, None])

    @cached_property
    def specificity(self) -> float:
        return 1 - float(ratio(self.false_calls.sum(), self.sizes[:, 1].sum()))


class _Matched(Estimator):
    def sample(self, view: View, name: str, metric: Metric) -> Sample:
        raise NotImplementedError("It needs a reader's calls beside the scores: use `matched_samples`.")

    def guard(self, contrast: Contrast, side: int, copies: float) -> float:
        return unseen_fault_bound(contrast, side, copies)


def matched_samples(
    scores: Floats, positive: Mask, called: Mask, patients: Indices, count: int
) -> tuple[Sample, AtSpecificity]:
    """Return a reader's sensitivity, and the model's at their specificity. Each array has a row a case."""

    def by_patient(rows: Mask) -> Floats:
        return np.bincount(patients[rows], minlength=count).astype(np.float64)

    levels = np.unique(-scores[positive])
    places, is_level = np.searchsorted(levels, -scores), np.isin(-scores, levels)

    def table(rows: Mask) -> sparse.csr_array:
        rows = rows & (places < len(levels))
        return sparse.csr_array((np.ones(rows.sum()), (places[rows], patients[rows])), (len(levels), count))

    sizes = np.column_stack([by_patient(positive), by_patient(~positive)])
    tables = table(positive), table(~positive & ~is_level), table(~positive & is_level)
    model = AtSpecificity(_Matched(), MATCHED, sizes, *tables, by_patient(called & ~positive))
    return sample_of(MATCHED, by_patient(called & positive), sizes[:, 0]), model
