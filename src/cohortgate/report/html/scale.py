"""Axes with round ticks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cohortgate.stats.sums import Floats


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    """An axis, which maps values to shares of its length."""

    low: float
    high: float
    ticks: tuple[float, ...]
    log2: bool = False
    square_root: bool = False

    @classmethod
    def over(cls, values: Iterable[float | None], *, steps: int = 5, whole: bool = False) -> "Scale":
        """Return an axis between round numbers, in about `steps`. `whole` keeps ticks to integers."""
        low, high = extent(values)
        step = max(round_step((high - low) / steps), 1 if whole else 0)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = tuple(float(f"{index * step:.14g}") for index in range(first, last + 1))
        return cls(ticks[0], ticks[-1], ticks)

    @classmethod
    def tight(cls, values: Iterable[float | None], *, steps: int = 5) -> "Scale":
        """Return an axis just wider than the values, with the round ticks that fall inside."""
        low, high = extent(values)
        low, high = low - (high - low) * 0.06, high + (high - low) * 0.06
        for count in range(steps, 3 * steps):
            ticks = tuple(tick for tick in cls.over([low, high], steps=count).ticks if low <= tick <= high)
            if len(ticks) > 2:
                break
        return cls(low, high, ticks)

    @classmethod
    def doubling(cls, values: Iterable[float]) -> "Scale":
        powers = [math.log2(value) for value in values] or [0.0]
        first = math.floor(min(powers))
        last = max(math.ceil(max(powers)), first + 1)
        ticks = tuple(2.0**power for power in range(first, last + 1, math.ceil((last - first) / 9)))
        return cls(2.0**first, 2.0**last, ticks, log2=True)

    @classmethod
    def rooted(cls, values: Iterable[float]) -> "Scale":
        """Return a square-root axis from zero, with round ticks that are about evenly spaced."""
        high = cls.over([0, *values], steps=10).high
        ticks = [high]
        for power in range(math.ceil(math.log10(high)), math.floor(math.log10(high)) - 3, -1):
            for tick in (float(f"{factor}e{power}") for factor in (5, 2, 1)):
                if min(math.sqrt(ticks[-1]) - math.sqrt(tick), math.sqrt(tick)) >= 0.15 * math.sqrt(high):
                    ticks.append(tick)
        return cls(0.0, high, (0.0, *reversed(ticks)), square_root=True)

    def with_room_below(self, share: float) -> "Scale":
        """Return this axis with an unlabelled stretch under it, which takes a share of the new length."""
        return replace(self, low=float(self.value(-share / (1 - share))))

    def share(self, values: ArrayLike) -> Floats:
        found, ends = np.asarray(values, np.float64), np.array([self.low, self.high])
        if self.log2:
            found, ends = np.log2(found), np.log2(ends)
        elif self.square_root:
            found, ends = signed_root(found), signed_root(ends)
        return np.asarray((found - ends[0]) / (ends[1] - ends[0]))

    def value(self, shares: ArrayLike) -> Floats:
        """Return the values at these shares of the axis."""
        found = np.asarray(shares, np.float64)
        if self.log2:
            return np.asarray(self.low * (self.high / self.low) ** found)
        if self.square_root:
            low, high = signed_root([self.low, self.high])
            return signed_square(low + found * (high - low))
        return self.low + found * (self.high - self.low)

    @property
    def labelled(self) -> list[Tick]:
        """Each tick at its share of the axis."""
        return [Tick(float(self.share(tick)), self._label(tick)) for tick in self.ticks]

    def _label(self, tick: float) -> str:
        return f"1/{1 / tick:,.0f}" if self.log2 and tick < 1 else f"{tick:,.12g}"


def signed_root(values: ArrayLike) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)), np.float64)


def signed_square(values: ArrayLike) -> Floats:
    return np.asarray(np.sign(values) * np.square(values), np.float64)


def extent(values: Iterable[float | None]) -> tuple[float, float]:
    """Return the least and greatest defined value, or where they are all but equal, that value and zero.

    Widening both ways would run past a perfect score, or below no distance.
    """
    defined = [value for value in values if value is not None and math.isfinite(value)]
    low, high = min(defined, default=0.0), max(defined, default=1.0)
    if high - low > 1e-9 * max(abs(low), abs(high)):
        return low, high
    return (min(low, 0.0), max(high, 0.0)) if low else (0.0, 1.0)


def round_step(least: float) -> float:
    """Return the smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))
