"""ICC(A,1) of a prediction and its reference: two-way, absolute agreement, single measurements.

The metric's own rows hold the reference, and those of the metric `beside` it the difference.
"""

import math

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.icc import Anova, Model, clustered_interval, rating_sums
from cohortgate.stats.moments import FunctionOfMoments, Moments
from cohortgate.stats.sums import Floats, Indices
from cohortgate.stats.system import View


class Intraclass(FunctionOfMoments):
    """The ICC of one rater. `sample_of` takes the ratings, with a column for each rater."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def sample(self, view: View, name: str, metric: Metric) -> Moments:
        values, patients = view.item_ratios([name, *metric.beside])
        return self.sample_of(metric, values.cumsum(axis=1), patients, len(view.patients))

    def patient_sums(self, centred: Floats, patients: Indices, count: int) -> list[Floats]:
        return rating_sums(centred, patients, count)

    def formula(self, totals: Floats, centres: Floats, metric: Metric) -> Floats:
        return Anova.of(totals, centres).single(self.model)

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        assert isinstance(sample, Moments)
        if sample.informative < 2 or math.isnan(sample.value):
            return math.nan, math.nan
        with np.errstate(all="ignore"):
            if not sample.is_clustered:
                return Anova.of(sample.sums.sum(axis=0)[None], sample.centres).interval(self.model)
            left_out = sample.replicates[sample.present]
            return clustered_interval(sample.value, left_out, len(sample.centres), sample.effective)

    def guard(self, contrast: Contrast, side: int, copies: float) -> float | None:
        """Let each ICC reach as far as it does on Fisher's scale, which is further down than up.

        An ICC that is high by luck also has a small error, so a symmetric interval passes it too often.
        """
        total = np.zeros(contrast.patients)
        for weight, own in zip(contrast.coefficients, contrast.samples, strict=True):
            assert isinstance(own, Moments)
            left_out = own.replicates[contrast.present]
            if own.value < 1 and left_out.std():
                with np.errstate(all="ignore"):
                    bounds = clustered_interval(own.value, left_out, len(own.centres), own.effective)
                reach = abs(bounds[int(side * weight > 0)] - own.value)
                total += weight * reach * (left_out - left_out.mean()) / left_out.std()
        # Without a patient who holds the only error, the ICC is 1, and Fisher's scale has no place for it.
        return contrast.value + side * float(total.std()) / copies**0.5 if np.isfinite(total).all() else None


ESTIMATOR = Intraclass("A")
