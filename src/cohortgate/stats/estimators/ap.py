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
        order = np.argsort(
            curves.classes.astype(np.min_scalar_type(curves.classes.max(initial=0))), kind="stable"
        )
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
    ways = objects.size
    hits, falses, has_hit = np.zeros(ways), np.zeros(ways), False
    best, reached = np.zeros((ways, RECALLS.size)), np.zeros(ways, np.int64)
    start, rows = 0, outcomes.size
    while rows and outcomes[rows - 1] != _HIT:  # What scores less than the last hit changes nothing.
        rows -= 1
    # For each way: the recall, the next point's recall, and the best precision since the last point.
    recalls, goals, peaks = np.zeros(ways), np.full(ways, RECALLS[1]), np.zeros(ways)
    while has_hit or start < rows:
        end, has_false = start + 1, start >= rows or outcomes[start] == _FALSE
        while start < rows and end < outcomes.size and scores[end] == scores[start]:
            has_false |= outcomes[end] == _FALSE
            end += 1
        # Precision peaks only after hits: before a run of equal scores that holds a false mark, and last.
        if has_hit and has_false:
            has_hit, passed = False, 0
            for way in range(ways):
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
        for row in range(start, end if start < rows else start):
            group = groups[row]
            if outcomes[row] == _FALSE:
                for way in range(ways):
                    falses[way] += weights[group, way]
            elif outcomes[row] == _HIT:
                has_hit = True
                for way in range(ways):
                    hits[way] += weights[group, way]
        start = end
    for way in range(ways):
        best[way, reached[way]] = peaks[way]
        for point in range(RECALLS.size - 2, -1, -1):
            best[way, point] = max(best[way, point], best[way, point + 1])
        if objects[way] == 0:
            best[way] = np.nan
    return best


ESTIMATOR = AveragePrecision()
