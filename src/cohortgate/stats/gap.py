"""One subgroup's value minus that of the rest of the cohort, within one model.

The two sides are mostly different patients, so the paired intervals do not apply. Each side has its own
interval, and the two are joined by the method of variance estimates recovery (Zou and Donner, 2008). For two
proportions that is Newcombe's score interval. Patients who are on both sides correlate them, and leaving out
or resampling each patient on both sides at once tells by how much.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cohortgate.core.observations import Rest, Slice
from cohortgate.stats.confidence import TAIL, Biased, Binomial, Interval, variance_of_mean, wilson
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.macro import Mean
from cohortgate.stats.guards import Guard, guarded_bound
from cohortgate.stats.harm import Harm
from cohortgate.stats.system import System, View

_FEWEST_RANKED = 5
"""A class with fewer patients on one side would swamp a mean of AUROCs, and leave it no useful interval."""
_MISSED_PATIENTS = 3
"""The guard allows for this many patients whose two sides do not move together."""


@dataclass(frozen=True, eq=False)
class Gap:
    """A subgroup's samples and the rest's, for each training seed, with a row for every patient."""

    contrast: Contrast
    """The subgroup is its candidate, and the rest its baseline."""
    inside: Sequence[View] = ()
    """The subgroup's views, which have its other metrics too."""
    lacking: Sequence[str] = ()
    """The classes that are left out of a macro mean, since one side has too little of them."""

    @classmethod
    def of(cls, inside: Sequence[View], outside: Sequence[View], name: str, statistic: str = "mean") -> Self:
        samples, cut = [view.sample(name, statistic) for view in (*outside, *inside)], len(outside)
        lacking: list[str] = []
        if isinstance(samples[0], Mean):
            defined = np.array([[not math.isnan(part.value) for part in own.parts] for own in samples])
            shared, names = defined.all(axis=0), samples[0].metric.components
            if (
                samples[0].parts[0].metric.ranking
            ):  # These counts are the reference's: no model can move them.
                sizes = np.array([[part.informative for part in own.parts] for own in samples]).min(axis=0)
                solid = shared & (sizes >= _FEWEST_RANKED)
                shared = solid if 2 * solid.sum() > shared.sum() else shared
            lacking = [names[at] for at in np.flatnonzero(defined.any(axis=0) & ~shared)]
            if lacking and shared.any():
                kept = np.flatnonzero(shared).tolist()
                samples = [Mean.of(own.metric, [own.parts[at] for at in kept]) for own in samples]
        return cls(Contrast(samples[:cut], samples[cut:]), inside, lacking)

    @cached_property
    def subgroup(self) -> Contrast:
        return Contrast([], self.contrast.candidate)

    @cached_property
    def rest(self) -> Contrast:
        return Contrast([], self.contrast.baseline)

    @property
    def value(self) -> float:
        """The gap, which is 0 where only rounding sets it off from that."""
        return 0.0 if abs(self.contrast.value) <= self.contrast.noise else self.contrast.value

    @cached_property
    def shared(self) -> int:
        """How many patients are on both sides."""
        return int(np.count_nonzero(self.subgroup.present & self.rest.present))

    @property
    def has_interval(self) -> bool:
        return self.subgroup.sampling is not None and self.rest.sampling is not None

    def interval(self) -> Interval:
        """Return the standard 95% interval. NaN where there is none."""
        return self.bound("none", -1), self.bound("none", 1)

    def bound(self, guard: Guard, side: int, copies: float = 1.0) -> float:
        """Return the lower (-1) or upper (1) bound under a guard. NaN where there is none."""
        if not self.has_interval:
            return math.nan
        ways, correlation = ((self.subgroup, side), (self.rest, -side)), self._correlation(copies)
        standard = [_reach(own, way, copies) for own, way in ways]
        reach = _joined(standard, correlation)
        if guard != "none":
            guarded = [abs(guarded_bound(own, guard, way, copies) - own.value) for own, way in ways]
            if math.isnan(sum(guarded)):
                return math.nan
            if guard == "worst_case":
                reach = max(reach, sum(guarded))
            else:
                # What the guards add is independent: correlated, one side's would cancel the other's.
                added = sum(max(0.0, far**2 - near**2) for far, near in zip(guarded, standard, strict=True))
                trusted = max(0.0, 1 - _MISSED_PATIENTS / max(1.0, self.shared * copies))
                reach = math.sqrt(_joined(standard, min(correlation, correlation * trusted)) ** 2 + added)
        return self.contrast.clipped((self.value + side * reach,) * 2)[0]

    def is_shown_past(self, limit: float, good_side: int) -> bool:
        """Return whether the gap is on the bad side of a limit when no loss counts for more than a cap.

        One collapsed patient widens a t interval until it shows nothing. See `cohortgate.stats.harm`.
        """
        reaches = [_capped_reach(self.subgroup, good_side), _capped_reach(self.rest, -good_side)]
        if good_side * (self.value - limit) + _joined(reaches, self._correlation(1)) < -self.contrast.noise:
            return True
        # Where most patients are on both sides, a collapse also takes away the correlation.
        paired = Harm(self.contrast, limit, good_side)
        return 2 * self.shared > self.subgroup.patients and paired.is_capped and paired.p_value < TAIL

    def _correlation(self, copies: float) -> float:
        """Return the correlation of the two sides, from their variances and that of their difference."""
        if isinstance(self.subgroup.sampling, Biased):
            return -1.0  # A bias does not average out against the other side's chance: the reaches add up.
        inside, outside = (_variance(own) / copies for own in (self.subgroup, self.rest))
        # Marks have no denominator, so a grouped estimator's sides may share more patients than is seen.
        is_joint = (self.shared or self.contrast.candidate[0].groups is not None) and self.contrast.sampling
        between = _variance(self.contrast) / copies if is_joint else inside + outside
        own, others = (_values(side) for side in (self.contrast.candidate, self.contrast.baseline))
        inside, outside = inside + variance_of_mean(own), outside + variance_of_mean(others)
        between += variance_of_mean(np.subtract(own, others))
        if min(inside, outside) <= self.contrast.noise**2:
            return 0.0
        return float(np.clip((inside + outside - between) / (2 * math.sqrt(inside * outside)), -1, 1))


