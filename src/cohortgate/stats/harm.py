"""The test for harm, in which more harm is never weaker evidence.

A t test lacks that property: one collapsed patient or seed widens it until it shows nothing. Capping each
loss can only understate harm, so harm that is shown on capped losses is real. The test takes the cap that
shows it best, which is the same as taking the best of all cohorts with less harm than this one.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL, Student, variance_of_mean
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.sums import Floats, Indices, Mask

_BEYOND_DOUBT = 1e-8
_LARGE_GAIN, _LARGEST_GAIN = 4, 20
"""In multiples of a subgroup's loss: the gain that some patient needs to excuse it, and the most that one
counts for. Gains of an ordinary size excuse nothing, and nor does a single freak."""


class Shortfall(NamedTuple):
    """How far the patients of a subgroup are past a limit, on average. `sign` is as in `Harm`."""

    loss: float
    patients: int
    sign: int

    def could_lack_gains(self, cohort: Contrast, tail: float) -> bool:
        """Return whether the loss is no more than missing the cohort's best gains would explain.

        With a chance of `tail`, m patients include nobody from the top 1 - tail ** (1 / m) of a population.
        Where a few gain much and most lose a little, the rest then look harmed though the mean is not.
        """
        if self.patients >= cohort.patients or not cohort.sampling:
            return False
        count = len(cohort.units)
        gains = np.sort(np.maximum(self.sign * cohort.shares.change, 0))[::-1] * count
        if gains[0] < _LARGE_GAIN * self.loss:
            return False
        gains, share = np.minimum(gains, _LARGEST_GAIN * self.loss) / count, tail ** (1 / self.patients)
        # One standard error more, since the cohort itself may have had fewer such gains than is usual.
        missed = gains[: round((1 - share) * count)].sum() + math.sqrt((gains**2).sum())
        return bool(self.loss <= missed / share)


@dataclass(frozen=True, eq=False)
class Harm:
    """The evidence that a contrast is on the bad side of a limit. `sign` is 1 where that side is below."""

    contrast: Contrast
    limit: float
    sign: int

    @cached_property
    def p_value(self) -> float:
        """The one-sided p-value: the smallest that the standard interval or a test with less harm gives."""
        found = self._best_test()
        # Outside a plain mean, a collapsed patient also shifts the others' shares, which no cap undoes.
        if self.is_capped and found > _BEYOND_DOUBT and len(collapsed := self._collapsed()):
            rest = self.contrast.among(~self._patients(collapsed))
            found = min(found, replace(self, contrast=rest)._best_test())
        return found

    @property
    def p_value_among_many(self) -> float:
        """The p-value for a family of tests, which reaches far into the tail.

        There, choosing the cap makes small p-values too common: with normal losses, by about 0.003 at 10
        patients, and by next to nothing at 20.
        """
        excess = 0.003 * max(0.0, 2 - self.contrast.patients / 10) ** 2 if self.is_capped else 0.0
        return self.p_value + min(3 * self.p_value, excess)

    def has_collapsed_seed(self, tail: float) -> bool:
        """Return whether the candidate's worst seed is too far past the limit to be like the baseline's."""
        before, after = self.contrast.baseline, self.contrast.candidate
        if min(len(before), len(after)) < 2:
            return False
        worst = min(after, key=lambda seed: self.sign * seed.value)
        alone = replace(self, contrast=replace(self.contrast, candidate=[worst]))
        spread = Student(
            alone.contrast.value, math.sqrt(self._baseline_variance * (len(before) + 1)), len(before) - 1
        )
        return spread.tails(self._edge)[self.sign > 0] < tail / len(after) > alone.p_value

    @property
    def is_hidden_by_seeds(self) -> bool:
        """Whether the patients' interval would show the harm, were the spread between seeds left out."""
        sampling = self.contrast.sampling
        return bool(self.contrast.has_seeds and sampling and sampling.tails(self._edge)[self.sign > 0] < TAIL)

    def worst_patients(self) -> Indices:
        """Return the places of the patients whose losses dwarf the others', or else of the one worst."""
        rows = self._collapsed()
        return np.flatnonzero(self._patients(rows if len(rows) else np.argsort(-self._losses)[:1]))

    @property
    def shortfall(self) -> "Shortfall | None":
        """The loss that rare gains might explain. None where the test has no need of that excuse."""
        if not self.is_capped or self.contrast.mirrored:
            return None
        return Shortfall(self.sign * (self.limit - self.contrast.value), self.contrast.patients, self.sign)

    def stands_out(self, cohort: Contrast, tail: float) -> bool:
        """Return whether a subgroup's patients rank lower than a random draw from the cohort's would."""
        own, everyone = (self.sign * _own_changes(contrast) for contrast in (self.contrast, cohort))
        everyone.sort()
        rank = (np.searchsorted(everyone, own, "left") + np.searchsorted(everyone, own, "right")).mean()
        error = math.sqrt(max(0.0, 1 - self.contrast.patients / cohort.patients) / 12 / len(own))
        return bool(rank / 2 / len(everyone) - 0.5 < special.ndtri(tail) * error)

    @property
    def is_capped(self) -> bool:
        """Whether a t test is used. The binary intervals and the bootstrap need no cap."""
        return isinstance(self.contrast.sampling, Student)

    @property
    def _edge(self) -> float:
        return self.limit - self.sign * self.contrast.noise

    def _best_test(self) -> float:
        """Return the interval's p-value or, if less, that at which patients and seeds each show harm."""
        if not (confidence := self.contrast.confidence()):
            return 1.0
        return min(confidence.tails(self._edge)[self.sign > 0], max(self._by_patients(), self._by_seeds()))

    def _by_patients(self) -> float:
        if self.contrast.sampling and not self.is_capped:
            return self.contrast.sampling.tails(self._edge)[self.sign > 0]
        count = len(self.contrast.shares.change)
        effective = min(count, *(own.effective for own in self.contrast.samples))
        # The candidate's seeds count as varying like the baseline's. Their own spread grows with harm.
        seeds = self._baseline_variance * (1 + len(self.contrast.baseline) / len(self.contrast.candidate))
        return capped_t(self._losses * count, seeds, max(1.0, effective - 1))

    def _collapsed(self) -> Indices:
        """Return the rows of the harmed patients whose loss or weight dwarfs the others'."""
        losses = self._losses
        if losses.sum() <= 0:
            return np.empty(0, np.intp)
        return np.flatnonzero(_dominant(losses) | (_dominant(self.contrast.shares.weight) & (losses > 0)))

    def _by_seeds(self) -> float:
        if not self.contrast.has_seeds:
            return 0.0
        after = np.array([own.value for own in self.contrast.candidate])
        losses = self.sign * (self._edge - self.contrast.value + after.mean() - after)
        return capped_t(losses, self._baseline_variance, max(len(self.contrast.baseline), 1) + len(after) - 2)

    @property
    def _baseline_variance(self) -> float:
        return variance_of_mean([own.value for own in self.contrast.baseline])

    @property
    def _losses(self) -> Floats:
        return self.sign * (self._edge * self.contrast.shares.weight - self.contrast.shares.change)

    def _patients(self, rows: Indices) -> Mask:
        """Return the patients whom some rows of the shares stand for."""
        groups = self.contrast.candidate[0].groups
        return np.isin(
            np.arange(len(self.contrast.present)) if groups is None else groups, self.contrast.units[rows]
        )


