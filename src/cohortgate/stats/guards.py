"""The bounds that protect a pass. Each is at least as far out as the standard interval."""

import math
from typing import Literal, TypeAlias

from cohortgate.stats.confidence import Student, Z
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.jackknife import class_variance

Guard: TypeAlias = Literal["usual", "none", "worst_case"]


def guarded_bound(contrast: Contrast, guard: Guard, side: int, copies: float = 1.0) -> float:
    """Return the lower (-1) or upper (1) bound under a guard. NaN where there is none."""
    standard = contrast.interval(copies)[side > 0]
    if guard == "none" or contrast.sampling is None:
        return standard if guard == "none" else math.nan
    if guard == "usual":
        bounds = _usual(contrast, side, copies)
    elif (worst := contrast.estimator.worst_case(contrast, side, copies)) is None:
        return math.nan
    else:
        bounds = [_with_seeds(contrast, worst, side, copies)]
    furthest = max([standard, *bounds], key=lambda bound: side * bound)
    return contrast.clipped((furthest, furthest))[0]


def _usual(contrast: Contrast, side: int, copies: float) -> list[float]:
    confidence = contrast.confidence(copies)
    assert confidence is not None
    bounds = [confidence.bounds()[side > 0]]
    if isinstance(confidence, Student) and not contrast.metric.proportion:
        bounds.append(confidence.skewed_bounds()[side > 0])
    if (own := contrast.estimator.guard(contrast, side, copies)) is None:
        return bounds
    bounds.append(_with_seeds(contrast, own, side, copies))
    if len(classes := contrast.classes) > 1:
        # What each class's guard adds to its own interval counts as an independent error of the mean.
        added = sum(
            max(0.0, (bound - part.value) ** 2 - Z**2 * class_variance(part) / copies)
            for part in classes
            if (bound := part.estimator.guard(part, side, copies)) is not None
        )
        bounds.append(
            contrast.value + side * math.hypot(bounds[0] - contrast.value, added**0.5 / len(classes))
        )
    return bounds


def _with_seeds(contrast: Contrast, bound: float, side: int, copies: float) -> float:
    """Move a bound out by what the seeds add to the interval, as an independent error."""
    both, patients = contrast.confidence(copies), contrast.sampling
    if not (both and patients and contrast.has_seeds):
        return bound
    whole, own = (c.bounds()[side > 0] - contrast.value for c in (both, patients.repeated(copies)))
    return contrast.value + side * math.sqrt((bound - contrast.value) ** 2 + max(0.0, whole**2 - own**2))
