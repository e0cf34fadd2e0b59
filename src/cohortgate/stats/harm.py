"""The test for harm, in which more harm is never weaker evidence.

A t test lacks that property: one collapsed patient or seed widens it until it shows nothing. Capping each
loss can only understate harm, so harm that is shown on capped losses is real. The test takes the cap that
shows it best, which is the same as taking the best of all cohorts with less harm than this one.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL, Student
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.sums import Floats, Indices, Mask

_TURNS = 8


@dataclass(frozen=True, eq=False)
class Harm:
    """The evidence that a contrast is on the bad side of a limit. `sign` is 1 where that side is below."""

    contrast: Contrast
    limit: float
    sign: int

    @cached_property
    def p_value(self) -> float:
        """The one-sided p-value. The patients must show the harm, and so must the seeds."""
        return max(self._by_patients(), self._by_seeds())

    @property
    def is_hidden_by_seeds(self) -> bool:
        """Whether the patients' interval would show the harm, were the spread between seeds left out."""
        sampling = self.contrast.sampling
        return bool(self.contrast.has_seeds and sampling and sampling.tails(self._edge)[self.sign > 0] < TAIL)

    def worst_patients(self) -> Indices:
        """Return the places of the patients whose losses dwarf the others', or else of the one worst."""
        losses = self._losses(self.contrast)
        worst = np.argsort(-losses, kind="stable")[: max(1, int(_dominant(losses).sum()))]
        return np.flatnonzero(self._patients(worst))

    def could_lack_gains(self, cohort: Contrast, tail: float) -> bool:
        """Return whether a subgroup's loss is no more than missing the cohort's best gains would explain.

        With a chance of `tail`, m patients include nobody from the top 1 - tail ** (1 / m) of a population.
        Where a few gain much and most lose a little, the rest then look harmed though the mean is not.
        """
        if (
            not self._is_smooth
            or self.contrast.mirrored
            or self.contrast.patients >= cohort.patients
            or not cohort.sampling
        ):
            return False
        gains = np.sort(np.maximum(self.sign * cohort.shares.change, 0))[::-1]
        share = tail ** (1 / self.contrast.patients)
        # One standard error more, since the cohort itself may have had fewer such gains than is usual.
        missed = gains[: round((1 - share) * len(gains))].sum() + math.sqrt((gains**2).sum())
        return bool(self.sign * (self.limit - self.contrast.value) <= missed / share)

    def stands_out(self, cohort: Contrast, tail: float) -> bool:
        """Return whether a subgroup's patients rank lower than a random draw from the cohort's would."""
        own, everyone = (self.sign * _own_changes(contrast) for contrast in (self.contrast, cohort))
        everyone.sort()
        rank = (np.searchsorted(everyone, own, "left") + np.searchsorted(everyone, own, "right")).mean()
        error = math.sqrt(max(0.0, 1 - self.contrast.patients / cohort.patients) / 12 / len(own))
        return bool(rank / 2 / len(everyone) - 0.5 < special.ndtri(tail) * error)

    @property
    def _is_smooth(self) -> bool:
        """The binary intervals and the bootstrap need no cap: more harm never weakens them."""
        return isinstance(self.contrast.sampling, Student)

    @property
    def _edge(self) -> float:
        return self.limit - self.sign * self.contrast.noise

    def _by_patients(self) -> float:
        if not self._is_smooth:
            return self.contrast.sampling.tails(self._edge)[self.sign > 0] if self.contrast.sampling else 1.0
        losses = self._losses(self.contrast)
        found = self._t_test(losses)
        # Outside a plain mean, a collapsed patient also shifts the others' shares, which no cap undoes.
        if losses.sum() > 0 and (collapsed := _dominant(losses)).any():
            rest = self.contrast.among(~self._patients(np.flatnonzero(collapsed)))
            if rest.fewest_patients > 1 and not math.isnan(rest.value):
                found = min(found, self._t_test(self._losses(rest)))
        return found

    def _t_test(self, shares: Floats) -> float:
        """Test the patients' losses with the seeds' variance added, and cap the two in turn."""
        losses, mean, (offsets, fixed) = shares * len(shares), float(shares.sum()), self._seeds
        seeds = Capped(0, 0)
        for _ in range(_TURNS if len(offsets) > 1 else 1):
            patients = capped(losses - seeds.cut, fixed + seeds.variance)
            seeds = capped(mean + offsets - patients.cut, fixed + patients.variance)
        error = math.sqrt(patients.variance + seeds.variance + fixed)
        effective = min(len(self.contrast.units), *(own.effective for own in self.contrast.samples))
        return Student(mean - patients.cut - seeds.cut, error, max(1.0, effective - 1)).tails(0)[0]

    def _by_seeds(self) -> float:
        """Test the seeds alone, since a few of them give far fewer degrees of freedom than the patients."""
        if not self.contrast.has_seeds:
            return 0.0
        (offsets, fixed), mean = self._seeds, self.sign * (self._edge - self.contrast.value)
        seeds, freedom = capped(mean + offsets, fixed), max(len(self.contrast.baseline), 1) + len(offsets) - 2
        return Student(mean - seeds.cut, math.sqrt(seeds.variance + fixed), freedom).tails(0)[0]

    @cached_property
    def _seeds(self) -> tuple[Floats, float]:
        """Each candidate seed's loss less their mean, and the variance of the baseline's mean."""
        before, after = (
            np.array([own.value for own in side])
            for side in (self.contrast.baseline, self.contrast.candidate)
        )
        return self.sign * (after.mean() - after), _variance_of_mean(before)

    def _losses(self, contrast: Contrast) -> Floats:
        return self.sign * (self._edge * contrast.shares.weight - contrast.shares.change)

    def _patients(self, rows: Indices) -> Mask:
        """Return the patients whom some rows of the shares stand for."""
        groups = self.contrast.candidate[0].groups
        return np.isin(
            np.arange(len(self.contrast.present)) if groups is None else groups, self.contrast.units[rows]
        )


class Capped(NamedTuple):
    """Losses under a cap."""

    cut: float
    """How much the cap takes off their mean."""
    variance: float
    """Of their mean."""


def capped(losses: Floats, more_variance: float) -> Capped:
    """Apply the cap that gives the highest t statistic, with `more_variance` added to the mean's own."""
    kept, more = losses, len(losses) * (len(losses) - 1) * more_variance
    # Raising a cap helps while it is under sum(x * x) / sum(x) of the losses below it.
    if losses.sum() > 0 and losses.max() * losses.sum() > (losses**2).sum() + more:
        rising = np.sort(losses)
        totals, squares = rising.cumsum(), (rising**2).cumsum() + more
        last = int(np.argmax(np.append(rising[1:] * totals[:-1] >= squares[:-1], True) & (totals > 0)))
        kept = np.minimum(losses, squares[last] / totals[last])
    return Capped(float((losses - kept).mean()), _variance_of_mean(kept))


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1)) / len(values) if len(values) > 1 else 0.0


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
