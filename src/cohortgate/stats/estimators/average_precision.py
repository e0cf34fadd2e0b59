"""A classifier's average precision as scikit-learn has it: the mean precision at each positive's score.

Nothing is interpolated, unlike in `ap`, and cases of equal score enter together.
"""

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.formats.compiled import Floats, Ints, compiled
from cohortgate.stats.ranked_cases import FunctionOfCurve
from cohortgate.stats.scored_rows import Curves, Weighting
from cohortgate.stats.sums import ratio


class AveragePrecision(FunctionOfCurve):
    def measure(self, curves: Curves, weighting: Weighting, metric: Metric) -> Floats:
        groups = weighting.groups[curves.patients]
        summed = _summed_precisions(curves.positives, curves.scores, groups, weighting.weights)
        classes = curves.positives, 1 - curves.positives
        positives, negatives = (weighting.totals(curves.patients, own) for own in classes)
        return ratio(summed, positives * (negatives > 0))


@compiled
def _summed_precisions(positives: Floats, scores: Floats, groups: Ints, weights: Floats) -> Floats:
    """Return, for each weighting, the sum over the positives of the precision at their score."""
    ways = weights.shape[1]
    summed, hits, earlier_hits, called = np.zeros(ways), np.zeros(ways), np.zeros(ways), np.zeros(ways)
    has_hit = False
    for row in range(scores.size):
        counts, positive = weights[groups[row]], positives[row]
        for way in range(ways):
            called[way] += counts[way]
            hits[way] += counts[way] * positive
        has_hit = has_hit or positive > 0
        if has_hit and (row + 1 == scores.size or scores[row + 1] != scores[row]):
            has_hit = False
            for way in range(ways):
                if called[way]:
                    summed[way] += (hits[way] - earlier_hits[way]) * hits[way] / called[way]
                earlier_hits[way] = hits[way]
    return summed


ESTIMATOR = AveragePrecision()
