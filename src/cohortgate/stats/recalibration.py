"""Cox's logistic regression of the labels on the logits of the probabilities.

It is fitted once. Its value for other weights of the patients is one Newton step from that fit, which
needs only each patient's gradient and curvature. So the jackknife takes no further fit.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from cohortgate.stats.sums import Floats, Mask

NEAREST = 1e-7
"""A probability of 0 or 1 has no logit, so none counts as nearer to them than this."""
_MOST_STEPS = 200
_SETTLED = 1e-6
"""The step that would follow, which each estimator takes, leaves an error of about its square."""
_LONGEST_STEP = 4.0


def logits(probabilities: Floats) -> Floats:
    clipped = probabilities.clip(NEAREST, 1 - NEAREST)
    return np.asarray(np.log(clipped / (1 - clipped)))


def fit(columns: Floats, offset: Floats | float, positive: Mask, start: Floats) -> tuple[Floats, Floats]:
    """Return the likeliest coefficients of the rows of `columns`, and each case's fitted probability.

    The caller sees to it that they exist. Both are NaN if the fit does not settle.
    """

    def at(coefficients: Floats) -> tuple[Floats, Floats]:
        fitted = special.expit(coefficients @ columns + offset)
        return fitted, columns @ (positive - fitted)

    coefficients, (fitted, gradient) = start, at(start)
    for _ in range(_MOST_STEPS):
        curvature = (columns * (fitted * (1 - fitted))) @ columns.T
        step = np.linalg.lstsq(curvature, gradient)[0]
        if (length := np.abs(step).max()) < _SETTLED:
            return coefficients, fitted
        step, fitted, gradient = _shortened(at, coefficients, step * min(1, _LONGEST_STEP / length), gradient)
        coefficients = coefficients + step
    return start * np.nan, fitted * np.nan


def _shortened(
    at: Callable[[Floats], tuple[Floats, Floats]], origin: Floats, step: Floats, gradient: Floats
) -> tuple[Floats, Floats, Floats]:
    """Halve a step while it ends far down the other side of the peak. Return it, and the fit at its end."""
    fitted, reached = at(origin + step)
    while reached @ step < -0.5 * abs(gradient @ step):
        step = step / 2
        fitted, reached = at(origin + step)
    return step, fitted, reached
