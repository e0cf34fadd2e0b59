"""The test for harm, in which more harm is never weaker evidence.

A t test lacks that property: one collapsed patient or seed widens it until it shows nothing. Capping each
loss can only understate harm, so harm that is shown on capped losses is real. The test takes the cap that
shows it best, which is the same as taking the best of all cohorts with less harm than this one.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from cohortgate.stats.confidence import TAIL, Student, variance_of_mean
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.sums import Floats, Indices, Mask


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
        effective = min(len(losses), *(own.effective for own in self.contrast.samples))
        # The candidate's seeds count as varying like the baseline's. Their own spread grows with harm.
        seeds = self._baseline_variance * (1 + len(self.contrast.baseline) / len(self.contrast.candidate))
        test = partial(capped_t, more_variance=seeds, freedom=max(1.0, effective - 1))
        found = test(losses * len(losses))
        # Outside a plain mean, a collapsed patient also shifts the others' shares, which no cap undoes.
        if losses.sum() > 0 and (collapsed := _dominant(losses)).any():
            rest = self.contrast.among(~self._patients(np.flatnonzero(collapsed)))
            if rest.fewest_patients > 1 and not math.isnan(rest.value):
                found = min(found, test(self._losses(rest) * len(rest.units)))
        return found

    def _by_seeds(self) -> float:
        if not self.contrast.has_seeds:
            return 0.0
        after = np.array([own.value for own in self.contrast.candidate])
        losses = self.sign * (self._edge - self.contrast.value + after.mean() - after)
        return capped_t(losses, self._baseline_variance, max(len(self.contrast.baseline), 1) + len(after) - 2)

    @property
    def _baseline_variance(self) -> float:
        return variance_of_mean([own.value for own in self.contrast.baseline])

    def _losses(self, contrast: Contrast) -> Floats:
        return self.sign * (self._edge * contrast.shares.weight - contrast.shares.change)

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
