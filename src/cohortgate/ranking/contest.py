"""One metric's contest in one slice, under one method."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.ranking.field import RESAMPLES, Field
from cohortgate.ranking.orders import beats, figure, ranks_of
from cohortgate.ranking.pairs import ALPHA, holm_rows, is_bootstrapped, p_values
from cohortgate.ranking.summary import Figure, Method
from cohortgate.stats.bootstrap import percentiles
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.sums import Floats, Mask, defined_mean

_RANK = Metric(direction="lower")
_WINS = Metric()


@dataclass(frozen=True, eq=False)
class Contest:
    """A matrix here has a column for each model. Its first row is the cohort's, and others are resamples'."""

    field: Field
    name: str
    method: Method
    part: Slice = WHOLE
    resample: bool = True

    @property
    def metric(self) -> Metric:
        return self.field.declarations[self.name]

    @property
    def quantity(self) -> Metric:
        """The declaration of `estimates`."""
        return _RANK if self.method == "mean_rank" else self.metric

    @cached_property
    def case_values(self) -> Floats:
        """A row for each result, and a column for each case. There are no columns for a metric like AUROC."""
        views = self.field.views(self.part)
        if self.metric.ranking:
            return np.empty((len(views), 0))
        found = np.array([view.case_values(self.name) for view in views])
        return np.asarray(found if np.isfinite(found).any() else found[:, :0])

    @property
    def applies(self) -> bool:
        """Whether the metric has what the method needs."""
        return self.method in ("mean", "significance") or bool(self.case_values.size)

    @cached_property
    def estimates(self) -> Floats:
        """The mean, median or mean rank that pairs are tested on, as the mean over a model's seeds."""
        found = np.full((1 + RESAMPLES * self.resample, len(self.field.names)), np.nan)
        for at in self._entered:
            found[:, at] = self._estimate(at, self._seeds(at), self.resample)
        return found

    @cached_property
    def values(self) -> Floats:
        """What the method ranks by."""
        if self.method != "significance":
            return self.estimates
        return np.where(np.isnan(self.estimates), np.nan, self.beaten.sum(axis=2))

    @cached_property
    def ranks(self) -> Floats:
        return ranks_of(_scores(self.values, _WINS if self.method == "significance" else self.quantity))

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.field.names)), 2))

    @cached_property
    def p_values(self) -> Floats:
        """A column for each of `pairs`. Only `significance` needs them in the resamples."""
        rows = self.estimates if self.method == "significance" else self.estimates[:1]
        found = np.full((len(rows), len(self.pairs)), np.nan)
        for column, (a, b) in enumerate(self.pairs):
            if np.isnan(rows[0, [a, b]]).any():
                continue
            one, other = self._seeds(a), self._seeds(b)
            drawn = self._drawn(one + other) if is_bootstrapped(one[0]) else None
            found[:, column] = p_values(one, other, (rows[:, a], rows[:, b]), drawn)
            for lacking, rival in ((a, b), (b, a)) if drawn is None else ():
                if (gaps := self._gaps[lacking]).any():
                    found[:, column] = np.fmin(found[:, column], self._p_behind(lacking, rival, ~gaps, rows))
        return found

    @cached_property
    def adjusted(self) -> Floats:
        return holm_rows(self.p_values)

    @cached_property
    def beaten(self) -> Mask:
        """For each row of `p_values`, whether one model (a row) is shown to beat another (a column)."""
        scores = _scores(self.estimates[: len(self.adjusted)], self.quantity)
        differs = np.zeros((len(scores), scores.shape[1], scores.shape[1]), np.bool_)
        one, other = np.array(self.pairs).T
        differs[:, one, other] = differs[:, other, one] = self.adjusted < ALPHA
        return differs & beats(scores[:, :, None], scores[:, None, :])

    def leads(self, one: int, other: int) -> bool:
        """Return whether one model's estimate is better than another's."""
        scores = _scores(self.estimates[0], self.quantity)
        return bool(beats(scores[one], scores[other]))

    def figure(self, at: int) -> Figure:
        """Return a model's estimate. Where its result or `check` has an interval for it, that is the one."""
        value, seeds = float(self.estimates[0, at]), self.field.seeds[at]
        if np.isnan(value):
            return figure(value, None, None)
        if len(seeds) > 1 and not is_bootstrapped(self._samples[seeds[0]]):
            return figure(value, *Contrast([], [self._samples[seed] for seed in seeds]).interval())
        card = self.field.cards[seeds[0]]
        source = card.statistics.get("median") if self.method == "median" else card
        own = source.metrics.get(self.name) if source and self.method != "mean_rank" else None
        if len(seeds) == 1 and self.name not in card.declarations and self.method != "mean_rank":
            own = self.field.estimate(seeds[0], self.name)
        if len(seeds) == 1 and own and own.value is not None and np.isclose(own.value, value, 1e-9, 0):
            return figure(value, own.low, own.high)
        is_alone = self._samples[seeds[0]].informative < 2
        return figure(value, *((None, None) if is_alone else percentiles(self.estimates[1:, at])))

    @cached_property
    def _entered(self) -> list[int]:
        return [at for at in range(len(self.field.names)) if at not in self.field.last(self.name)]

    @cached_property
    def _samples(self) -> list[Sample]:
        views = self.field.views(self.part)
        if self.method != "mean_rank":
            return [view.sample(self.name, "median" if self.method == "median" else "mean") for view in views]
        ranks, patients, count = self._case_ranks(), views[0].case_patients, len(views[0].patients)
        sizes = np.bincount(patients, ~np.isnan(ranks[0]), count)
        return [sample_of(_RANK, np.bincount(patients, np.nan_to_num(own), count), sizes) for own in ranks]

    def _case_ranks(self) -> Floats:
        """Return each result's rank in each case. A rival counts by the share of its seeds that win."""
        scores, models = _scores(self.case_values, self.metric), self.field.model_of
        # Having nothing to get wrong is no win, and no loss to a model that got it wrong.
        scores = np.where(np.isnan(scores), np.fmin.reduce(scores, axis=0), scores)
        share = np.isin(models, self._entered) / np.bincount(models)[models]
        ranks = [
            1 + (share * (models != at)) @ beats(scores, own) for at, own in zip(models, scores, strict=True)
        ]
        return np.where(np.isnan(scores), np.nan, ranks)

    def _p_behind(self, lacking: int, rival: int, kept: Mask, rows: Floats) -> Floats:
        """Return a pair's p-values among some patients, where `lacking` trails both there and in `rows`.

        One worst value can widen a t test so much that a model would escape a loss by leaving a gap.
        """
        one, other = ([own.among(kept) for own in self._seeds(at)] for at in (lacking, rival))
        values = self._estimate(lacking, one, len(rows) > 1), self._estimate(rival, other, len(rows) > 1)
        own, theirs = _scores(
            np.array([(rows[:, lacking], values[0]), (rows[:, rival], values[1])]), self.quantity
        )
        return np.where(beats(theirs, own).all(axis=0), p_values(one, other, values, None), np.nan)

    def _seeds(self, at: int) -> list[Sample]:
        return [self._samples[seed] for seed in self.field.seeds[at]]

    def _estimate(self, at: int, seeds: list[Sample], resample: bool) -> Floats:
        drawn = (self._drawn(seeds).T * self.field.seed_weights[at]).sum(axis=1) if resample else []
        return np.concatenate([[np.mean([own.value for own in seeds])], drawn])

    def _drawn(self, samples: list[Sample]) -> Floats:
        return np.array([self.field.resampled(own, self._patients) for own in samples])

    @cached_property
    def _gaps(self) -> Mask:
        """For each model, the patients here in whom a case counts as the worst value."""
        patient_of = self.field.patients.get_indexer(pd.Index(self.field.cards[0].case_table["patient"]))
        return np.array(
            [np.isin(self._patients, patient_of[own]) for own in self.field.filled_cases(self.name)]
        )

    @cached_property
    def _patients(self) -> NDArray[np.intp]:
        view = self.field.views(self.part)[self.field.seeds[self._entered[0]][0]]
        return np.asarray(self.field.patients.get_indexer(pd.Index(view.patient_ids(self.name))))


def overall(contests: list[Contest]) -> tuple[Floats, Floats]:
    """Return each model's mean rank over the contests, and its rank by that."""
    means = defined_mean(np.array([contest.ranks for contest in contests]), axis=0)
    return means, ranks_of(-means)


def _scores(values: Floats, metric: Metric) -> Floats:
    """Return values of which the larger is the better."""
    return metric.sign * metric.score(values)
