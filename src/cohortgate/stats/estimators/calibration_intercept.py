"""Calibration in the large: a in logit P(positive) = a + logit(probability), with the slope held at 1."""

from functools import cached_property

import numpy as np

from cohortgate.stats.forecasts import Forecasts, FunctionOfForecasts
from cohortgate.stats.recalibration import fit, logits
from cohortgate.stats.sums import Floats


class Intercept(Forecasts):
    BASIS = "in the rarer class"

    def sums(self) -> Floats:
        fitted = self._fit[1]
        return self.by_patient(self.positive - fitted, fitted * (1 - fitted))

    def of_totals(self, totals: Floats) -> Floats:
        return np.asarray(self._fit[0][0] + totals[:, 0] / totals[:, 1])

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        observed, expected = logits(np.array([self.positive.mean(), self.probabilities.mean()]))
        ones = np.ones((1, len(self.positive)))
        return fit(ones, logits(self.probabilities), self.positive, np.array([observed - expected]))


ESTIMATOR = FunctionOfForecasts(Intercept)
