"""The scored rows behind the ranking estimators, in any slice and by falling score."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.crossing import factors, levels_in
from cohortgate.core.metric import Metric
from cohortgate.core.observations import SUBGROUP_ONLY, WHOLE, Part, axes_of, coded, positions
from cohortgate.core.rankings import outcomes_in, positive_column
from cohortgate.stats.estimator import Estimator, Sample, jackknife_groups, without_each
from cohortgate.stats.sums import Floats, Indices, Mask, compact, ratio

_TILT = 0.75
"""Under 1, so that no half-sample loses a rare class altogether."""


class _Ranked(NamedTuple):
    """Some rows of the rankings, by falling score, in the smallest types that hold them."""

    rows: NDArray[np.int32]
    cases: NDArray[np.int32]
    classes: NDArray[np.integer]
    scores: Floats
    positives: NDArray[Any]


class ScoredRows:
    """One system's table of rankings. Only the rows of `cases` count."""

    def __init__(self, rankings: pd.DataFrame, cases: pd.DataFrame) -> None:
        self._rows, self._cases = rankings, cases
        self._case = positions(rankings["case"], pd.Index(cases["case"]))
        self._patient, self._ids = pd.factorize(cases["patient"], sort=True)
        self._ranked: dict[str | None, _Ranked] = {}
        self._outcomes: dict[int, NDArray[np.int8]] = {}
        self._numbered: tuple[tuple[Part, bool], tuple[Indices, Floats]] | None = None
        self._cases_in: dict[Part, Mask] = {}

    def has_axis(self, axis: str) -> bool:
        axes = [*axes_of(self._cases), *axes_of(self._rows)]
        return set(factors(axis, axes)) <= set(axes)

    def describes_positives(self, axis: str | None) -> bool:
        """Return whether an axis sorts what there is to find, and leaves the false marks to every level."""
        return axis is not None and positive_column(axis) in self._rows

    def outcomes(self, column: int) -> NDArray[np.int8]:
        if column not in self._outcomes:
            self._outcomes[column] = outcomes_in(self._rows, column)
        return self._outcomes[column]

    def patients(self, part: Part) -> list[str]:
        """Return the ids of a slice's patients, in the order in which its `Curves` number them."""
        return list(self._ids[np.unique(self._patient[self._inside(part)])])

    def curves(self, part: Part = WHOLE, only: str | None = None, *, everyone: bool = False) -> "Curves":
        """Return a slice's rows: those of every curve, or of the one named. See `View` for `everyone`."""
        rows, cases, classes, scores, positives = self._by_score(only)
        if part.axis in axes_of(self._rows):
            kept = part.selects(levels_in(self._rows, str(part.axis)))[rows]
        else:
            kept = self._inside(part).take(cases)
            if SUBGROUP_ONLY in self._rows:
                kept &= ~self._rows[SUBGROUP_ONLY].to_numpy()[rows]
        if self.describes_positives(part.axis):
            levels = pd.Categorical(self._rows[positive_column(str(part.axis))])
            kept &= (part.selects(levels) | (levels.codes < 0))[rows]
        (places, images), at = self._numbering(part, everyone), np.flatnonzero(kept)
        return Curves(
            self,
            rows[at].astype(np.intp),
            places.take(cases[at]),
            classes[at].astype(np.intp),
            scores[at],
            positives[at].astype(np.float64),
            images,
        )

    def _numbering(self, part: Part, everyone: bool) -> tuple[Indices, Floats]:
        """Return the place of each case's patient in a slice, and each patient's images."""
        if self._numbered is None or self._numbered[0] != (part, everyone):
            images = np.bincount(self._patient[self._inside(part)], minlength=len(self._ids))
            listed = (images > 0) | everyone
            places = (np.cumsum(listed) - 1)[self._patient]
            self._numbered = (part, everyone), (places, images[listed].astype(np.float64))
        return self._numbered[1]

    def _by_score(self, curve: str | None) -> _Ranked:
        """Return the rows of one curve, or of all."""
        if curve not in self._ranked:
            counted = self._case >= 0
            rows = np.flatnonzero(
                counted if curve is None else counted & (self._rows["curve"].array == curve)
            )
            scores, positives = (self._rows[name].to_numpy(np.float64) for name in ("score", "positives"))
            rows = rows[falling(scores[rows])]
            classes = coded(self._rows["curve"]).codes
            self._ranked[curve] = _Ranked(
                rows.astype(np.int32),
                self._case[rows],
                classes[rows],
                scores[rows],
                compact(positives[rows]),
            )
        return self._ranked[curve]

    def _inside(self, part: Part) -> Mask:
        """Mark a slice's cases. An axis of the rows keeps all, as any image could have had a false mark."""
        if part.axis is None or part.axis in axes_of(self._rows) or self.describes_positives(part.axis):
            return np.ones(len(self._cases), np.bool_)
        if part not in self._cases_in:
            self._cases_in[part] = part.selects(levels_in(self._cases, part.axis))
        return self._cases_in[part]


