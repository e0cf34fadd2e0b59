"""The area under the ROC curve, with an exact jackknife over patients.

The area is the share of (positive, negative) pairs that are ranked rightly, a tie counting half. Leaving
a patient out removes the pairs that their rows are in, which DeLong's placement values count. So every
replicate follows from two sorts. With one case a patient, the variance is DeLong's but for a factor
under m / (m - 1), where m is the size of the rarer class.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cohortgate.core.metric import Metric
from cohortgate.stats.estimator import Sample, without_each
from cohortgate.stats.families import RankingEstimator
from cohortgate.stats.sums import Floats, Indices, Mask, ratio
from cohortgate.stats.system import View


@dataclass(frozen=True, eq=False)
class Area(Sample):
    """One curve's rows. `sizes` has each patient's positives and negatives, or zeros if either is absent."""

    BASIS = "in the rarer class"

    ranks: NDArray[np.int32]
    positive: Mask
    patients: NDArray[np.int32]

    @classmethod
    def of(cls, metric: Metric, scores: Floats, positive: Mask, patients: Indices, count: int) -> "Area":
        """Build a curve from its rows. `patients` numbers each row's patient, from 0 to `count`."""
        positives = np.bincount(patients, positive, count)
        sizes = np.array([positives, np.bincount(patients, minlength=count) - positives]).T
        ranks = _dense_ranks(scores)
        defined = float(sizes.any(axis=0).all())
        return cls(ESTIMATOR, metric, sizes * defined, ranks, positive, patients.astype(np.int32))

    def values(self, weights: Floats) -> Floats:
        negatives, positives = (table @ weights.T for table in self._by_score)
        below = (np.cumsum(negatives, axis=0) - negatives / 2)[1::2]
        return ratio((below * positives).sum(axis=0), (weights @ self.sizes).prod(axis=1))

    @cached_property
    def value(self) -> float:
        negatives, positives = self._by_rank()
        return float(ratio((_below(negatives) * positives).sum(), self.sizes.sum(axis=0).prod()))

    def _by_rank(self) -> tuple[Floats, Floats]:
        """Count the negatives and the positives of each score."""
        positives = np.bincount(self.ranks, self.positive).astype(np.float64, copy=False)
        return np.bincount(self.ranks) - positives, positives

    @cached_property
    def _by_score(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Count each patient's (a column's) negatives and positives, with a row for each positive's score.

        The negatives have those rows in their odd places, and the scores between them in the even ones.
        """
        levels = np.unique(self.ranks[self.positive])
        slots = np.searchsorted(levels, self.ranks, "left") + np.searchsorted(levels, self.ranks, "right")

        def table(rows: Mask) -> sparse.csr_array:
            places = slots[rows], self.patients[rows]
            return sparse.csr_array((np.ones(rows.sum()), places), (2 * len(levels) + 1, len(self.sizes)))

        return table(~self.positive), table(self.positive)[1::2]

    def among(self, kept: Mask) -> "Area":
        rows = kept[self.patients]
        patients = self.patients[rows].astype(np.intp)
        return Area.of(
            self.metric, self.ranks[rows].astype(np.float64), self.positive[rows], patients, len(kept)
        )

    @cached_property
    def groups(self) -> None:
        return None

    @cached_property
    def replicates(self) -> Floats:
        ranks, positive, patient, count = self.ranks, self.positive, self.patients, len(self.sizes)
        if not self.informative:
            return np.full(count, np.nan)
        at_rank = self._by_rank()
        below, above = _below(at_rank[0]), at_rank[1].sum() - _below(at_rank[1])
        right = np.bincount(
            patient, np.concatenate([above, below]).take(ranks + positive * len(above)), count
        )
        if self.sizes.all(axis=1).any():
            # A pair within one patient has been counted from both ends.
            by_patient = np.unique(patient * np.int64(len(ranks)) + ranks, return_inverse=True)[1]
            negatives = self.sizes[:, 1]
            own = (
                _below(np.bincount(by_patient, ~positive))[by_patient]
                - (np.cumsum(negatives) - negatives)[patient]
            )
            right -= np.bincount(patient, own * positive, count)
        return ratio((below * at_rank[1]).sum() - right, without_each(self.sizes).prod(axis=1))


class Auroc(RankingEstimator):
    def sample(self, view: View, name: str, metric: Metric) -> Area:
        rows = view.curve(name)
        return Area.of(metric, rows.scores, rows.positives > 0, rows.patients, len(rows.images))


def _dense_ranks(scores: Floats) -> NDArray[np.int32]:
    """Number the distinct scores from the lowest. A slice's rows come by falling score, and need no sort."""
    if not (scores[1:] <= scores[:-1]).all():
        return np.unique(scores, return_inverse=True)[1].astype(np.int32)
    ranks = np.zeros(len(scores), np.int32)
    ranks[:-1] = np.cumsum((scores[1:] < scores[:-1])[::-1])[::-1]
    return ranks


def _below(at_rank: NDArray[Any]) -> Floats:
    """Return, for each rank, the count at all lower ranks, and half of its own."""
    return np.asarray(np.cumsum(at_rank) - at_rank / 2, np.float64)


ESTIMATOR = Auroc()
