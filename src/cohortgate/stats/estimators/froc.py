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
    found, (ways, points) = np.empty(allowed.shape), allowed.shape
    earlier_hits, earlier_falses, point = np.zeros(ways), np.zeros(ways), np.zeros(ways, np.int64)
    hits, falses = np.zeros(ways), np.zeros(ways)
    limits, unfinished = allowed[:, 0].copy(), ways
    for row in range(outcomes.size):
        group = groups[row]
        if outcomes[row] == _HIT:
            for way in range(ways):
                hits[way] += weights[group, way]
        elif outcomes[row] == _FALSE:
            for way in range(ways):
                falses[way] += weights[group, way]
        if row + 1 < outcomes.size and scores[row + 1] == scores[row]:
            continue
        passed = 0
        for way in range(ways):
            passed += falses[way] > limits[way]
        for way in range(ways if passed else 0):
            while falses[way] > limits[way]:
                share = (limits[way] - earlier_falses[way]) / (falses[way] - earlier_falses[way])
                found[way, point[way]] = earlier_hits[way] + share * (hits[way] - earlier_hits[way])
                point[way] += 1
                limits[way] = allowed[way, point[way]] if point[way] < points else np.inf
                unfinished -= point[way] == points
        if not unfinished:
            break
        for way in range(ways):
            earlier_hits[way], earlier_falses[way] = hits[way], falses[way]
    for way in range(ways):
        found[way, point[way] :] = earlier_hits[way]
    return found


ESTIMATOR = Froc()
