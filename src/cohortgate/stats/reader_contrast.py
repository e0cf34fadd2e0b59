"""A difference between paired readings, with an interval that allows for other readers and other patients.

This is the method of Obuchowski and Rockette (1995), with the degrees of freedom of Hillis (2007). Each of J
readers gives one difference. Their spread holds the readers' own variance, and the part of the patients'
that they do not share. The part that they share is the covariance of two readers' differences, which is
added. For two ways of reading this equals the analysis of variance: the spread is 2 MS(T:R), and the
covariance is 2 (Cov2 - Cov3).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cohortgate.stats.confidence import Biased, Confidence, Resampled, Student
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import resample
from cohortgate.stats.sums import Floats


def across_readers(values: Floats, covariance: Floats, copies: float = 1.0) -> Student:
    """Return the t distribution of the mean of the readers' `values`, given their covariance over patients.

    `copies` imagines that many of each patient, and the same readers.
    """
    readers = len(values)
    shared = float(covariance[~np.eye(readers, dtype=bool)].mean())
    unshared = float(covariance.diagonal().mean()) - shared
    spread = float(values.var(ddof=1))
    spread -= min(spread, unshared) * (1 - 1 / copies)
    total = spread + readers * max(shared, 0.0) / copies
    freedom = (readers - 1) * (total / spread) ** 2 if spread > 1e-12 * total else math.inf
    return Student(float(values.mean()), math.sqrt(total / readers), freedom)


@dataclass(frozen=True, eq=False)
class ReaderContrast(Contrast):
    """A contrast with a sample for each reader on each side, in the same order."""

    bootstrapped: bool = False
    """Whether the estimator is known to use the bootstrap, whose resamples are then drawn only once."""

    @cached_property
    def draws(self) -> Floats:
        """Each reader's difference (a row) in the resamples in which all have one."""
        found = self._by_reader(resample(self.samples))
        return np.asarray(found[:, ~np.isnan(found).any(axis=0)])

    @cached_property
    def sampling(self) -> Confidence | None:
        if self.bootstrapped and self.fewest_patients > 1 and not math.isnan(self.value):
            return Resampled(self.value, self.draws.mean(axis=0))
        return super().sampling

    @cached_property
    def covariance(self) -> Floats:
        """Of the readers' differences, over patients. The jackknife fails for quantiles and their like."""
        if isinstance(self.sampling, Resampled):
            return np.cov(self.draws)
        left_out = self._by_reader(np.array([own.replicates[self.units] for own in self.samples]))
        return np.cov(left_out, ddof=0) * (len(self.units) - 1)

    def confidence(self, copies: float = 1.0) -> Confidence | None:
        if self.sampling is None or np.isnan(self.covariance).any():
            return None
        values = self._by_reader(np.array([own.value for own in self.samples]))
        student = across_readers(values, self.covariance, copies)
        if not self.bootstrapped:
            return student
        # A stepped curve is jagged where it is read. The resamples' mean is smoother (Zhou and Qin, 2005),
        # and the interval reaches as far from that as from the estimate.
        shift = (float(self.draws.mean()) - self.value) / copies**0.5
        return Biased(student, over=max(0.0, -shift), under=max(0.0, shift))

    def _by_reader(self, figures: Floats) -> Floats:
        """Turn a row for each of `samples` into a row for each reader."""
        before, after = np.split(figures, [len(self.baseline)])
        return after + (before if self.mirrored else -before) if self.baseline else after
