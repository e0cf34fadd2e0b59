"""What an estimator is. A new one says how its value follows from weighted patients, and inherits the rest.

An `Estimator` is a method, and holds no data. A `Sample` is one system's data for one metric in one slice.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.bootstrap import percentiles, resample_counts
from cohortgate.stats.confidence import Confidence, Interval, Resampled, wilson
from cohortgate.stats.sums import Floats, Indices, Mask

if TYPE_CHECKING:
    from cohortgate.stats.contrast import Contrast
    from cohortgate.stats.system import View


@dataclass(frozen=True, eq=False)
class Sample(ABC):
    """One system's data for one metric in one slice, by patient."""

    BASIS: ClassVar[str] = "with a denominator"
    """Which patients `informative` counts, for messages."""

    estimator: "Estimator"
    metric: Metric
    sizes: Floats
    """How much each patient (a row) adds to each of the totals that the value is divided by."""

    @abstractmethod
    def values(self, weights: Floats) -> Floats:
        """Return the value for each row of `weights`, which says how often each patient counts."""

    @abstractmethod
    def among(self, kept: Mask) -> Self:
        """Return this sample with the other patients' data taken out. They keep their places."""

    @cached_property
    def value(self) -> float:
        return float(self.values(np.ones((1, len(self.sizes))))[0])

    @cached_property
    def groups(self) -> Indices | None:
        """For each patient, the group that the jackknife leaves out with them. None where they go singly."""
        return jackknife_groups(len(self.sizes))

    @cached_property
    def replicates(self) -> Floats:
        """The value without each group, or each patient."""
        assert self.groups is not None
        return self.values(1.0 * (self.groups != np.unique(self.groups)[:, None]))

    @property
    def alone(self) -> "Sample":
        """This sample as one result's interval uses it, where that differs from a comparison's use."""
        return self

    @property
    def parts(self) -> Sequence["Sample"]:
        """The samples that a macro mean averages. Any other sample is its own only part."""
        return [self]

    @property
    def inputs(self) -> Sequence[str]:
        """The metrics of whose ratios the value is a `formula`, if it is one. All are resampled together."""
        return []

    def formula(self, ratios: Floats) -> Floats:
        """Return the value for each row of ratios, which has a column for each of `inputs`."""
        raise NotImplementedError

    @cached_property
    def present(self) -> Mask:
        """The patients who have a denominator."""
        return np.asarray((self.sizes > 0).any(axis=1))

    @cached_property
    def informative(self) -> int:
        """How many patients the value rests on."""
        return int(np.count_nonzero(self.sizes, axis=0).min())

    @cached_property
    def effective(self) -> float:
        """Kish's effective number of patients, which is under their count when a few hold most cases."""
        return min(float(own.sum() ** 2 / (own**2).sum()) if own.any() else 0.0 for own in self.sizes.T)


class Estimator(ABC):
    """How a metric's value and its uncertainty follow from patients. By default, by the bootstrap."""

    shares_false_marks = False
    """Whether a `positive.<axis>` column of the rankings slices it. See `cohortgate.core.rankings`."""

    @abstractmethod
    def sample(self, view: "View", name: str, metric: Metric) -> Sample:
        """Gather one system's data for a metric."""

    def case_values(self, view: "View", name: str, metric: Metric) -> Floats:
        """Return the metric's value in each of `view.cases`. NaN is undefined."""
        return np.full(len(view.cases), np.nan)

    def row_values(self, ratios: Floats, metric: Metric) -> Floats:
        """Return the metric's value in single rows that have these ratios, to be held to its range."""
        return np.full(len(ratios), np.nan)

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Return one result's 95% interval. `resampled` has its values in the cohort's shared resamples."""
        if not sample.informative:
            return math.nan, math.nan
        low, high = percentiles(self._resampled([sample])[0] if resampled is None else resampled)
        if sample.metric.proportion and high - low < 1e-12:
            return wilson(sample.value, sample.informative)
        # Resampling one patient would claim perfect certainty.
        return (low, high) if sample.informative > 1 else (math.nan, math.nan)

    def difference(self, contrast: "Contrast") -> Confidence | None:
        """Return the uncertainty of a paired difference that is due to the choice of patients."""
        values = contrast.coefficients @ self._resampled(contrast.samples)
        return Resampled(contrast.value, values[~np.isnan(values)])

    def guard(self, contrast: "Contrast", side: int, copies: float) -> float | None:
        """Return a bound that allows for patients of a kind that the cohort lacks, if this needs one.

        `side` is -1 for the lower bound and 1 for the upper. `copies` imagines that many of each patient.
        """
        return None

    def worst_case(self, contrast: "Contrast", side: int, copies: float) -> float | None:
        """Return a bound that holds whatever the patients' distribution, if there is one."""
        return None

    def _resampled(self, samples: Sequence[Sample]) -> Floats:
        return resample(samples)


def resample(samples: Sequence[Sample]) -> Floats:
    """Return a row for each sample: its values in the same resamples of the patients whom any has."""
    present = np.logical_or.reduce([sample.present for sample in samples])
    blocks = []
    for _, counts in resample_counts(int(present.sum())):
        weights = counts
        if not present.all():
            weights = np.zeros((len(counts), len(present)))
            weights[:, present] = counts
        blocks.append([sample.values(weights) for sample in samples])
    return np.concatenate(blocks, axis=1)


def jackknife_groups(patients: int, most: int = 127) -> Indices:
    """Deal patients into groups at random. Dealing by id would balance sites, and hide them."""
    return np.random.default_rng(0).permutation(patients) % max(1, min(most, patients))


def without_each(counts: Floats) -> Floats:
    """Return the total of the rows without each of them."""
    return np.asarray(counts.sum(axis=0) - counts, np.float64)
