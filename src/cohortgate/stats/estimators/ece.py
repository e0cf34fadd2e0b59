"""Expected calibration error: the mean gap between probability and share positive, in ten groups of one size.

Chance opens a gap in every group, and a gap counts whichever way it points. So the estimate is too high on
average, most of all for a calibrated model, and resampling only adds more of the same. The interval is the
jackknife's, and reaches further by as much as chance may have added to each side.
"""

import math
from functools import cached_property
from statistics import fmean

import numpy as np
from scipy import special

from cohortgate.stats.confidence import Biased, Confidence, Z
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample, without_each
from cohortgate.stats.forecasts import Forecasts, FunctionOfForecasts
from cohortgate.stats.jackknife import jackknife
from cohortgate.stats.sums import Floats, Indices, ratio

GROUPS = 10


class Gaps(Forecasts):
    BASIS = "in the rarer class"

    def sums(self) -> Floats:
        """Return each patient's positives less their probabilities in each group, and last their cases."""
        count = len(self.sizes)
        cells = self._group * count + self.patients
        gaps = np.bincount(cells, self.positive - self.probabilities, GROUPS * count).reshape(GROUPS, count)
        return np.vstack([gaps, self.sizes.sum(axis=1)]).T

    def of_totals(self, totals: Floats) -> Floats:
        return np.asarray(np.abs(totals[:, :-1]).sum(axis=1) / totals[:, -1])

    @cached_property
    def value(self) -> float:
        return float(np.abs(self._gaps).sum() / len(self.positive)) if self.informative else math.nan

    @cached_property
    def replicates(self) -> Floats:
        """The value without each patient, while each group's gap keeps its sign."""
        if not self.informative:
            return np.full(len(self.sizes), np.nan)
        signed = np.where(self._gaps < 0, -1, 1)[self._group] * (self.positive - self.probabilities)
        return ratio(without_each(self.by_patient(signed)[:, 0]), without_each(self.sizes.sum(axis=1)))

    @cached_property
    def excess(self) -> float:
        """What chance adds on average, if each group's true gap is the least that its interval allows."""
        seen = (self.sums()[:, :-1] ** 2).sum(axis=0)
        # A group with no positive shows less spread than its probabilities imply.
        implied = np.bincount(self._group, self.probabilities * (1 - self.probabilities), GROUPS)
        error = np.sqrt(np.maximum(seen, implied))
        least = np.fmax(ratio(np.abs(self._gaps), error) - Z, 0)
        folded = np.exp(-(least**2) / 2) / math.sqrt(2 * math.pi) - least * special.ndtr(-least)
        return float(2 * (error * folded).sum() / len(self.positive))

    @cached_property
    def _group(self) -> Indices:
        edges = np.quantile(self.probabilities, np.arange(1, GROUPS) / GROUPS)
        return np.searchsorted(edges, self.probabilities)

    @cached_property
    def _gaps(self) -> Floats:
        return np.bincount(self._group, self.positive - self.probabilities, GROUPS).astype(np.float64)


class CalibrationError(FunctionOfForecasts):
    def difference(self, contrast: Contrast) -> Confidence | None:
        if (spread := jackknife(contrast)) is None:
            return None
        shifts = contrast.coefficients * [_excess(sample) for sample in contrast.samples]
        return Biased(spread, float(shifts.clip(min=0).sum()), -float(shifts.clip(max=0).sum()))


def _excess(sample: Sample) -> float:
    return fmean(part.excess for part in sample.parts if isinstance(part, Gaps) and part.informative)


ESTIMATOR = CalibrationError(Gaps)
