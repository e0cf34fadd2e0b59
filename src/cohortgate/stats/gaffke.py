"""Gaffke's bound on a bounded mean (Learned-Miller and Thomas, 2019), which assumes no distribution.

Add one patient with the worst value possible, and give all patients random exponential weights. The bound
is the 2.5th percentile of the weighted mean. That percentile comes here from a saddlepoint approximation,
which needs no random numbers and takes a few passes over the patients.
"""

import math

import numpy as np
import pandas as pd

from cohortgate.stats.confidence import Z
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.sums import Floats

_MERGED_FROM = 2_000


def gaffke_bound(contrast: Contrast, side: int, copies: float) -> float | None:
    """Return the lower (-1) or upper (1) bound, or None where the range has no end on that side."""
    from scipy.optimize import brentq  # Scoring never needs it, and should not wait for it to load.

    room = side * (contrast.possible[side > 0] - contrast.value)
    if math.isinf(room):
        return None
    shares = contrast.shares
    excess, weight, counts = _merged(side * (shares.change - contrast.value * shares.weight), shares.weight)
    excess, weight = np.append(excess, room * shares.heaviest), np.append(weight, shares.heaviest)
    counts = np.append(counts * copies, 1)

    def shortfall(reach: float) -> float:
        """Return by how many deviations the weighted mean is too likely to be past `reach`."""
        terms = excess - reach * weight
        if (largest := terms.max()) <= 0:
            return -Z
        if (counts * terms).sum() >= 0:
            return Z
        terms /= largest
        saddle = brentq(lambda t: (counts * terms / (1 - t * terms)).sum(), 0, 1 - 1e-15, xtol=1e-15)
        root = math.sqrt(max(0.0, 2 * (counts * np.log1p(-saddle * terms)).sum()))
        score = saddle * math.sqrt((counts * (terms / (1 - saddle * terms)) ** 2).sum())
        return Z - root - math.log(score / root) / root if root > 1e-3 else Z

    furthest = room * (1 - 1e-9)
    if room <= contrast.noise or shortfall(furthest) >= 0:
        return contrast.possible[side > 0]
    return contrast.value + side * brentq(shortfall, 0, furthest, xtol=1e-13 * room)


def _merged(excess: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Return one row, with a count, for each set of patients who agree to within about 1%."""
    if len(excess) < _MERGED_FROM:
        return excess, weight, np.ones(len(excess))
    coarse = [values.astype(np.float32).view(np.uint32) >> 17 for values in (excess, weight)]
    kinds = pd.factorize(coarse[0] << 15 | coarse[1])[0]
    counts = np.bincount(kinds).astype(np.float64)
    return np.bincount(kinds, excess) / counts, np.bincount(kinds, weight) / counts, counts
