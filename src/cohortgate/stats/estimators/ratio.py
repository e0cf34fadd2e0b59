"""sum(numerator) / sum(denominator): a mean over cases or items, or a proportion."""

import numpy as np
from numpy.typing import ArrayLike

from cohortgate.core.metric import Metric
from cohortgate.stats.confidence import Binomial, Confidence, Tango
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.families import FunctionOfRatios, Ratios
from cohortgate.stats.gaffke import gaffke_bound


class Ratio(FunctionOfRatios):
    def difference(self, contrast: Contrast) -> Confidence | None:
        """Use the interval for binary outcomes where a patient has one, and otherwise the jackknife."""
        if not contrast.metric.proportion or contrast.has_seeds:
            return super().difference(contrast)
        outcomes = [
            own.numerators[contrast.present, 0] for own in contrast.samples if isinstance(own, Ratios)
        ]
        single = all((own.sizes[contrast.present] == 1).all() for own in contrast.samples)
        if not (outcomes and single) or any((own * (1 - own)).any() for own in outcomes):
            return super().difference(contrast)
        change = outcomes[-1] - (outcomes[0] if contrast.baseline else 0)
        return _binary(contrast, int((change > 0).sum()), int((change < 0).sum()), len(change))

    def guard(self, contrast: Contrast, side: int, copies: float) -> float | None:
        """Give a proportion the interval for binary outcomes, at its effective number of trials.

        That is Kish's number of patients where each changes as a whole, and more where a patient's trials
        are seen to differ. Half a pseudo-patient changes as a whole, or patients who all agree would
        prove any margin.
        """
        if not contrast.metric.proportion:
            return None
        shares, mean = contrast.shares, contrast.value
        change, weight = shares.change, shares.weight
        typical = (weight**2).sum()  # The weight of the patient to whom the average trial belongs.
        pseudo = typical**2 / 2 / copies
        seen = ((change - mean * weight) ** 2).sum()
        if_whole = (weight * (np.abs(change) - 2 * mean * change + mean**2 * weight)).sum()
        trials = copies / typical * max(1.0, (if_whole + pseudo) / (seen + pseudo))
        # The variance is mostly the large patients', so a change in a small one counts for less.
        changed = max(abs(mean), min(np.abs(change).sum(), (weight * np.abs(change)).sum() / typical))
        lost = (changed - mean) / 2 if contrast.baseline else 0.0
        return _binary(contrast, (mean + lost) * trials, lost * trials, trials).bounds()[side > 0]

    def worst_case(self, contrast: Contrast, side: int, copies: float) -> float | None:
        if isinstance(exact := contrast.sampling, Binomial):  # Gaffke's bound, without the approximation.
            return exact.repeated(copies).bounds()[side > 0]
        return gaffke_bound(contrast, side, copies)


def sample_of(metric: Metric, numerators: ArrayLike, denominators: ArrayLike) -> Ratios:
    """Return the sample of patients who have these sums, for data that come from no result."""
    above, below = (np.asarray(sums, np.float64).reshape(-1, 1) for sums in (numerators, denominators))
    return Ratios(ESTIMATOR, metric, below, above)


def _binary(contrast: Contrast, gained: float, lost: float, trials: float) -> Confidence:
    return Tango(gained, lost, trials) if contrast.baseline else Binomial(gained, trials)


ESTIMATOR = Ratio(lambda mean: mean)