def falling(scores: Floats) -> Indices:
    """Return the order of falling scores, with ties as they stand. Two plain sorts beat one stable sort."""
    order = np.argsort(-scores)
    ordered = scores[order]
    steps = np.zeros(len(order), np.int64)
    steps[1:] = np.cumsum(ordered[1:] != ordered[:-1]) * len(order)
    return np.asarray(np.sort(steps + order) - steps, np.intp)


@dataclass(frozen=True, eq=False)
class Weighting:
    """Several ways to count the patients. Those of one group always count alike."""

    groups: Indices
    """Each patient's."""
    weights: Floats
    """A row for each group, and a column for each way."""

    @classmethod
    def of(cls, weights: Floats) -> "Weighting":
        """Build from weights with a row for each way, and a column for each patient."""
        return cls(np.arange(weights.shape[1]), np.ascontiguousarray(weights.T))

    def totals(self, patients: Indices, amounts: Floats) -> Floats:
        """Return, for each way, the weighted total of some patients' amounts."""
        by_group = np.bincount(self.groups[patients], amounts, len(self.weights))
        return np.asarray(np.einsum("g,gw", by_group, self.weights), np.float64)


@dataclass(frozen=True, eq=False)
class Curves:
    """The rows of one slice, by falling score."""

    table: ScoredRows
    rows: Indices
    patients: Indices
    classes: Indices
    scores: Floats
    positives: Floats
    images: Floats
    """For each patient, how many they have."""
    memo: dict[Hashable, Floats] = field(default_factory=dict)
    """What several metrics share."""

    def outcomes(self, column: int) -> NDArray[np.int8]:
        return self.table.outcomes(column)[self.rows]

    @cached_property
    def half_samples(self) -> Weighting:
        """Balanced ways to weigh half of the groups up and half down (Fay's method), and last evenly."""
        groups = jackknife_groups(len(self.images))
        count = int(groups.max(initial=-1)) + 1
        from scipy.linalg import hadamard  # It is slow to import.

        signs = hadamard(2 ** count.bit_length())[1 : count + 1]
        return Weighting(groups, 1 + _TILT * np.pad(signs, [(0, 0), (0, 1)]))

    @cached_property
    def left_out(self) -> Weighting:
        """Each of at most 50 groups left out in turn, and last none."""
        groups = jackknife_groups(len(self.images), 50)
        count = int(groups.max(initial=-1)) + 1
        return Weighting(groups, 1 - np.eye(count, count + 1))

    def among(self, kept: Mask) -> Self:
        own = kept[self.patients]
        by_row = {
            name: getattr(self, name)[own] for name in ("rows", "patients", "classes", "scores", "positives")
        }
        return replace(self, **by_row, images=self.images * kept, memo={})


@dataclass(frozen=True, eq=False)
class MarkSample(Sample):
    """A metric of a slice's marks. `sizes` has each patient's objects."""

    curves: Curves
    measure: Callable[[Curves, Weighting], Floats]

    @classmethod
    def of(
        cls,
        estimator: Estimator,
        metric: Metric,
        curves: Curves,
        measure: Callable[[Curves, Weighting], Floats],
    ) -> "MarkSample":
        objects = np.bincount(curves.patients, curves.positives, len(curves.images)).astype(np.float64)
        return cls(estimator, metric, objects[:, None], curves, measure)

    def values(self, weights: Floats) -> Floats:
        return self.measure(replace(self.curves, memo={}), Weighting.of(weights))

    def among(self, kept: Mask) -> Self:
        return replace(self, sizes=self.sizes * kept[:, None], curves=self.curves.among(kept))

    @cached_property
    def value(self) -> float:
        return float(self._weighed[-1])

    @cached_property
    def replicates(self) -> Floats:
        """The value without each group, as a regression on the half-samples gives it.

        AP and FROC move in steps. Truly leaving a group out misses a step or lands on it, and the
        jackknife would then be far too wide by turns. Half-samples move far enough to average the steps.
        """
        tilts = self.curves.half_samples.weights[:, :-1] - 1
        influence = (tilts * self._weighed[:-1]).mean(axis=1) / _TILT**2
        objects = np.bincount(self.curves.half_samples.groups, self.sizes[:, 0]).astype(np.float64)
        return self.value - ratio(influence * objects.sum(), without_each(objects))

    @cached_property
    def _weighed(self) -> Floats:
        return self.measure(self.curves, self.curves.half_samples)

    @property
    def alone(self) -> "MarkSample":
        return Jackknifed(self.estimator, self.metric, self.sizes, self.curves, self.measure)


class Jackknifed(MarkSample):
    """Marks whose groups are truly left out. It is under half the work, and stored results have it."""

    @cached_property
    def groups(self) -> Indices:
        return self.curves.left_out.groups

    @cached_property
    def replicates(self) -> Floats:
        return self._weighed[:-1]

    @cached_property
    def _weighed(self) -> Floats:
        return self.measure(self.curves, self.curves.left_out)
