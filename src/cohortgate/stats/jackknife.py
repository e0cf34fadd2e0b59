"""The standard error of any smooth estimator, by leaving out one patient, or one group of them, at a time."""

import math

import numpy as np

from cohortgate.stats.confidence import Student, satterthwaite
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.sums import Floats


def jackknife(contrast: Contrast) -> Student | None:
    """Return the t distribution of a contrast, or None where leaving a patient out leaves no value."""
    left_out = _replicates(contrast)
    if np.isnan(left_out).any():
        return None
    count, influence = len(left_out), left_out.mean() - left_out
    squares = influence * influence
    spread = float(squares.sum())
    return Student(
        centre=contrast.value,
        error=math.sqrt(spread * (count - 1) / count),
        freedom=min(_freedom(contrast), count - 1),
        skewness=float((squares * influence).sum()) / spread**1.5 if spread**1.5 > 0 else 0.0,
        patients=count,
    )


def class_variance(contrast: Contrast) -> float:
    """Return the jackknife variance of one class of a macro mean, or 0 where it rests on one patient."""
    return float(np.nansum((_replicates(contrast) - contrast.value) ** 2))


def _replicates(contrast: Contrast) -> Floats:
    # Not a matrix product: on a busy machine, waking the BLAS threads takes far longer than the sum.
    total = sum(c * own.replicates for c, own in zip(contrast.coefficients, contrast.samples, strict=True))
    return np.asarray(total)[contrast.units]


def _freedom(contrast: Contrast) -> float:
    """Return the degrees of freedom. A macro mean has fewer when it leans on a rare class."""
    classes = contrast.classes
    if len(classes) < 2:
        return max(1.0, min(own.effective for own in contrast.samples) - 1)
    freedoms = np.array([max(1.0, min(own.effective for own in part.samples) - 1) for part in classes])
    variances = np.array([class_variance(part) for part in classes])
    return min(float(freedoms.max()), satterthwaite(variances, freedoms))
