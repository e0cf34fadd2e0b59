"""Estimators of spread, such as limits of agreement: functions of sums of squares over patients.

A sum of squares is taken about the slice's own median, so values such as 1e6 ± 1 keep their digits.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Confidence
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Estimator, Sample, without_each
from cohortgate.stats.jackknife import jackknife
from cohortgate.stats.sums import Floats, Indices, Mask
from cohortgate.stats.system import View


@dataclass(frozen=True, eq=False)
class Moments(Sample):
    """Each patient's sums (a row) of values from which `centres` were taken."""

    estimator: "FunctionOfMoments"
    sums: Floats
    centres: Floats

    def values(self, weights: Floats) -> Floats:
        return self._of(weights @ self.sums)

    def among(self, kept: Mask) -> Self:
        return replace(self, sums=self.sums * kept[:, None], sizes=self.sizes * kept[:, None])

    @cached_property
    def groups(self) -> None:
        return None

    @property
    def replicates(self) -> Floats:
        return self._of(without_each(self.sums))

    @property
    def is_clustered(self) -> bool:
        """Whether any patient has several cases."""
        return bool((self.sizes > 1).any())

    def _of(self, totals: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.estimator.formula(totals, self.centres, self.metric)
        return np.where(np.isfinite(values), values, np.nan)


class FunctionOfMoments(Estimator):
    """A smooth function of the cases' values and their squares. A difference gets the jackknife t."""

    @abstractmethod
    def patient_sums(self, centred: Floats, patients: Indices, count: int) -> list[Floats]:
        """Return the columns of `Moments.sums`, from a row of values for each case."""

    @abstractmethod
    def formula(self, totals: Floats, centres: Floats, metric: Metric) -> Floats:
        """Return the value for each row of totals over patients."""

    def sample(self, view: View, name: str, metric: Metric) -> Moments:
        values, patients = view.item_ratios(metric.reads(name))
        return self.sample_of(metric, values, patients, len(view.patients))

    def sample_of(self, metric: Metric, values: Floats, patients: Indices, count: int) -> Moments:
        """Return the sample of `count` patients. Each case has a row of `values`, and a patient's place."""
        defined = ~np.isnan(values).any(axis=1)
        values, patients = values[defined], patients[defined]
        centres = np.median(values, axis=0) if len(values) else np.zeros(values.shape[1])
        sizes = np.bincount(patients, minlength=count).astype(np.float64)
        sums = np.column_stack(self.patient_sums(values - centres, patients, count)).astype(np.float64)
        return Moments(self, metric, sizes[:, None], sums, centres)

    def difference(self, contrast: Contrast) -> Confidence | None:
        return jackknife(contrast)
