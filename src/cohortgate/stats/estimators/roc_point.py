"""The sensitivity at the `specificity` among a metric's parameters, or the specificity at its `sensitivity`.

As in pROC, the curve crosses tied scores in a straight line, and where several of its points have exactly
the stated value, the best of them counts.
"""

import math

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.core.rankings import Outcome
from cohortgate.stats.confidence import TAIL, Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.froc import hits_at
from cohortgate.stats.ranked_cases import FunctionOfCurve
from cohortgate.stats.scored_rows import Curves, Weighting
from cohortgate.stats.sums import Floats, ratio


class RocPoint(FunctionOfCurve):
    def measure(self, curves: Curves, weighting: Weighting, metric: Metric) -> Floats:
        ((fixed, level),) = metric.parameters.items()
        sought, scores, patients = curves.positives > 0, curves.scores, curves.patients
        if fixed == "sensitivity":  # The same walk from the other end, in search of the negatives.
            sought, scores, patients = ~sought[::-1], scores[::-1].copy(), patients[::-1]
        total, others = (weighting.totals(patients, own.astype(np.float64)) for own in (sought, ~sought))
        outcomes = np.where(sought, Outcome.HIT, Outcome.FALSE).astype(np.int8)
        allowed = np.round((1 - level) * others, 8)[:, None]  # Unrounded, a tenth of 100 is under 10.
        found = hits_at(outcomes, scores, weighting.groups[patients], weighting.weights, allowed)
        return ratio(found[:, 0], total * (others > 0))

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Let a class whose threshold may lie beyond all of its cases be as low as 0."""
        low, high = super().interval(sample)
        classes = [part for part in sample.parts if part.informative]
        unproven = sum(part.value / len(classes) for part in classes if _may_lack_tail(part))
        return low if math.isnan(low) else max(0.0, low - unproven), high

    def guard(self, contrast: Contrast, side: int, copies: float) -> float:
        if len(classes := contrast.classes) == 1 and _may_lack_tail(classes[0].candidate[0], copies):
            return contrast.value + side
        return super().guard(contrast, side, copies)


def _may_lack_tail(sample: Sample, copies: float = 1.0) -> bool:
    """Return whether over one such cohort in 20 has no patient of the fixed class past the true threshold."""
    ((fixed, level),) = sample.metric.parameters.items()
    sizes = sample.sizes[:, int(fixed == "specificity")]
    return bool(level ** (copies * sizes.sum() ** 2 / (sizes**2).sum()) > 2 * TAIL)


ESTIMATOR = RocPoint()
