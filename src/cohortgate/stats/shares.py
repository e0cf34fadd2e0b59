"""Any smooth estimator's difference, written as a sum over patients.

For a mean, a patient's share is exactly their own change over the number of cases. For other estimators it
is the nearest such sum, which the jackknife gives. Guards and tests are written once, over these shares.
"""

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
        """Return the mean over classes of each class's shares. `units` are the rows to keep."""
        change, weight = np.zeros((2, len(samples[0].replicates)))
        heaviest, classes, means = 0.0, 0, [sample.value for sample in samples]
        for parts in zip(*(sample.parts for sample in samples), strict=True):
            values = np.array([part.value for part in parts])
            defined = np.flatnonzero(~np.isnan(values))
            if not len(defined):
                continue
            influences, weights, largest = zip(*(_of_part(parts[index]) for index in defined), strict=True)
            own_weight = sum(weights) / len(defined)
            # A class that a system lacks counts as that system's mean, which leaves the mean as it is.
            change += (coefficients @ np.where(np.isnan(values), means, values)) * own_weight
            change += sum(c * own for c, own in zip(coefficients[defined], influences, strict=True))
            weight += own_weight
            heaviest, classes = heaviest + max(largest), classes + 1
        return cls(change[units] / classes, weight[units] / classes, heaviest / classes)


def _of_part(sample: Sample) -> tuple[Floats, Floats, float]:
    """Return how far each row moves one system's value, each row's weight, and the largest patient's."""
    fractions = _fractions(sample)
    influence = (sample.value - sample.replicates) * (1 - fractions.max(axis=1))
    influence = influence if np.isfinite(influence).all() else np.nan_to_num(influence)
    weight, largest = fractions.mean(axis=1), (sample.sizes.max(axis=0) / sample.sizes.sum(axis=0)).sum()
    return influence - influence.sum() * weight, weight, float(largest)


def _fractions(sample: Sample) -> Floats:
    """Return each patient's, or each group's, fraction of each of the sample's totals."""
    sizes, groups = sample.sizes, sample.groups
    if groups is not None:
        sizes = np.array([np.bincount(groups, column) for column in sizes.T], np.float64).T
    return np.asarray(sizes / sizes.sum(axis=0))
