"""Average precision as COCO has it: over 101 recalls, the classes that have objects, and ways of matching.

No threshold parts rows of equal score, so they enter together. COCO takes them in the order of its file.
"""

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.metric import Metric
from cohortgate.core.rankings import Outcome
from cohortgate.formats.compiled import Floats, Ints, compiled
from cohortgate.stats.families import RankingEstimator
from cohortgate.stats.scored_rows import Curves, MarkSample, Weighting
from cohortgate.stats.sums import defined_mean
from cohortgate.stats.system import View

RECALLS = np.linspace(0, 1, 101)
"""COCO's, to the last bit: a recall of exactly 0.07 does not reach its eighth point."""
TIES_IN_ORDER = "ties_in_order"
"""The parameter that takes tied rows one by one, as in the verdicts of the first release."""
_HIT, _FALSE = int(Outcome.HIT), int(Outcome.FALSE)


class AveragePrecision(RankingEstimator):
    def sample(self, view: View, name: str, metric: Metric) -> MarkSample:
        assert metric.ranking is not None
        columns, in_order = metric.ranking.columns, TIES_IN_ORDER in metric.parameters

        def measure(curves: Curves, weighting: Weighting) -> Floats:
            return np.asarray(
                precisions(curves, columns, weighting, in_order=in_order).mean(axis=2).mean(axis=0)
            )

        return MarkSample.of(self, metric, view.curves, measure)


def precisions(
    curves: Curves, columns: tuple[int, ...], weighting: Weighting, *, in_order: bool = False
) -> Floats:
    """Return the interpolated precision by way of matching, weighting and recall, as a mean over classes."""
    keys = {column: ("precisions", weighting, column, in_order) for column in columns}
    if wanted := [column for column in columns if keys[column] not in curves.memo]:
        # numpy sorts small integers in linear time.
        narrow = curves.classes.astype(np.min_scalar_type(curves.classes.max(initial=0)))
        order = np.argsort(narrow, kind="stable")
        scores = -np.arange(len(order), dtype=np.float64) if in_order else curves.scores
        classes = [
            (
                curves.rows[own],
                scores[own],
                weighting.groups[curves.patients[own]],
                weighting.totals(curves.patients[own], found),
            )
            for own in np.split(order, np.flatnonzero(np.diff(curves.classes[order])) + 1)
            if (found := curves.positives[own]).any()
        ]
        for column in wanted:
            outcomes, weights = curves.table.outcomes(column), weighting.weights
            by_class = [
                _best(outcomes[rows], ranks, groups, objects, weights)
                for rows, ranks, groups, objects in classes
            ]
            shape = (len(classes), weights.shape[1], len(RECALLS))
            curves.memo[keys[column]] = defined_mean(np.reshape(by_class, shape), axis=0)
    return np.array([curves.memo[keys[column]] for column in columns])


@compiled
def _best(
    outcomes: NDArray[np.int8], scores: Floats, groups: Ints, objects: Floats, weights: Floats
) -> Floats:
    """Return, for each weighting, the best precision at each recall or beyond. NaN without objects."""
    ways, start = objects.size, 0
    hits, falses = np.zeros(ways), np.zeros(ways)
    best, reached = np.zeros((ways, RECALLS.size)), np.zeros(ways, np.int64)
    # For each weighting: its recall, the next of RECALLS, and its best precision since the last of those.
    recalls, goals, peaks = np.zeros(ways), np.full(ways, RECALLS[1]), np.zeros(ways)
    for cut in _cuts_after_hits(outcomes, scores):
        for row in range(start, cut):
            group = groups[row]
            if outcomes[row] == _FALSE:
                for way in range(ways):
                    falses[way] += weights[group, way]
            elif outcomes[row] == _HIT:
                for way in range(ways):
                    hits[way] += weights[group, way]
        start, passed = cut, 0
        for way in range(ways):  # Most cuts pass no goal, and a loop with no branch tells so quickly.
            recalls[way] = hits[way] / objects[way]
            passed += recalls[way] >= goals[way]
        for way in range(ways if passed else 0):
            while recalls[way] >= goals[way]:
                best[way, reached[way]], peaks[way] = peaks[way], 0.0
                reached[way] += 1
                goals[way] = RECALLS[reached[way] + 1] if reached[way] + 1 < RECALLS.size else np.nan
        for way in range(ways):
            precision = hits[way] / (hits[way] + falses[way])
            peaks[way] = precision if precision > peaks[way] else peaks[way]
    for way in range(ways):
        best[way, reached[way]] = peaks[way]
        for point in range(RECALLS.size - 2, -1, -1):
            best[way, point] = max(best[way, point], best[way, point + 1])
        if objects[way] == 0:
            best[way] = np.nan
    return best


@compiled
def _cuts_after_hits(outcomes: NDArray[np.int8], scores: Floats) -> Ints:
    """Return how many rows lie above each threshold at which precision can peak.

    That is just below a score with a hit, unless another hit follows before any false mark.
    """
    cuts, count = np.empty(outcomes.size + 1, np.int64), 0
    has_hit = has_false = False  # Among the rows of one score.
    latest = 0  # The end of the last score with a hit, until a false mark makes it a cut.
    for end in range(1, outcomes.size + 1):
        has_hit |= outcomes[end - 1] == _HIT
        has_false |= outcomes[end - 1] == _FALSE
        if end == outcomes.size or scores[end] != scores[end - 1]:
            if has_false and latest:
                cuts[count], count, latest = latest, count + 1, 0
            latest = end if has_hit else latest
            has_hit = has_false = False
    cuts[count] = latest
    return cuts[: count + (latest > 0)]


ESTIMATOR = AveragePrecision()
