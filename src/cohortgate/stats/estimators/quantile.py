"""The median or a percentile of the cases' values, interpolated between two cases as NumPy does."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.families import CaseScores, FunctionOfCases
from cohortgate.stats.large_quantiles import resampled_quantiles
from cohortgate.stats.sums import Floats


def quantile(scores: Floats, counts: Floats, level: float) -> Floats:
    """Return the quantile of the sorted `scores` for each row of `counts`.

    A running total is far slower than a sum, so this finds a block of cases first, and then the case.
    """
    width = int(np.sqrt(len(scores)))
    reached = np.add.reduceat(counts, np.arange(0, len(scores), width), axis=1).cumsum(axis=1)
    rows, position = np.arange(len(counts)), (reached[:, -1] - 1) * level

    def score_at(rank: Floats) -> Floats:
        block = (reached > rank[:, None]).argmax(axis=1)
        cases = np.minimum(width * block[:, None] + np.arange(width), len(scores) - 1)
        left = rank - np.where(block, reached[rows, block - 1], 0)
        within = (counts[rows[:, None], cases].cumsum(axis=1) > left[:, None]).argmax(axis=1)
        return np.asarray(scores[cases[rows, within]])

    below, above = score_at(np.floor(position)), score_at(np.ceil(position))
    return np.asarray(below + (above - below) * (position - np.floor(position)))


class Quantile(FunctionOfCases):
    def guard(self, contrast: Contrast, side: int, copies: float) -> float | None:
        """Allow for a tail that the cohort lacks: no resample goes past the worst case seen, but a p95 may.

        A goal is held to the exact bound. A difference needs enough patients for one to lie in the tail.
        """
        if not contrast.baseline:
            return self.worst_case(contrast, side, copies)
        level, patients = (
            contrast.metric.parameters["level"],
            min(own.effective for own in contrast.candidate),
        )
        return side * np.inf if (level if side > 0 else 1 - level) ** (patients * copies) > 2 * TAIL else None

    def worst_case(self, contrast: Contrast, side: int, copies: float) -> float:
        """Bound each system by one of its cases, and give each an equal part of the error."""
        tail = TAIL / len(contrast.samples)
        return sum(
            weight * _order_statistic(sample, side * int(np.sign(weight)), tail, copies)
            for weight, sample in zip(contrast.coefficients.tolist(), contrast.samples, strict=True)
        )

    def _resampled(self, samples: Sequence[Sample]) -> Floats:
        large = [
            own for own in samples if isinstance(own, CaseScores) and own.in_large_cohort and own.informative
        ]
        if len(large) == len(samples):
            found = resampled_quantiles(large, large[0].metric.parameters["level"], quantile)
            if found is not None:
                return found
        return super()._resampled(samples)


def _order_statistic(sample: Sample, side: int, tail: float, copies: float) -> float:
    """Return the value that the binomial distribution puts past the quantile, or the end of the range.

    The count is of patients, not of cases: all of a patient's cases may fall on one side.
    """
    assert isinstance(sample, CaseScores)
    level, patients = sample.metric.parameters["level"], sample.effective * copies
    inward, beyond = (sample.scores, level) if side < 0 else (sample.scores[::-1], 1 - level)
    passed = np.arange(len(inward)) / len(inward) * patients
    safe = np.count_nonzero(special.betaincc(passed + 1, patients - passed, beyond) <= tail)
    end = sample.metric.range[side > 0]
    return float(inward[safe - 1]) if safe else side * np.inf if end is None else end


ESTIMATOR = Quantile(quantile)
