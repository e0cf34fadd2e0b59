"""The 95% interval of a paired difference, as a reviewer would compute it."""

import numpy as np
from scipy import optimize, stats

from cohortgate.stats.contrast import Contrast

_RESAMPLES = 1_000


def paired_t(contrast: Contrast) -> tuple[float, float]:
    before, after = (sample.numerators[:, 0] for sample in contrast.samples)
    change = after - before
    reach = stats.t.isf(0.025, len(change) - 1) * change.std(ddof=1) / len(change) ** 0.5
    return change.mean() - reach, change.mean() + reach


def tango(contrast: Contrast) -> tuple[float, float]:
    """Tango (1998), by finding the differences at which the score statistic is 1.96 either way."""
    before, after = (sample.numerators[:, 0] for sample in contrast.samples)
    gained, lost, n = (after > before).sum(), (after < before).sum(), len(after)

    def score(d: float, z: float) -> float:
        likeliest = np.roots(
            [2 * n, (2 * n - gained + lost) * d - gained - lost, -lost * d * (1 - d)]
        ).real.max()
        return gained - lost - n * d - z * np.sqrt(max(0, n * (2 * likeliest + d * (1 - d))))

    low, high = (optimize.brentq(score, -1, 1, args=(z,), xtol=1e-9) for z in (1.959964, -1.959964))
    return low, high


def delong(contrast: Contrast) -> tuple[float, float]:
    """DeLong, DeLong and Clarke-Pearson (1988), from the table of all pairs. Findings are independent."""
    means, variances = [], []
    for sides in zip(*(sample.parts for sample in contrast.samples), strict=True):
        before, after = (np.sign(own.ranks[own.positive, None] - own.ranks[~own.positive]) for own in sides)
        change = (after - before) / 2
        means.append(change.mean())
        variances.append(
            sum(own.var(ddof=1) / len(own) for own in (change.mean(axis=0), change.mean(axis=1)))
        )
    reach = 1.959964 * sum(variances) ** 0.5 / len(means)
    return np.mean(means) - reach, np.mean(means) + reach


def bootstrap(contrast: Contrast) -> tuple[float, float]:
    """The percentile bootstrap over patients."""
    patients = len(contrast.present)
    draws = np.random.default_rng(1).integers(0, patients, (_RESAMPLES, patients))
    cells = draws + patients * np.arange(_RESAMPLES)[:, None]
    weights = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape) * 1.0
    before, after = (sample.values(weights) for sample in contrast.samples)
    low, high = np.nanpercentile(after - before, [2.5, 97.5])
    return low, high
