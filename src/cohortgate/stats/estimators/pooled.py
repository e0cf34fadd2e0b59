"""The proportion of several proportions' trials together, as accuracy is of sensitivity and specificity."""

import math

from scipy import special

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import TAIL, Interval, Z, wilson
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.ratio import Ratio
from cohortgate.stats.families import Ratios
from cohortgate.stats.sums import Floats, defined_mean
from cohortgate.stats.system import View


class Pooled(Ratio):
    def sample(self, view: View, name: str, metric: Metric) -> Ratios:
        sums = view.sums(metric.inputs)
        successes, trials = (own.sum(axis=1, keepdims=True) for own in (sums.numerator, sums.denominator))
        return Ratios(self, metric, trials, successes)

    def case_values(self, view: View, name: str, metric: Metric) -> Floats:
        """A case is one trial of one input."""
        return defined_mean(view.case_ratios(metric.inputs))

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Return Wilson's interval, at the number of independent trials that has the jackknife's variance."""
        value, patients = sample.value, int(sample.present.sum())
        if patients < 2:
            return wilson(value, 1) if value in (0, 1) else (math.nan, math.nan)
        variance = float(sample.replicates[sample.present].var()) * (patients - 1)
        if not variance > 1e-26:
            return wilson(value, patients)
        trials = min(value * (1 - value) / variance, float(sample.sizes.sum()))
        if sample.sizes.max() > 1:  # Korn and Graubard's allowance for a variance that few patients show.
            trials *= (Z / float(special.stdtrit(max(1.0, sample.effective - 1), TAIL))) ** 2
        return wilson(value, trials)


ESTIMATOR = Pooled(lambda mean: mean)
