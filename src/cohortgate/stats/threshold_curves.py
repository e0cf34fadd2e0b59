"""ROC, precision-recall, decision and calibration curves, with pointwise 95% bands over patients.

One sort gives the counts at every threshold. Running sums of each patient's squared counts give their
variances, so no band needs a resample. A share gets Wilson's interval at its effective number of trials.
Where both coordinates of a point are uncertain, their two reaches add as independent errors.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.stats.confidence import Z
from cohortgate.stats.sums import Floats, Indices, Mask, ratio

_STEPS = 200
_BAND_STEPS = 40
_GROUPS = 12
_FEWEST_IN_GROUP = 30


class Sweep:
    """One finding's cases, from the highest score down. Each row of a band is x, low and high."""

    def __init__(self, scores: Floats, positive: Mask, patients: Indices) -> None:
        """Both classes must be present."""
        order = np.argsort(-scores)
        self.scores, self._positive, self._patients = scores[order], positive[order], patients[order]
        self._cuts = np.flatnonzero(np.concatenate([[True], self.scores[1:] != self.scores[:-1], [True]]))
        self._hits = self._running(self._positive)
        self._false = self._cuts - self._hits
        self.prevalence = float(self._hits[-1] / len(scores))
        self._recall, self._false_rate = self._hits / self._hits[-1], self._false / self._false[-1]
        self._precision = ratio(self._hits, self._cuts.astype(np.float64))

    @property
    def auroc(self) -> float:
        return float((np.diff(self._false_rate) * (self._recall[1:] + self._recall[:-1])).sum() / 2)

    @property
    def average_precision(self) -> float:
        return float((np.diff(self._recall) * self._precision[1:]).sum())

    def roc(self) -> Floats:
        """Return the ROC curve, thinned to the points on both sides of each small step along it."""
        kept = _thinned((self._false_rate + self._recall) / 2, _STEPS)
        return np.column_stack([self._false_rate[kept], self._recall[kept]])

    def roc_band(self) -> Floats:
        at = self._band_cuts((self._false_rate + self._recall) / 2)
        x, y = self._false_rate, self._recall
        down, up = _reaches(x, y, at, self._rate_bounds(at, of_hits=False), self._rate_bounds(at))
        low = np.maximum.accumulate((y[at] - down).clip(0))  # No ROC curve falls.
        return np.column_stack([x[at], low, (y[at] + up).clip(max=1)])

    def precision_recall(self) -> Floats:
        """Return the steps whose area is the average precision, thinned where there are many."""
        at = np.flatnonzero(np.diff(self._recall)) + 1
        at = at[_thinned(self._recall[at], _STEPS // 2)]
        edges = np.repeat([0, *self._recall[at]], 2)[1:-1]
        return np.column_stack([edges, np.repeat(self._precision[at], 2)])

    def precision_band(self) -> Floats:
        """At one recall, the odds of precision vary as the prevalence's odds over the false positive rate."""
        at = self._band_cuts(self._recall)
        at = at[self._hits[at] > 0]
        recall, rate = self._recall[at], self._false_rate[at]
        down, up = _reaches(
            self._recall, self._false_rate, at, self._rate_bounds(at), self._rate_bounds(at, of_hits=False)
        )
        positives, negatives = self._totals
        shares = share_bounds(positives, positives + negatives, np.zeros(len(positives), np.intp))[:, 0]
        odds = self.prevalence / (1 - self.prevalence)
        low_odds, high_odds = shares / (1 - shares)
        # The false positive rate at which the cohort's own prevalence would give each bound.
        most = rate + np.hypot(up, rate * (odds / low_odds - 1))
        least = (rate - np.hypot(down, rate * (1 - odds / high_odds))).clip(0)
        return np.column_stack([recall, *(odds * recall / (odds * recall + own) for own in (most, least))])

    def net_benefit(self, risks: Floats) -> Floats:
        """Return a row for each risk: the net benefit of treating from it upwards, and its bounds."""
        at = np.searchsorted(self._cuts, np.searchsorted(-self.scores, -risks, "right"))
        odds, cases = risks / (1 - risks), len(self.scores)
        benefit = (self._hits[at] - odds * self._false[at]) / cases
        sizes = self._totals.sum(axis=0)
        hits_hits, false_false, hits_false = (own[at] for own in self._products)
        hits_size, false_size = (self._running(own * sizes[self._patients])[at] for own in self._classes)
        squares = hits_hits - 2 * odds * hits_false + odds**2 * false_false
        spread = squares - 2 * benefit * (hits_size - odds * false_size) + benefit**2 * (sizes**2).sum()
        reach = Z * np.sqrt(spread.clip(0)) / cases
        return np.column_stack([benefit, benefit - reach, benefit + reach])

    def calibration(self) -> Floats:
        """Return a row for each group of cases: its mean probability, share positive, and that's bounds.

        The groups are even steps of the probability's root. One with few cases joins the next lower.
        """
        probabilities, cases = self.scores.clip(0), len(self.scores)
        steps = probabilities[0] * np.linspace(1, 0, _GROUPS + 1)[1:-1] ** 2
        fewest, starts = min(_FEWEST_IN_GROUP, max(1, cases // 4)), [0]
        for start in np.searchsorted(-probabilities, -steps, "right").tolist():
            if min(start - starts[-1], cases - start) >= fewest:
                starts.append(start)
        sizes = np.diff([*starts, cases])
        group = np.repeat(np.arange(len(sizes)), sizes)
        cell, keys = pd.factorize(self._patients * len(sizes) + group)
        positives, trials = np.array([np.bincount(cell, self._positive), np.bincount(cell)], np.float64)
        bounds = share_bounds(positives, trials, keys % len(sizes))
        means = [np.bincount(group, own) / sizes for own in (probabilities, self._positive)]
        return np.column_stack([*means, *bounds])[::-1]

    def _running(self, amounts: Floats | Mask) -> Floats:
        """Return the total of the cases above each threshold."""
        return np.concatenate([[0.0], np.cumsum(amounts)])[self._cuts]

    def _band_cuts(self, progress: Floats) -> Indices:
        # The steps are finer at both ends, where a curve bends most.
        wanted = (1 - np.cos(np.linspace(0, np.pi, _BAND_STEPS + 1))) / 2
        return np.unique(np.searchsorted(progress, wanted))

    @property
    def _classes(self) -> tuple[Mask, Mask]:
        return self._positive, ~self._positive

    @cached_property
    def _totals(self) -> Floats:
        """Each patient's positives, and their negatives."""
        return np.array([np.bincount(self._patients, own) for own in self._classes], np.float64)

    @cached_property
    def _products(self) -> tuple[Floats, Floats, Floats]:
        """At each threshold, the sums over patients of their hits², false positives² and the product."""
        if self._totals.sum(axis=0).max() == 1:
            return self._hits, self._false, np.zeros(len(self._cuts))
        positive, negative = self._classes
        so_far = pd.DataFrame({"hits": positive, "false": negative}).groupby(self._patients).cumsum()
        hits, false = so_far.to_numpy(np.float64).T
        return (
            self._running(positive * (2 * hits - 1)),
            self._running(negative * (2 * false - 1)),
            self._running(positive * false + negative * hits),
        )

    def _rate_bounds(self, at: Indices, *, of_hits: bool = True) -> Floats:
        """Return the bounds of the recall, or of the false positive rate, at some thresholds."""
        kind = 0 if of_hits else 1
        share, totals = (self._recall, self._false_rate)[kind][at], self._totals[kind]
        with_totals = self._running(self._classes[kind] * totals[self._patients])[at]
        squares = (totals**2).sum()
        spread = self._products[kind][at] - 2 * share * with_totals + share**2 * squares
        return _wilson(share, totals.sum(), spread, squares)


def share_bounds(successes: Floats, trials: Floats, groups: Indices) -> Floats:
    """Return each group's low and high bound of a share. Each row of the arguments is one patient's."""
    total = np.bincount(groups, trials).astype(np.float64)
    share = np.bincount(groups, successes) / total
    spread = np.bincount(groups, (successes - share[groups] * trials) ** 2).astype(np.float64)
    return _wilson(share, total, spread, np.bincount(groups, trials**2).astype(np.float64))


def _wilson(share: Floats, trials: Floats, spread: Floats, squares: Floats) -> Floats:
    """Return Wilson's bounds for trials that cluster. With no spread, each patient counts as a whole."""
    binomial = share * (1 - share)
    inflated = np.where(binomial > 0, ratio(spread, binomial), squares)
    width = Z**2 * np.maximum(inflated, trials) / trials**2
    reach = np.sqrt(width * binomial + width**2 / 4)
    return np.asarray((share + width / 2 + np.array([-reach, reach])) / (1 + width)).clip(0, 1)


def _reaches(x: Floats, y: Floats, at: Indices, x_bounds: Floats, y_bounds: Floats) -> Floats:
    """Return how far down and up a rising curve may lie at some of its points."""
    return np.asarray(np.hypot(y_bounds - y[at], np.interp(x_bounds, x, y) - y[at]))


def _thinned(progress: Floats, steps: int) -> Indices:
    """Return the places on both sides of each of some even steps from 0 to 1."""
    before = np.flatnonzero(np.diff(np.floor(progress * steps)))
    return np.unique(np.concatenate([[0, len(progress) - 1], before, before + 1]))
