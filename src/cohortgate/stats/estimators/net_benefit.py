"""Vickers and Elkin's net benefit: true positives less false ones times a risk's odds, per case."""

import numpy as np

from cohortgate.stats.contrast import Contrast
from cohortgate.stats.forecasts import Forecasts, FunctionOfForecasts
from cohortgate.stats.sums import Floats, Indices, Mask

_MISSED_PATIENTS = 3


class Benefit(Forecasts):
    """A case is treated if its probability reaches the metric's parameter `risk`."""

    @classmethod
    def sizes_of(cls, positive: Mask, patients: Indices, count: int) -> Floats:
        return np.bincount(patients, minlength=count).astype(np.float64)[:, None]

    def sums(self) -> Floats:
        risk = self.metric.parameters["risk"]
        gain = np.where(self.positive, 1, -risk / (1 - risk)) * (self.probabilities >= risk)
        return np.column_stack([self.by_patient(gain), self.sizes])

    def of_totals(self, totals: Floats) -> Floats:
        return totals[:, 0] / totals[:, 1]


class NetBenefit(FunctionOfForecasts):
    def guard(self, contrast: Contrast, side: int, copies: float) -> float:
        """Allow for a few patients, of a kind that this cohort lacks, whose treatment would go wrong.

        Two models that treat the same few patients have no variance, and would otherwise prove any margin.
        """
        risk = contrast.metric.parameters["risk"]
        patients = min(own.effective for own in contrast.samples) * copies
        return contrast.value + side * _MISSED_PATIENTS * max(1, risk / (1 - risk)) / patients


ESTIMATOR = NetBenefit(Benefit)
