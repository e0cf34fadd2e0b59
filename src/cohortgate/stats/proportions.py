"""Functions that rise with each of several proportions, such as the mean of sensitivity and specificity."""

import math

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Interval, wilson
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import ratio
from cohortgate.stats.families import FunctionOfRatios, Ratios
from cohortgate.stats.sums import Floats


class FunctionOfProportions(FunctionOfRatios):
    """Each input keeps the protection that a proportion has where its patients all agree."""

    def interval(self, sample: Sample, resampled: Floats | None = None) -> Interval:
        """Add Wilson's reach for each input of 0 or 1, which no resample moves."""
        bounds = list(super().interval(sample, resampled))
        if math.isnan(bounds[0]):
            return math.nan, math.nan
        classes = [part for part in sample.parts if not math.isnan(part.value)]
        for part in classes:
            for place, share in enumerate(_shares(part).tolist()):
                if share in (0, 1):
                    is_upper = share == 0
                    moved = wilson(share, _input(part, place).informative)[is_upper] - share
                    reach = _effect(part, place, moved) / len(classes)
                    reach = math.hypot(bounds[is_upper] - sample.value, reach)
                    bounds[is_upper] = sample.value + (reach if is_upper else -reach)
        return max(bounds[0], 0.0), min(bounds[1], 1.0)

    def guard(self, contrast: Contrast, side: int, copies: float) -> float | None:
        """Move each of the candidate's inputs as far as its own guard reaches, as independent errors."""
        if len(contrast.classes) != 1:
            return contrast.value  # A macro mean's guard is made from those of its classes.
        (own,), effects = contrast.classes, []
        for place in range(own.candidate[0].sizes.shape[1]):
            before, after = ([_input(one, place) for one in arm] for arm in (own.baseline, own.candidate))
            alone = Contrast(before, after)
            bound = ratio.ESTIMATOR.guard(alone, side, copies)
            assert bound is not None
            effects.append(max(_effect(one, place, bound - alone.value) for one in own.candidate))
        return contrast.value + side * math.hypot(*effects)


def _shares(sample: Sample) -> Floats:
    assert isinstance(sample, Ratios)
    return np.asarray(sample.numerators.sum(axis=0) / sample.sizes.sum(axis=0))


def _input(sample: Sample, place: int) -> Ratios:
    assert isinstance(sample, Ratios)
    return ratio.sample_of(Metric.share(), sample.numerators[:, place], sample.sizes[:, place])


def _effect(sample: Sample, place: int, change: float) -> float:
    """Return how far the value moves when one input does. Where that leaves no value, it could be any."""
    shares = _shares(sample)
    shares[place] = np.clip(shares[place] + change, 0, 1)
    return float(np.nan_to_num(abs(sample.formula(shares[None])[0] - sample.value), nan=1.0))