def sides_of(systems: Sequence[System], parts: Sequence[Slice]) -> Iterator[tuple[list[View], list[View]]]:
    """Yield each subgroup's views and the rest's, one for each system. `parts` are all of one axis."""

    def views(part: Slice | Rest) -> list[View]:
        return [View(system, part, everyone=True) for system in systems]

    if len(parts) == 2:  # Each is the other's rest.
        first, second = map(views, parts)
        yield from ((first, second), (second, first))
    else:
        yield from ((views(part), views(Rest(str(part.axis), str(part.level)))) for part in parts)


def _values(samples: Sequence[Sample]) -> list[float]:
    return [own.value for own in samples]


def _variance(contrast: Contrast) -> float:
    assert contrast.sampling is not None
    return contrast.sampling.student().error ** 2


def _joined(reaches: Sequence[float], correlation: float) -> float:
    first, second = reaches
    return math.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second))


def _reach(side: Contrast, way: int, copies: float = 1.0) -> float:
    """Return how far one side's own interval reaches, down (-1) or up (1)."""
    binary = isinstance(side.sampling, Binomial)
    ends = wilson(side.value, round(side.patients * copies)) if binary else side.interval(copies)
    return abs(ends[way > 0] - side.value)


def _capped_reach(side: Contrast, way: int) -> float:
    """Return how far from its value one side is first shown to fall short, by the test for harm."""
    near, far = 0.0, _reach(side, way)
    for _ in range(20 if Harm(side, side.value, way).is_capped else 0):
        middle = (near + far) / 2
        is_shown = Harm(side, side.value + way * middle, way).p_value < TAIL
        near, far = (near, middle) if is_shown else (middle, far)
    return far
