"""Metrics of one class's ranked cases that move in steps, such as a point of its ROC curve.

They read the curve of the AUROC that is their input, and so add no rows. Leaving one patient out either
misses a step or lands on it, so all their errors come from balanced half-samples, a single result's too.
"""

from abc import abstractmethod
from functools import partial

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.families import RankingEstimator
from cohortgate.stats.scored_rows import Curves, MarkSample, Weighting
from cohortgate.stats.sums import Floats
from cohortgate.stats.system import View


class RankedCases(MarkSample):
    """`sizes` has each patient's positives and negatives, or zeros if either is absent."""

    BASIS = "in the rarer class"

    @property
    def alone(self) -> "RankedCases":
        return self


class FunctionOfCurve(RankingEstimator):
    @abstractmethod
    def measure(self, curves: Curves, weighting: Weighting, metric: Metric) -> Floats:
        """Return the value under each way of weighting the patients."""

    def sample(self, view: View, name: str, metric: Metric) -> RankedCases:
        return self.sample_of(metric, view.curve(metric.inputs[0]))

    def sample_of(self, metric: Metric, curves: Curves) -> RankedCases:
        classes = curves.positives, 1 - curves.positives
        sizes = np.array([np.bincount(curves.patients, own, len(curves.images)) for own in classes], float).T
        defined = sizes.any(axis=0).all()
        return RankedCases(self, metric, sizes * defined, curves, partial(self.measure, metric=metric))
