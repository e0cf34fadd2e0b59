"""The candidate's value minus the baseline's, with the uncertainty paired by patient.

With several training seeds a side, the value is the mean over seeds. Their variance is added to the
patients', with Welch and Satterthwaite's degrees of freedom.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Confidence, Interval, Student, satterthwaite, variance_of_mean
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.shares import Shares
from cohortgate.stats.sums import Floats, Indices, Mask

NOISE = 1e-12
"""Values closer than this, relative to their size, differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """Both sides' samples of the same patients, one for each seed.

    With no baseline, the quantity is the candidate's own value.
    """

    baseline: Sequence[Sample]
    candidate: Sequence[Sample]
    published: Interval | None = None
    """The interval that a result gives for this same quantity, which is then the one to show and to use."""
    mirrored: bool = False
    """Whether the baseline counts with the opposite sign, as a bias of the same size would."""

    @property
    def samples(self) -> list[Sample]:
        return [*self.baseline, *self.candidate]

    @property
    def metric(self) -> Metric:
        return self.candidate[0].metric

    @property
    def estimator(self) -> Estimator:
        return self.candidate[0].estimator

    @property
    def has_seeds(self) -> bool:
        return max(len(self.baseline), len(self.candidate)) > 1

    @cached_property
    def coefficients(self) -> Floats:
        """What each of `samples` is multiplied by."""
        sides = ((1 if self.mirrored else -1, self.baseline), (1, self.candidate))
        return np.array([sign / len(side) for sign, side in sides for _ in side])

    @cached_property
    def baseline_value(self) -> float:
        return fmean([own.value for own in self.baseline]) if self.baseline else 0.0

    @cached_property
    def candidate_value(self) -> float:
        return fmean([own.value for own in self.candidate])

    @property
    def value(self) -> float:
        return self.candidate_value + (self.baseline_value if self.mirrored else -self.baseline_value)

    @property
    def noise(self) -> float:
        """How far rounding alone can move the value."""
        return NOISE * max(abs(self.baseline_value), abs(self.candidate_value))

    @property
    def possible(self) -> Interval:
        """The lowest and highest value that the metric's range allows."""
        lowest, highest = self.metric.range
        low, high = -math.inf if lowest is None else lowest, math.inf if highest is None else highest
        if not self.baseline:
            return low, high
        return (2 * low, 2 * high) if self.mirrored else (low - high, high - low)

    @cached_property
    def present(self) -> Mask:
        """The patients who have a denominator on either side."""
        return np.asarray(np.logical_or.reduce([own.present for own in self.samples]))

    @cached_property
    def patients(self) -> int:
        return int(np.count_nonzero(self.present))

    @cached_property
    def fewest_patients(self) -> int:
        """The patients that a value rests on, in whichever bundle has the fewest."""
        return min(own.informative for own in self.samples)

    @property
    def units(self) -> Indices:
        """Which of the samples' `replicates` count: those of the patients present, or of every group."""
        groups = self.candidate[0].groups
        return np.flatnonzero(self.present if groups is None else np.bincount(groups))

    @cached_property
    def classes(self) -> list["Contrast"]:
        """The contrast of each class of a macro mean that has a value on both sides."""
        cut, found = len(self.baseline), zip(*(own.parts for own in self.samples), strict=True)
        classes = (Contrast(parts[:cut], parts[cut:], mirrored=self.mirrored) for parts in found)
        return [own for own in classes if not math.isnan(own.value)]

    @cached_property
    def shares(self) -> Shares:
        return Shares.of(self.samples, self.coefficients, self.units)

    def among(self, kept: Mask) -> "Contrast":
        """Return the contrast of only these patients."""
        before, after = ([own.among(kept) for own in side] for side in (self.baseline, self.candidate))
        return Contrast(before, after, mirrored=self.mirrored)

    @cached_property
    def sampling(self) -> Confidence | None:
        """The uncertainty that is due to the choice of patients. None where the data cannot give it."""
        if self.fewest_patients < 2 or math.isnan(self.value):
            return None
        return self.estimator.difference(self)

    def confidence(self, copies: float = 1.0) -> Confidence | None:
        """Return the uncertainty with that of the seeds. `copies` imagines that many of each patient."""
        if self.sampling is None:
            return None
        patients = self.sampling if copies == 1 else self.sampling.repeated(copies)
        sides = [[own.value for own in side] for side in (self.baseline, self.candidate) if len(side) > 1]
        between = [variance_of_mean(values) for values in sides]
        return (
            _with_seeds(patients.student(), between, [len(s) - 1 for s in sides])
            if any(between)
            else patients
        )

    def interval(self, copies: float = 1.0) -> Interval:
        """Return the standard 95% interval, within the possible values. NaN where there is none."""
        if self.published and copies == 1:
            return self.published
        confidence = self.confidence(copies)
        return self.clipped(confidence.bounds()) if confidence else (math.nan, math.nan)

    def clipped(self, interval: Interval) -> Interval:
        lowest, highest = self.possible
        low, high = (min(max(bound, lowest), highest) for bound in interval)
        return low, high


def _with_seeds(patients: Student, between: list[float], freedoms: list[int]) -> Student:
    variances = np.array([patients.error**2, *between])
    error = math.sqrt(variances.sum())
    return replace(
        patients,
        error=error,
        freedom=satterthwaite(variances, np.array([patients.freedom, *freedoms])),
        skewness=patients.skewness * (patients.error / error) ** 3,
    )
