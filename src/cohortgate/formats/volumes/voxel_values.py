"""From stored values to labels: whole numbers as they are, or probabilities at a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError

LARGEST_LABEL = 2**63 - 1
ROUNDING = 0.01
"""How far a stored value may lie from its label. Header scaling leaves such near-integers."""
COARSE_ROUNDING = 0.04
"""How far it may lie with a note. Labels that were squeezed into a byte and scaled back lie so far."""


@dataclass(frozen=True)
class Cut:
    """A threshold for probabilities: label 1 where the value, divided by `scale`, is at least `threshold`."""

    threshold: float
    scale: float = 1.0
    is_cutoff: bool = False
    """Whether it cuts grey levels, which need not lie in any range."""

    @classmethod
    def at_level(cls, level: int) -> "Cut":
        return cls(level / 255, 255, is_cutoff=True)

    def apply(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """Return the labels. It compares in single precision, since a stored 0.7 is under a double's 0.7."""
        with np.errstate(over="ignore"):
            shares = (values if self.scale == 1 else values / self.scale).astype(np.float32, copy=False)
        for extreme in (shares.min(), shares.max()):
            if self.is_cutoff and np.isnan(extreme):
                raise InputError("holds NaN. Store a value in every voxel, with 0 for background.")
            if not (self.is_cutoff or -ROUNDING <= extreme <= 1 + ROUNDING):
                raise InputError(
                    f"holds the value {extreme * self.scale:g}, but `threshold` is for probabilities from 0 "
                    "to 1. Pass prediction_scale=255 if they are stored from 0 to 255, or apply a sigmoid "
                    "if they are logits. If the file holds labels, leave out `threshold`."
                )
        return (shares >= np.float32(self.threshold)).view(np.uint8)


class Rounder:
    """Turns one file's values into labels, and notes whether any was more than a little off."""

    notes: tuple[str, ...] = ()

    def __call__(self, values: NDArray[Any]) -> NDArray[np.integer]:
        labels = whole_labels(values)
        if values.dtype.kind == "f" and np.abs(values - labels).max() > ROUNDING:
            self.notes = ("holds values that are only near whole numbers; they were rounded to labels.",)
        return labels


def whole_labels(values: NDArray[Any]) -> NDArray[np.integer]:
    # Integers never pass through floats, which cannot hold every large label.
    labels: NDArray[Any] = _rounded(values) if values.dtype.kind == "f" else values
    if labels.dtype.kind != "u" and labels.min() < 0:
        raise InputError(
            f"holds the negative value {labels.min():g}, but labels start at 0. "
            "Check that this is a label map and not an image, and store background as 0."
        )
    if labels.itemsize < 8:
        return labels
    if int(labels.max()) > LARGEST_LABEL:
        raise InputError(f"holds the value {labels.max():g}, too large for a label. Renumber the labels.")
    return labels.astype(np.int64)


def _rounded(stored: NDArray[Any]) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        values = stored.astype(np.float64)
    if not np.isfinite(values).all():
        raise InputError("holds NaN or infinite values. Store a label in every voxel, with 0 for background.")
    whole: NDArray[np.float64] = np.rint(values)
    errors = np.abs(values - whole)
    if errors.max() > COARSE_ROUNDING:
        raise InputError(
            f"holds the value {values[errors.argmax()]:g}, but labels are whole numbers. Pass threshold=0.5 "
            "for a predicted probability map, and resample label maps by nearest neighbour only."
        )
    return whole