def capped_t(losses: Floats, more_variance: float, freedom: float) -> float:
    """Return the smallest p-value that a one-sided t test for a positive mean gives under any cap."""
    more = len(losses) * (len(losses) - 1) * more_variance
    # Raising a cap helps while it is under sum(x * x) / sum(x) of the losses below it.
    if losses.sum() > 0 and losses.max() * losses.sum() > (losses**2).sum() + more:
        rising = np.sort(losses)
        totals, squares = rising.cumsum(), (rising**2).cumsum() + more
        last = int(np.argmax(np.append(rising[1:] * totals[:-1] >= squares[:-1], True) & (totals > 0)))
        losses = np.minimum(losses, squares[last] / totals[last])
    error = math.sqrt(variance_of_mean(losses) + more_variance)
    return Student(float(losses.mean()), error, freedom).tails(0)[0]


def _dominant(losses: Floats) -> Mask:
    """Mark the largest losses, up to half of all, whose least outweighs everything below it in a variance."""
    if losses.max() ** 2 * len(losses) < 2 * (losses**2).sum():
        return np.zeros(len(losses), np.bool_)
    rising = np.sort(losses)
    outweighs = (rising > 0) & (2 * rising**2 > (rising**2).cumsum())
    outweighs[: len(losses) // 2] = False
    return np.asarray(losses >= rising[outweighs].min(initial=np.inf))


def _own_changes(contrast: Contrast) -> Floats:
    shares = contrast.shares
    return np.round(shares.change[shares.weight > 0] / shares.weight[shares.weight > 0], 9)
