"""The calibration slope: b in logit P(positive) = a + b logit(probability). Under 1 is overconfident."""

from functools import cached_property

import numpy as np

from cohortgate.stats.forecasts import Forecasts, FunctionOfForecasts
from cohortgate.stats.recalibration import fit, logits
from cohortgate.stats.sums import Floats


class Slope(Forecasts):
    BASIS = "in the rarer class"

    def sums(self) -> Floats:
        x, _, fitted = self._fit
        residual, weight = self.positive - fitted, fitted * (1 - fitted)
        return self.by_patient(residual, residual * x, weight, weight * x, weight * x * x)

    def of_totals(self, totals: Floats) -> Floats:
        residual, residual_x, weight, weight_x, weight_xx = totals.T
        determinant = weight * weight_xx - weight_x**2
        step = (weight * residual_x - weight_x * residual) / determinant
        return np.where(determinant > 1e-9 * weight * weight_xx, self._fit[1] + step, np.nan)

    @cached_property
    def _fit(self) -> tuple[Floats, float, Floats]:
        """The centred logits, the slope and the fitted probabilities."""
        x = logits(self.probabilities)
        x -= x.mean()
        positives, negatives = x[self.positive], x[~self.positive]
        if positives.min() >= negatives.max() or negatives.min() >= positives.max():
            return x, np.nan, x * np.nan  # A threshold separates the classes, so no slope is steep enough.
        start = np.array([np.log(len(positives) / len(negatives)), 0.0])
        coefficients, fitted = fit(np.array([np.ones(len(x)), x]), 0.0, self.positive, start)
        return x, float(coefficients[1]), fitted


ESTIMATOR = FunctionOfForecasts(Slope)
