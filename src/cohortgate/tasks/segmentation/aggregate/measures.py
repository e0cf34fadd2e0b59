"""The three metrics that the tables hold, and the means that are taken of them."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    heading: str
    decimals: int
    largest: float

    def admits(self, value: float) -> bool:
        return 0 <= value <= self.largest

    @property
    def needed(self) -> str:
        return f"{self.heading} must be a number from 0 to {self.largest:,.0f}"


MEASURES = {
    "dice": Measure("Dice", decimals=3, largest=1),
    "hd95": Measure("HD95 mm", decimals=1, largest=1e9),
    "assd": Measure("ASSD mm", decimals=2, largest=1e9),
}


def defined(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the defined values, correctly rounded, so that their order does not matter."""
    return statistics.mean(numbers) if (numbers := defined(values)) else None


def deviation(groups: Iterable[Iterable[float | None]]) -> float | None:
    """Return the sample standard deviation within groups, pooled by their degrees of freedom."""
    varying = [numbers for group in groups if len(numbers := defined(group)) > 1]
    squares = math.fsum(statistics.variance(numbers) * (len(numbers) - 1) for numbers in varying)
    return math.sqrt(squares / sum(len(numbers) - 1 for numbers in varying)) if varying else None
