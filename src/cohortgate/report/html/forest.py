"""A forest plot: a table with a strip of one axis in each row, so that text wraps and pages break."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.report import wording
from cohortgate.report.html.chart import LETTER_WIDTH
from cohortgate.report.html.scale import Scale, Tick

MOST_ROWS = 40
_NARROWEST_STRIP = 110


class Bound(NamedTuple):
    """A bound on the bad side, beyond the interval."""

    name: str
    """`guarded` or `worst case`."""
    value: float
    text: str


@dataclass(frozen=True)
class ForestRow:
    label: str
    detail: str
    estimate: float | None
    low: float | None
    high: float | None
    patients: int
    status: str = "plain"
    """A verdict, `untested`, or `plain` where nothing is judged."""
    overall: bool = False
    group: str | None = None
    """A line is ruled where this changes."""
    aside: str = ""
    """Qualifies the verdict."""
    bounds: Sequence[Bound] = ()

    @property
    def verdict(self) -> str:
        return "too small to tell" if self.status == "untested" else self.status


@dataclass(frozen=True)
class Forest:
    title: str
    subtitle: str
    quantity: str
    rows: Sequence[ForestRow]
    better: Literal["higher", "lower", "zero"]
    origin: float | None = None
    """Where the thin line goes: no difference, or the whole cohort's value."""
    limit: float | None = None
    """Where nearer zero is better, it holds on both sides of the ideal."""
    limit_name: str = ""
    signed: bool = False
    remark: str = ""
    possible: tuple[float | None, float | None] = (None, None)
    """The range of the quantity, which the axis does not leave."""
    ideal: float = 0.0
    """What stands for zero, where nearer zero is better."""

    @property
    def judged(self) -> bool:
        return self.limit is not None

    @property
    def bound_names(self) -> list[str]:
        return sorted({bound.name for row in self.rows for bound in row.bounds})

    @property
    def zero(self) -> float | None:
        """The ideal, where nearer to it is better, and so it belongs on the axis."""
        return self.ideal if self.better == "zero" else None

    @property
    def hint(self) -> str:
        way = f"nearer {wording.ideal(self.ideal)}" if self.better == "zero" else self.better
        return f"{way} is better"

    @property
    def limit_text(self) -> str:
        limit = f"{self.limit:g}"
        return f"{self.limit_name} {wording.around(self.ideal, limit) if self.better == 'zero' else limit}"

    @property
    def limits(self) -> list[float]:
        if self.limit is None:
            return []
        return [self.ideal - self.limit, self.ideal + self.limit] if self.better == "zero" else [self.limit]

    @property
    def bad_sides(self) -> list[tuple[float, float]]:
        """The start and width of each shaded part, in percent."""
        edges = [self.at(limit) for limit in self.limits]
        left = [(0.0, edge) for edge in edges[:1] if self.better != "lower"]
        return left + [(edge, round(100 - edge, 2)) for edge in edges[-1:] if self.better != "higher"]

    @cached_property
    def scale(self) -> Scale:
        """The axis, which holds every estimate. The long interval of a few patients may run off it."""
        solid = [row for row in self.rows if row.patients >= MIN_PATIENTS] or self.rows
        bounds = [bound for row in solid for bound in (row.low, row.high)]
        # A worst case that decides nothing may lie far out.
        guarded = [own.value for row in solid for own in row.bounds if own.name == "guarded"]
        marks = [self.origin, self.zero, *self.limits, *guarded]
        values = [own for own in (*bounds, *(row.estimate for row in self.rows), *marks) if own is not None]
        if self.signed:
            # Room on both sides, so that neither "better" nor "worse" stands over no change.
            room = 0.3 * (max(values, default=0) - min(values, default=0)) or 0.1
            values += [-room, room]
        low, high = self.possible
        possible = np.clip(values, -np.inf if low is None else low, np.inf if high is None else high)
        return Scale.tight([*possible.tolist(), *self.limits], steps=4)

    @property
    def ticks(self) -> list[Tick]:
        """The axis's ticks, thinned where their labels would touch in a narrow pane."""
        ticks = self.scale.labelled
        room = (ticks[1].at - ticks[0].at) * _NARROWEST_STRIP
        every = math.ceil(LETTER_WIDTH * max(len(tick.label) for tick in ticks) / room)
        zero = next((index for index, tick in enumerate(ticks) if tick.label == "0"), 0)
        kept = ticks[zero % every :: every]
        kept = kept if len(kept) > 1 else [ticks[0], ticks[-1]]
        return [Tick(round(100 * at, 2), label) for at, label in kept]

    def at(self, value: float) -> float:
        """Return a value's place in percent of the strip's width. One beyond it is at its edge."""
        return round(100 * min(max(float(self.scale.share(value)), 0), 1), 2)

    def figures(self, row: ForestRow) -> tuple[str, str]:
        """Return the estimate and its interval."""
        if row.estimate is None:
            return "undefined", ""
        ends = row.low, row.high
        estimate = wording.figure(row.estimate, signed=self.signed, limit=self.limit, apart=ends)
        if None in ends:
            return estimate, "no interval"
        return estimate, wording.span(*ends, signed=self.signed, limit=self.limit)
