"""Probabilities and what came true, for the estimators of calibration and net benefit.

A metric's `inputs` are its Brier score, and a metric that has a value only where the case is positive. A
squared error and a label give the probability back, so a result needs no further rows, and one that was
stored before these metrics existed has them too.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Confidence, Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Estimator, Sample, without_each
from cohortgate.stats.jackknife import jackknife
from cohortgate.stats.sums import Floats, Indices, Mask
from cohortgate.stats.system import View

DECIMALS = 12
"""Probabilities are rounded to these, so that equal ones are equal again whatever their labels."""


@dataclass(frozen=True, eq=False)
class Forecasts(Sample):
    """The cases of one finding. The value is a function of totals over patients."""

    estimator: "FunctionOfForecasts"
    probabilities: Floats
    positive: Mask
    patients: Indices

    @classmethod
    def sizes_of(cls, positive: Mask, patients: Indices, count: int) -> Floats:
        """Return each patient's positives and negatives, or zeros if either kind is absent."""
        sizes = np.array([np.bincount(patients, rows, count) for rows in (positive, ~positive)], np.float64).T
        return sizes * float(sizes.any(axis=0).all())

    @abstractmethod
    def sums(self) -> Floats:
        """Return a row of sums for each patient."""

    @abstractmethod
    def of_totals(self, totals: Floats) -> Floats:
        """Return the value for each row of totals over patients."""

    def by_patient(self, *columns: Floats) -> Floats:
        return np.array([np.bincount(self.patients, own, len(self.sizes)) for own in columns], np.float64).T

    def values(self, weights: Floats) -> Floats:
        return self._defined(weights @ self._sums) if self.informative else np.full(len(weights), np.nan)

    def among(self, kept: Mask) -> Self:
        rows = kept[self.patients]
        positive, patients = self.positive[rows], self.patients[rows]
        sizes = self.sizes_of(positive, patients, len(kept))
        return type(self)(self.estimator, self.metric, sizes, self.probabilities[rows], positive, patients)

    @cached_property
    def groups(self) -> None:
        return None

    @cached_property
    def replicates(self) -> Floats:
        if not self.informative:
            return np.full(len(self.sizes), np.nan)
        return self._defined(without_each(self._sums))

    @cached_property
    def _sums(self) -> Floats:
        return self.sums()

    def _defined(self, totals: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.of_totals(totals)
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class FunctionOfForecasts(Estimator):
    """A metric of probabilities and labels. One result and a difference both get the jackknife t interval."""

    kind: type[Forecasts]

    def sample(self, view: View, name: str, metric: Metric) -> Forecasts:
        squared, if_positive = view.case_ratios(metric.inputs).T
        known = ~np.isnan(squared)
        positive = ~np.isnan(if_positive[known])
        probabilities = np.abs(positive - np.sqrt(squared[known]))
        return self.sample_of(metric, probabilities, positive, view.case_patients[known], len(view.patients))

    def sample_of(
        self, metric: Metric, probabilities: Floats, positive: Mask, patients: Indices, count: int
    ) -> Forecasts:
        """Return the sample of `count` patients. Each case has a probability, a label and a patient."""
        sizes = self.kind.sizes_of(positive, patients, count)
        return self.kind(self, metric, sizes, probabilities.round(DECIMALS), positive, patients)

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        low, high = Contrast([], [sample]).interval()
        # Patients who are all alike would claim perfect certainty.
        return (low, high) if high - low > 1e-12 else (math.nan, math.nan)

    def difference(self, contrast: Contrast) -> Confidence | None:
        return jackknife(contrast)
