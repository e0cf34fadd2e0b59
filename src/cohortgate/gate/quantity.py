"""What a rule holds against its limit: a value or a difference, or either as a distance from zero."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cohortgate.stats.confidence import Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.guards import Guard, guarded_bound
from cohortgate.stats.harm import Harm


@dataclass(frozen=True, eq=False)
class Quantity:
    """A contrast, or with `from_zero` the candidate's distance from the ideal less the baseline's."""

    contrast: Contrast
    from_zero: bool = False

    @property
    def value(self) -> float:
        """The estimate, which is 0 where only rounding sets it off from that."""
        value = float(
            np.max(
                [np.min([sign * (way.value - self._origin(way)) for sign, way in row]) for row in self._terms]
            )
        )
        return value * 0 if abs(value) <= self.contrast.noise else value

    def bound(self, guard: Guard, side: int, copies: float = 1.0) -> float:
        """Return the lower (-1) or upper (1) bound under a guard. NaN where there is none."""
        bounds = [
            [sign * (guarded_bound(way, guard, sign * side, copies) - self._origin(way)) for sign, way in row]
            for row in self._terms
        ]
        return float(np.min(bounds, axis=1).max())

    def interval(self) -> Interval:
        """Return the standard 95% interval."""
        return self.bound("none", -1), self.bound("none", 1)

    def harm(self, limit: float, good_side: int) -> Harm:
        """Return the test that decides whether the quantity is on the bad side of a limit."""
        rows = [
            [Harm(way, sign * limit + self._origin(way), sign * good_side) for sign, way in row]
            for row in self._terms
        ]
        return min((max(row, key=lambda harm: harm.p_value) for row in rows), key=lambda harm: harm.p_value)

    def _origin(self, way: Contrast) -> float:
        """Return what a contrast is when every system has the ideal value."""
        return way.metric.ideal * round(float(way.coefficients.sum())) if self.from_zero else 0.0

    @cached_property
    def _terms(self) -> list[list[tuple[int, Contrast]]]:
        """The signed contrasts, in rows: the quantity is the largest of the rows' smallest.

        |c| - |b| is max(min(c - b, c + b), min(b - c, -c - b)), and each of those four is smooth.
        """
        if not self.from_zero:
            return [[(1, self.contrast)]]
        mirrored = [replace(self.contrast, mirrored=True)] if self.contrast.baseline else []
        return [[(sign, way) for way in (self.contrast, *mirrored)] for sign in (1, -1)]
