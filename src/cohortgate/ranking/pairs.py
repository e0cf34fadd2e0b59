"""Test each pair of models, paired by patient, and correct one contest's tests by Holm's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL, Confidence, Student
from cohortgate.stats.contrast import NOISE, Contrast
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.sums import Floats

ALPHA = 2 * TAIL


@dataclass(frozen=True, eq=False)
class _Drawn(Contrast):
    """A contrast whose standard error comes from resamples that are already at hand."""

    drawn: Floats | None = None
    """A row for each of `samples`."""

    @cached_property
    def sampling(self) -> Confidence | None:
        if self.drawn is None:
            return super().sampling
        if self.fewest_patients < 2 or np.isnan(self.value):
            return None
        return Student(self.value, float(np.nanstd(self.coefficients @ self.drawn)), self.patients - 1)


def is_bootstrapped(sample: Sample) -> bool:
    """Return whether a difference of such samples has no standard error but the bootstrap's."""
    return type(sample.estimator).difference is Estimator.difference


def p_values(
    one: Sequence[Sample], other: Sequence[Sample], values: tuple[Floats, Floats], drawn: Floats | None
) -> Floats:
    """Return the two-sided p-value of two models' seeds, for each of their `values`. NaN is untestable.

    The standard error is the cohort's throughout. Two biases differ in size when neither their difference
    nor their sum is zero, so the larger of those two p-values counts.
    """
    contrast = _Drawn(one, other, drawn=drawn)
    found = _p_values(contrast, values[1] - values[0])
    if contrast.metric.direction != "zero":
        return found
    total = values[1] + values[0] - 2 * contrast.metric.ideal
    return np.maximum(found, _p_values(replace(contrast, mirrored=True), total))


def holm_rows(p: Floats) -> Floats:
    """Return Holm's adjusted p-values for each row. An untestable pair stays NaN, and counts as a test."""
    order = np.argsort(p, axis=1, kind="stable")
    stepped = np.take_along_axis(p, order, axis=1) * np.arange(p.shape[1], 0, -1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(stepped, axis=1), 1), axis=1)
    return adjusted


def _p_values(contrast: Contrast, differences: Floats) -> Floats:
    if (confidence := contrast.confidence()) is None:
        return np.full(len(differences), np.nan)
    student, size = confidence.student(), np.abs(differences)
    if student.error <= max(contrast.noise, NOISE * abs(contrast.value)):
        # Every patient differs alike, so only the sign test has anything to go on.
        return np.where(size > contrast.noise, 0.5 ** (contrast.fewest_patients - 1), 1.0)
    return np.asarray(2 * special.stdtr(student.freedom, -size / student.error))
