"""A mean with Student's t interval over patients, as Bland and Altman give for a bias."""

import math

from cohortgate.stats.confidence import Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.ratio import Ratio
from cohortgate.stats.sums import Floats


class SignedMean(Ratio):
    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        student = Contrast([], [sample]).sampling
        return student.bounds() if student else (math.nan, math.nan)


ESTIMATOR = SignedMean(lambda mean: mean)
