"""Confidence distributions: one object gives the 95% interval, and the matching p-values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np
from scipy import special

from cohortgate.stats.bootstrap import percentiles
from cohortgate.stats.sums import Floats

TAIL = 0.025
"""What a 95% interval leaves out on each side."""
Z = -float(special.ndtri(TAIL))

Interval: TypeAlias = tuple[float, float]


class Confidence(Protocol):
    """What the data say about one unknown quantity."""

    def bounds(self) -> Interval:
        """Return the 95% interval."""

    def tails(self, value: float) -> tuple[float, float]:
        """Return the p-values against "it is at most `value`" and against "it is at least `value`"."""

    def repeated(self, copies: float) -> "Confidence":
        """Return what that many copies of each patient would say."""

    def student(self) -> "Student":
        """Return the nearest t distribution, to which other variances can be added."""


@dataclass(frozen=True)
class Student:
    """Student's t."""

    centre: float
    error: float
    freedom: float
    skewness: float = 0.0
    """Of the estimate's own distribution. Only `skewed_bounds` uses it."""
    patients: float = math.inf

    def bounds(self) -> Interval:
        return self.centre - self.error * self.critical, self.centre + self.error * self.critical

    def skewed_bounds(self) -> Interval:
        """Return the interval with Hall's correction for skewness.

        Hall (1992), "On the removal of skewness by transformation": a monotone cubic of t is symmetric
        to second order. Its inverse is closed-form, so the bounds are too.
        """
        if abs(g := self.skewness) < 1e-6:
            return self.bounds()
        low, high = (3 / g * (math.cbrt(1 + g * (t - g / 6)) - 1) for t in (self.critical, -self.critical))
        return self.centre - self.error * low, self.centre - self.error * high

    @property
    def critical(self) -> float:
        """How many standard errors the interval reaches."""
        return -float(special.stdtrit(self.freedom, TAIL))

    def tails(self, value: float) -> tuple[float, float]:
        if self.error == 0:
            return float(self.centre <= value), float(self.centre >= value)
        t = (self.centre - value) / self.error
        return float(special.stdtr(self.freedom, -t)), float(special.stdtr(self.freedom, t))

    def repeated(self, copies: float) -> "Student":
        return Student(
            self.centre,
            self.error * math.sqrt((1 - 1 / self.patients) / (copies - 1 / self.patients)),
            (self.freedom + 1) * copies - 1,
            self.skewness / math.sqrt(copies),
            self.patients * copies,
        )

    def student(self) -> "Student":
        return self


@dataclass(frozen=True)
class Biased:
    """Student's t for an estimate that may be too high by up to `over`, or too low by up to `under`."""

    spread: Student
    over: float
    under: float

    def bounds(self) -> Interval:
        low, high = self.spread.bounds()
        return low - self.over, high + self.under

    def tails(self, value: float) -> tuple[float, float]:
        return self.spread.tails(value + self.over)[0], self.spread.tails(value - self.under)[1]

    def repeated(self, copies: float) -> "Biased":
        return Biased(self.spread.repeated(copies), self.over / copies**0.5, self.under / copies**0.5)

    def student(self) -> Student:
        return replace(self.spread, error=self.spread.error + max(self.over, self.under) / Z)


@dataclass(frozen=True, eq=False)
class Resampled:
    """The percentile bootstrap."""

    centre: float
    values: Floats
    """The quantity in each resample in which it is defined."""

    def bounds(self) -> Interval:
        return percentiles(self.values)

    def tails(self, value: float) -> tuple[float, float]:
        return float(np.mean(self.values <= value)), float(np.mean(self.values >= value))

    def repeated(self, copies: float) -> "Resampled":
        return replace(self, values=self.centre + (self.values - self.centre) / math.sqrt(copies))

    def student(self) -> Student:
        return Student(self.centre, float(self.values.std()), math.inf)


@dataclass(frozen=True)
class Tango:
    """Tango's (1998) score interval for the difference of two paired proportions."""

    gained: float
    """Pairs in which only the candidate has the outcome."""
    lost: float
    """Pairs in which only the baseline has it."""
    pairs: float

    def bounds(self) -> Interval:
        return self._solve(Z), self._solve(-Z)

    def tails(self, value: float) -> tuple[float, float]:
        score = self._score(max(-1.0, min(1.0, value)))
        return float(special.ndtr(-score)), float(special.ndtr(score))

    def repeated(self, copies: float) -> "Tango":
        return Tango(self.gained * copies, self.lost * copies, self.pairs * copies)

    def student(self) -> Student:
        error = math.sqrt(self.gained + self.lost) / self.pairs
        return Student((self.gained - self.lost) / self.pairs, error, math.inf)

    def _score(self, difference: float) -> float:
        n, excess = self.pairs, self.gained - self.lost - self.pairs * difference
        b = (2 * n - self.gained + self.lost) * difference - self.gained - self.lost
        root = math.sqrt(max(0.0, b**2 + 8 * n * self.lost * difference * (1 - difference)))
        likeliest_loss = (root - b) / (4 * n)
        variance = n * (2 * likeliest_loss + difference * (1 - difference))
        if variance <= 0:
            return math.copysign(math.inf, excess) if excess else 0.0
        return excess / math.sqrt(variance)

    def _solve(self, score: float) -> float:
        """Find the difference that has this score. Bisection copes with its infinite ends."""
        low, high = -1.0, 1.0
        for _ in range(55):
            middle = (low + high) / 2
            low, high = (middle, high) if self._score(middle) > score else (low, middle)
        return (low + high) / 2


@dataclass(frozen=True)
class Binomial:
    """Clopper and Pearson's exact interval for one proportion."""

    successes: float
    trials: float

    def bounds(self) -> Interval:
        k, failures = self.successes, self.trials - self.successes
        low = float(special.betaincinv(k, failures + 1, TAIL)) if k else 0.0
        return low, float(special.betaincinv(k + 1, failures, 1 - TAIL)) if failures else 1.0

    def tails(self, value: float) -> tuple[float, float]:
        k, failures, share = self.successes, self.trials - self.successes, max(0.0, min(1.0, value))
        as_many = float(special.betainc(k, failures + 1, share)) if k else 1.0
        return as_many, float(special.betaincc(k + 1, failures, share)) if failures else 1.0

    def repeated(self, copies: float) -> "Binomial":
        return Binomial(self.successes * copies, self.trials * copies)

    def student(self) -> Student:
        share = self.successes / self.trials
        return Student(share, math.sqrt(share * (1 - share) / self.trials), math.inf)


def wilson(share: float, trials: float) -> Interval:
    """Return Wilson's 95% score interval."""
    spread = Z**2 / trials
    centre = (share + spread / 2) / (1 + spread)
    reach = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return 0.0 if share == 0 else centre - reach, 1.0 if share == 1 else centre + reach


def variance_of_mean(values: Sequence[float] | Floats) -> float:
    """Return the squared standard error of a mean, or 0 for fewer than two values."""
    return float(np.var(values, ddof=1)) / len(values) if len(values) > 1 else 0.0


def satterthwaite(variances: Floats, freedoms: Floats) -> float:
    """Return the degrees of freedom of a sum of variances."""
    total = variances.sum()
    return 1 / float(((variances / total) ** 2 / freedoms).sum()) if total > 0 else math.inf


def holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values for one family of tests."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
