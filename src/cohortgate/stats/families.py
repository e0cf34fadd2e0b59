"""The three families of estimators: functions of ratios, functions of the cases' values, and rankings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Confidence, Interval, Student, satterthwaite, wilson
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Estimator, Sample, without_each
from cohortgate.stats.gaffke import gaffke_bound
from cohortgate.stats.jackknife import jackknife
from cohortgate.stats.sums import Floats, Indices, Mask, ratio
from cohortgate.stats.system import View

_MISSED_PATIENTS = 3
"""A fault of 3 in m patients is missed by one cohort in 20."""


@dataclass(frozen=True, eq=False)
class Ratios(Sample):
    """Each patient's numerators, over the denominators in `sizes`, with a column for each input."""

    estimator: "FunctionOfRatios"
    numerators: Floats
    names: Sequence[str] = ()

    @property
    def inputs(self) -> Sequence[str]:
        return self.names

    def formula(self, ratios: Floats) -> Floats:
        return self.estimator.evaluate(ratios, self.metric)

    def values(self, weights: Floats) -> Floats:
        return self.formula(ratio(weights @ self.numerators, weights @ self.sizes))

    def among(self, kept: Mask) -> Self:
        return replace(self, numerators=self.numerators * kept[:, None], sizes=self.sizes * kept[:, None])

    @cached_property
    def value(self) -> float:
        return float(self.formula(ratio(self.numerators.sum(axis=0), self.sizes.sum(axis=0))[None])[0])

    @cached_property
    def groups(self) -> None:
        return None

    @cached_property
    def replicates(self) -> Floats:
        return self.formula(ratio(without_each(self.numerators), without_each(self.sizes)))


@dataclass(frozen=True)
class FunctionOfRatios(Estimator):
    """A smooth function of sums over patients, such as the root of the mean squared error.

    `function` gets, for each of the metric's `inputs`, an array of sum(numerator) / sum(denominator), and
    the metric's `parameters` by name. A difference gets the jackknife t interval.
    """

    function: Callable[..., Floats]

    def evaluate(self, ratios: Floats, metric: Metric) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.function(*ratios.T, **metric.parameters)
        return np.where(np.isfinite(values), values, np.nan)

    def sample(self, view: View, name: str, metric: Metric) -> Ratios:
        sums = view.sums(metric.reads(name))
        return Ratios(self, metric, sums.denominator, sums.numerator, metric.reads(name))

    def case_values(self, view: View, name: str, metric: Metric) -> Floats:
        return self.evaluate(view.case_ratios(metric.reads(name)), metric)

    def row_values(self, ratios: Floats, metric: Metric) -> Floats:
        return self.evaluate(ratios[:, None], metric)

    def difference(self, contrast: Contrast) -> Confidence | None:
        return jackknife(contrast)


@dataclass(frozen=True, eq=False)
class CaseScores(Sample):
    """The cases that have a value, from the lowest to the highest."""

    estimator: "FunctionOfCases"
    scores: Floats
    patients: Indices
    in_large_cohort: bool = False

    def values(self, weights: Floats) -> Floats:
        if not len(self.scores):
            return np.full(len(weights), np.nan)
        counts = weights.take(self.patients, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.estimator.function(self.scores, counts, **self.metric.parameters)
        return np.where(weights @ self.sizes[:, 0] > 0, values, np.nan)

    def among(self, kept: Mask) -> Self:
        rows = kept[self.patients]
        return replace(
            self, sizes=self.sizes * kept[:, None], scores=self.scores[rows], patients=self.patients[rows]
        )


@dataclass(frozen=True)
class FunctionOfCases(Estimator):
    """A function of the cases' values that no sum gives, such as the median.

    `function` gets the sorted values, a matrix that says how often each (a column) counts in each resample
    (a row), and the metric's `parameters` by name. A difference gets the paired percentile bootstrap.
    """

    function: Callable[..., Floats]

    def sample(self, view: View, name: str, metric: Metric) -> CaseScores:
        scores = self.case_values(view, name, metric)
        order = np.argsort(scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
        patients = view.case_patients[order]
        sizes = np.bincount(patients, minlength=len(view.patients))[:, None].astype(np.float64)
        return CaseScores(self, metric, sizes, scores[order], patients, view.in_large_cohort)

    def case_values(self, view: View, name: str, metric: Metric) -> Floats:
        return view.case_values(metric.inputs[0]) if metric.inputs else view.case_ratios([name])[:, 0]

    def row_values(self, ratios: Floats, metric: Metric) -> Floats:
        return ratios


def unseen_fault_bound(contrast: Contrast, side: int, copies: float) -> float:
    """Return the bound that allows for a fault in so few patients that the cohort could lack them all."""
    share = max(max(own.value, 1 - own.value) / own.effective for own in contrast.samples)
    return contrast.value + side * _MISSED_PATIENTS * share / copies


class RankingEstimator(Estimator):
    """A share between 0 and 1 that follows from the order of all patients' scores.

    Each of 10,000 resamples would have to walk every scored row, so all intervals come from the jackknife.
    """

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Work on the logit scale. Near 0 or 1 a symmetric interval would too often miss the true value."""
        value, patients = sample.value, max(part.informative for part in sample.parts)
        student = jackknife(Contrast([], [sample])) if 0 < value < 1 and patients > 1 else None
        if student and student.error > 1e-13:
            effective = np.array([part.effective for part in sample.parts if part.informative])
            freedoms = np.fmax(np.fmin(effective, student.patients) - 1, 1)
            freedom = min(float(freedoms.max()), satterthwaite(1 / effective, freedoms))
            logit = Student(float(special.logit(value)), student.error / (value * (1 - value)), freedom)
            low, high = special.expit(logit.bounds()).tolist()
            return low, high
        return wilson(value, patients) if student or value in (0, 1) else (math.nan, math.nan)

    def difference(self, contrast: Contrast) -> Confidence | None:
        return jackknife(contrast)

    def guard(self, contrast: Contrast, side: int, copies: float) -> float:
        """Allow for patients, too rare for this cohort to hold one, who are ranked last.

        Two systems that rank alike, or perfectly, have no variance, and would otherwise prove any margin.
        """
        return unseen_fault_bound(contrast, side, copies)

    def worst_case(self, contrast: Contrast, side: int, copies: float) -> float | None:
        return gaffke_bound(contrast, side, copies)
