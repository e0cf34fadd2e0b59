"""FROC: the share of all objects that is hit, averaged over some rates of false marks per image."""

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.metric import Metric
from cohortgate.core.rankings import Outcome
from cohortgate.formats.compiled import Floats, Ints, compiled
from cohortgate.stats.families import RankingEstimator
from cohortgate.stats.scored_rows import Curves, MarkSample, Weighting
from cohortgate.stats.sums import ratio
from cohortgate.stats.system import View

_HIT, _FALSE = int(Outcome.HIT), int(Outcome.FALSE)


class Froc(RankingEstimator):
    shares_false_marks = True

    def sample(self, view: View, name: str, metric: Metric) -> MarkSample:
        assert metric.ranking is not None
        # One walk over the rows serves every metric's rates.
        rankings = [other.ranking for other in view.declarations.values() if other.ranking]
        rates = tuple(sorted({rate for ranking in rankings for rate in ranking.rates}))
        columns, points = metric.ranking.columns, [rates.index(rate) for rate in metric.ranking.rates]

        def measure(curves: Curves, weighting: Weighting) -> Floats:
            found = [sensitivities(curves, column, rates, weighting)[:, points] for column in columns]
            return np.asarray(np.mean(found, axis=2).mean(axis=0))

        return MarkSample.of(self, metric, view.curves, measure)


def sensitivities(curves: Curves, column: int, rates: tuple[float, ...], weighting: Weighting) -> Floats:
    """Return the sensitivity by weighting and by rate of false marks per image. The rates must rise."""
    if (key := ("sensitivities", weighting, column, rates)) not in curves.memo:
        allowed = np.outer(weighting.totals(np.arange(len(curves.images)), curves.images), rates)
        groups = weighting.groups[curves.patients]
        hits = hits_at(curves.outcomes(column), curves.scores, groups, weighting.weights, allowed)
        curves.memo[key] = ratio(hits, weighting.totals(curves.patients, curves.positives)[:, None])
    return curves.memo[key]


@compiled
def hits_at(
    outcomes: NDArray[np.int8], scores: Floats, groups: Ints, weights: Floats, allowed: Floats
) -> Floats:
    """Return, for each weighting, the hits at each of its `allowed` numbers of false marks.

    No threshold parts rows of equal score, so the curve crosses them in a straight line. It stays level
    after the last row.
    """
    found, points = np.empty(allowed.shape), allowed.shape[1]
    for way in range(len(allowed)):
        hits = falses = earlier_hits = earlier_falses = 0.0
        point = 0
        for row in range(outcomes.size):
            hits += weights[groups[row], way] * (outcomes[row] == _HIT)
            falses += weights[groups[row], way] * (outcomes[row] == _FALSE)
            if row + 1 == outcomes.size or scores[row + 1] != scores[row]:
                while point < points and falses > allowed[way, point]:
                    share = (allowed[way, point] - earlier_falses) / (falses - earlier_falses)
                    found[way, point] = earlier_hits + share * (hits - earlier_hits)
                    point += 1
                if point == points:
                    break
                earlier_hits, earlier_falses = hits, falses
        found[way, point:] = hits
    return found


ESTIMATOR = Froc()
