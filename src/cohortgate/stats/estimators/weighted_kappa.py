"""Cohen's kappa for graded classes. A disagreement costs its distance in grades, to the parameter `power`.

The inputs are each grade's sensitivity, in order, and then each grade's PPV. A case has a value of the
first for its true grade, and of the second for the grade that it was given.
"""

import math

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Interval, Student, wilson
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.families import unseen_fault_bound
from cohortgate.stats.jackknife import jackknife
from cohortgate.stats.moments import FunctionOfMoments, Moments
from cohortgate.stats.sums import Floats, Indices
from cohortgate.stats.system import View


class WeightedKappa(FunctionOfMoments):
    def sample(self, view: View, name: str, metric: Metric) -> Moments:
        values, patients = view.item_ratios(metric.inputs)
        true, given = np.hsplit(~np.isnan(values), 2)
        labelled, top = true.any(axis=1), true.shape[1] - 1
        reference = true.argmax(axis=1)
        # A case that was given no grade counts as given the furthest.
        prediction = np.where(given.any(axis=1), given.argmax(axis=1), top * (2 * reference <= top))
        grades = np.column_stack([reference, prediction])[labelled]
        return self.of_grades(metric, grades, patients[labelled], len(view.patients))

    def of_grades(self, metric: Metric, grades: Indices, patients: Indices, count: int) -> Moments:
        """Return the sample of `count` patients. Each case has a row of its true and its given grade."""
        ranks = np.arange(len(metric.inputs) // 2)
        costs = _costs(metric)[grades[:, 0], grades[:, 1]]
        terms = np.column_stack([np.ones(len(grades)), costs, grades[:, :1] == ranks, grades[:, 1:] == ranks])
        sums = np.column_stack(self.patient_sums(terms, patients, count)).astype(np.float64)
        return Moments(self, metric, sums[:, :1], sums, np.empty(0))

    def patient_sums(self, centred: Floats, patients: Indices, count: int) -> list[Floats]:
        return [np.bincount(patients, column, count).astype(np.float64) for column in centred.T]

    def formula(self, totals: Floats, centres: Floats, metric: Metric) -> Floats:
        true, given = np.hsplit(totals[:, 2:], 2)
        by_chance = np.einsum("ri,ij,rj->r", true, _costs(metric), given)
        return np.asarray(1 - totals[:, 0] * totals[:, 1] / by_chance)

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Return the jackknife t interval on Fisher's scale, or Wilson's where every grade is right."""
        if (value := sample.value) == 1:
            return wilson(1, sample.informative)
        student = jackknife(Contrast([], [sample])) if sample.informative > 1 and value > -1 else None
        if student is None or student.error < 1e-13:
            return math.nan, math.nan
        fisher = Student(math.atanh(value), student.error / (1 - value**2), student.freedom)
        low, high = map(math.tanh, fisher.bounds())
        return low, high

    def guard(self, contrast: Contrast, side: int, copies: float) -> float:
        """Allow for patients, too rare for this cohort to hold one, who are graded by chance."""
        return unseen_fault_bound(contrast, side, copies)


def _costs(metric: Metric) -> Floats:
    ranks = np.arange(len(metric.inputs) // 2, dtype=np.float64)
    return np.asarray(np.abs(ranks[:, None] - ranks) ** metric.parameters["power"])


ESTIMATOR = WeightedKappa()
