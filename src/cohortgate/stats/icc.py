"""The intraclass correlations of Shrout and Fleiss (1979), with McGraw and Wong's (1996) F intervals."""

import math
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL, Interval, Student
from cohortgate.stats.sums import Floats, Indices

Model: TypeAlias = Literal["1", "A", "C"]
"""Other raters for each target; absolute agreement of the same raters; or their consistency."""


def rating_sums(centred: Floats, patients: Indices, count: int) -> list[Floats]:
    """Return what `Anova.of` needs of each patient. `centred` has a target a row, and a rater a column."""
    level = centred.mean(axis=1)
    residuals = centred - level[:, None]
    columns = [np.ones(len(level)), level, level**2, (residuals**2).sum(axis=1), *residuals.T]
    return [np.bincount(patients, column, count).astype(np.float64) for column in columns]


@dataclass(frozen=True, eq=False)
class Anova:
    """The mean squares of targets by raters, for each of some weightings of the patients."""

    targets: Floats
    raters: int
    of_targets: Floats
    of_raters: Floats
    of_error: Floats

    @classmethod
    def of(cls, totals: Floats, centres: Floats) -> Self:
        """Analyse each row of totals of `rating_sums`. `centres` were taken from the raters' ratings."""
        n, level, level_squares, residual_squares = totals[:, :4].T
        k, offsets, freedom = len(centres), totals[:, 4:] / n[:, None], np.where(n > 1, n - 1, np.nan)
        return cls(
            n,
            k,
            k * np.maximum(level_squares - level**2 / n, 0) / freedom,
            n * ((offsets + (centres - centres.mean())) ** 2).sum(axis=1) / (k - 1),
            np.maximum(residual_squares - n * (offsets**2).sum(axis=1), 0) / (freedom * (k - 1)),
        )

    def single(self, model: Model, factor: float = 1.0) -> Floats:
        """Return the ICC of one rater. A bound is the ICC with the targets' mean square times a `factor`."""
        signal, noise = factor * self.of_targets, self._noise(model)
        offsets = self.raters * (self.of_raters - noise) / self.targets if model == "A" else 0
        return np.asarray((signal - noise) / (signal + (self.raters - 1) * noise + offsets))

    def interval(self, model: Model) -> Interval:
        """Return the F interval of one rater's ICC in the first weighting, for independent targets."""
        n, k, value = float(self.targets[0]), self.raters, float(self.single(model)[0])
        if math.isnan(value) or value >= 1:
            return value, value
        freedom = (n if model == "1" else n - 1) * (k - 1)
        if model == "A":
            raters = k * value * self.of_raters[0]
            error = (n * (1 - value) + k * value * (n - 1)) * self.of_error[0]
            freedom = (raters + error) ** 2 / (raters**2 / (k - 1) + error**2 / freedom)
        low, high = (float(1 / special.fdtri(n - 1, freedom, level)) for level in (1 - TAIL, TAIL))
        return float(self.single(model, low)[0]), float(self.single(model, high)[0])

    def _noise(self, model: Model) -> Floats:
        if model != "1":
            return self.of_error
        return np.asarray((self.of_raters + (self.targets - 1) * self.of_error) / self.targets)


def clustered_interval(value: float, left_out: Floats, raters: int, patients: float) -> Interval:
    """Return the jackknife t interval of one rater's ICC on Fisher's scale, where targets share patients.

    `left_out` has the ICC without each patient, and `patients` is their effective number.
    """
    if value >= 1:
        return value, value
    centre, *replicates = (np.log1p((raters - 1) * own) - np.log1p(-own) for own in (value, left_out))
    error = math.sqrt((len(left_out) - 1) * np.var(replicates))
    ratios = np.exp(Student(float(centre), error, max(1.0, patients - 1)).bounds())
    low, high = (1 - raters / (ratios + raters - 1)).tolist()
    return low, high


def of_mean(single: float, raters: int) -> float:
    """Return the ICC of the raters' mean from that of one, by Spearman and Brown's formula."""
    total = 1 + (raters - 1) * single
    return raters * single / total if total > 0 else math.nan
