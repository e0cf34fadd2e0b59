"""Any smooth estimator's difference, written as a sum over patients.

For a mean, a patient's share is exactly their own change over the number of cases. For other estimators it
is the nearest such sum, which the jackknife gives. Guards and tests are written once, over these shares.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cohortgate.stats.estimator import Sample
from cohortgate.stats.sums import Floats, Indices


@dataclass(frozen=True, eq=False)
class Shares:
    """A row for each patient, or for each group where the estimator's jackknife has groups."""

    change: Floats
    """These add up to the difference."""
    weight: Floats
    """These add up to 1. `change / weight` is the patient's own difference."""
    heaviest: float
    """The weight of a patient who was the largest in every class."""

    @classmethod
    def of(cls, samples: Sequence[Sample], coefficients: Floats, units: Indices) -> "Shares":
        change, weight = np.zeros((2, len(samples[0].replicates)))
        heaviest, classes = 0.0, 0
        for parts in zip(*(sample.parts for sample in samples), strict=True):
            if all(math.isnan(part.value) for part in parts):
                continue
            # A class that a system lacks counts as that system's mean, which leaves the mean as it is.
            values = [
                own.value if math.isnan(part.value) else part.value
                for own, part in zip(samples, parts, strict=True)
            ]
            defined = [
                (c, part) for c, part in zip(coefficients, parts, strict=True) if not math.isnan(part.value)
            ]
            for coefficient, part in defined:
                fractions = _fractions(part)
                influence = np.nan_to_num((part.value - part.replicates) * (1 - fractions.max(axis=1)))
                own = fractions.mean(axis=1)
                change += coefficient * (influence - influence.sum() * own)
            change += float(coefficients @ values) * own
            weight += own
            heaviest += max(
                float((part.sizes.max(axis=0) / part.sizes.sum(axis=0)).sum()) for _, part in defined
            )
            classes += 1
        return cls(change[units] / classes, weight[units] / classes, heaviest / classes)


def _fractions(sample: Sample) -> Floats:
    """Return each patient's, or each group's, fraction of each of the sample's totals."""
    sizes, groups = sample.sizes, sample.groups
    if groups is not None:
        sizes = np.array([np.bincount(groups, column) for column in sizes.T], np.float64).T
    return np.asarray(sizes / sizes.sum(axis=0))
