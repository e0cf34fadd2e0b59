"""A limit of agreement: the mean of the differences plus `deviations` times their standard deviation.

The variance is the sum of that between and that within patients, from a one-way analysis of variance
(Bland and Altman, 2007). With one case a patient, it is the differences' own variance.
"""

import math

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Interval, Student
from cohortgate.stats.estimator import Sample, without_each
from cohortgate.stats.moments import FunctionOfMoments, Moments
from cohortgate.stats.sums import Floats, Indices, ratio


class AgreementLimit(FunctionOfMoments):
    def patient_sums(self, centred: Floats, patients: Indices, count: int) -> list[Floats]:
        cases = np.bincount(patients, minlength=count).astype(np.float64)
        total = np.bincount(patients, centred[:, 0], count).astype(np.float64)
        mean = total / np.maximum(cases, 1)
        within = np.bincount(patients, (centred[:, 0] - mean[patients]) ** 2, count).astype(np.float64)
        return [np.minimum(cases, 1), cases, cases**2, total, total * mean, within]

    def formula(self, totals: Floats, centres: Floats, metric: Metric) -> Floats:
        deviation = np.sqrt(np.add(*_variances(totals)))
        mean = centres[0] + totals[:, 3] / totals[:, 1]
        return np.asarray(mean + metric.parameters["deviations"] * deviation)

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Add the errors of the mean and of the deviation, which for one case a patient is 3 s² / n."""
        assert isinstance(sample, Moments)
        sums, patients = sample.sums[sample.present], sample.informative
        if patients < 2:
            return math.nan, math.nan
        rest = without_each(sums)
        of_mean = (patients - 1) * float(ratio(rest[:, 3], rest[:, 1]).var())
        between, within = (float(part[0]) for part in _variances(sums.sum(axis=0)[None]))
        # A few patients who hold most cases tell less than their number suggests.
        freedom, repeats = max(1.0, sample.effective - 1), max(1.0, sums[:, 1].sum() - patients)
        variance = between + within
        of_deviation = (between**2 / freedom + within**2 / repeats) / (2 * variance) if variance else 0.0
        # Bland and Altman round 1.96² / (n - 1) to 4 / n.
        error = math.sqrt(of_mean + 4 * (patients - 1) / patients * of_deviation)
        return Student(sample.value, error, freedom).bounds()


def _variances(totals: Floats) -> tuple[Floats, Floats]:
    """Return the two independent parts of one difference's variance: by each of the two mean squares."""
    patients, cases, squared_cases, total, patient_squares, within = totals.T
    freedom = np.where(patients > 1, patients - 1, np.nan)
    typical = (cases - squared_cases / cases) / freedom
    between = np.maximum(patient_squares - total**2 / cases, 0) / freedom
    return between / typical, (1 - 1 / typical) * np.maximum(within, 0) / np.maximum(cases - patients, 1)


ESTIMATOR = AgreementLimit()
