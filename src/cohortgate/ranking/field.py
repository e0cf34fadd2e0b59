"""The models of a ranking, aligned patient by patient, and the resamples that they share."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.crossing import CROSS, crossed_slices
from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.observations import WHOLE, Slice, axes_of, slices_of
from cohortgate.core.ordering import natural
from cohortgate.core.scorecard import Estimate
from cohortgate.gate.arms import shared_declarations
from cohortgate.gate.comparable import Named, refuse_incomparable_models
from cohortgate.ranking.gaps import Gaps
from cohortgate.stats.estimates import estimate_metrics
from cohortgate.stats.estimator import Sample
from cohortgate.stats.sums import Floats, Mask, defined_mean
from cohortgate.stats.system import System, View, applicable

RESAMPLES = 1000
_BLOCK_CELLS = 2**21


class Field:
    """Every model's seeds. They are sorted by name, so that no figure depends on the order given."""

    def __init__(self, models: Mapping[str, Sequence[Named]], patterns: Sequence[str]) -> None:
        refuse_incomparable_models(list(models.values()))
        self.names = sorted(models, key=natural)
        self.cards = [own.card for name in self.names for own in models[name]]
        self.model_of = np.repeat(np.arange(len(self.names)), [len(models[name]) for name in self.names])
        """For each of `cards`, the place of its model in `names`."""
        self.seeds: list[list[int]] = [
            np.flatnonzero(self.model_of == at).tolist() for at in range(len(self.names))
        ]
        self.declarations = shared_declarations(self.cards)
        self.contests = self._matching(patterns)
        """The metrics to rank by."""
        read = {part for name in self.contests for part in self._sources(name)}
        self._gaps = Gaps(self.cards, self.declarations, sorted(read))
        self._systems = [
            System(self._gaps.filled(at), card.rankings, card.case_table, self.declarations)
            for at, card in enumerate(self.cards)
        ]
        self.patients = pd.Index(sorted(set(self.cards[0].case_table["patient"])))
        self._views: dict[Slice, list[View]] = {}
        self._drawn: dict[Sample, Floats] = {}
        self._last: dict[str, dict[int, str]] = {}

    def views(self, part: Slice = WHOLE) -> list[View]:
        if part not in self._views:
            self._views[part] = [View(system, part, self._systems) for system in self._systems]
        return self._views[part]

    def slices(self, axis: str) -> list[Slice]:
        if axis not in self.axes and CROSS in axis:
            return crossed_slices(axis, self.cards[0].case_table)
        if axis not in self.axes:
            remedy = (
                suggestion(axis, self.axes)
                if self.axes
                else "Give a table with that column as --cohort: to `rank` for score tables, or to `score`."
            )
            raise InputError(f"The results have no subgroup axis {axis!r}. {remedy}")
        found = {part for own in self._systems for part in slices_of(own.observations) if part.axis == axis}
        return sorted(found, key=lambda part: natural(str(part.level)))

    @cached_property
    def axes(self) -> list[str]:
        return [
            axis
            for axis in axes_of(self.cards[0].observations)
            if all(axis in axes_of(card.observations) for card in self.cards)
        ]

    def applying(self, part: Slice) -> list[str]:
        """Return the contests that a slice's axis applies to."""
        found = applicable(self._systems, part)
        return [name for name in self.contests if name in found]

    def estimate(self, seed: int, name: str) -> Estimate:
        """Return what a result would say of a metric that it was scored without."""
        return estimate_metrics(self._systems[seed], {WHOLE: [name]})[WHOLE][name]

    def filled_cases(self, name: str) -> Mask:
        """Return, for each model, which cases count as the worst value in a metric."""
        owed = np.any([self._gaps.owed[part] > 0 for part in self._sources(name)] or [self._gaps.lost > 0], 0)
        return np.array([owed[seeds].any(axis=0) for seeds in self.seeds])

    def last(self, name: str) -> dict[int, str]:
        """Return the models whose gaps no worst value can fill, each with what it lacks."""
        if name not in self._last:
            lacking = {} if self._is_mean(name) else dict(enumerate(self.filled_cases(name).sum(1).tolist()))
            found = {at: counted(cases, "case") for at, cases in lacking.items() if cases}
            # A class that a model never calls would otherwise leave its mean of PPVs.
            for part in self.declarations[name].components:
                if self.declarations[part].proportion:
                    blank = np.array([math.isnan(view.sample(part).value) for view in self.views()])
                    found |= dict.fromkeys(self.model_of[blank & ~blank.all()].tolist(), part)
            self._last[name] = found
        return self._last[name]

    def resampled(self, sample: Sample, patients: NDArray[np.intp]) -> Floats:
        """Return a sample's value in each resample. `patients` are the places of its own among all."""
        if len(sample.parts) > 1:
            return defined_mean(np.array([self.resampled(own, patients) for own in sample.parts]), axis=0)
        if sample not in self._drawn:
            self._drawn[sample] = np.concatenate([sample.values(own) for own in self._weights(patients)])
        return self._drawn[sample]

    @cached_property
    def seed_weights(self) -> list[Floats]:
        """For each model, the share that each of its seeds has in each resample."""
        generator = np.random.default_rng(1)
        return [
            generator.multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
            for count in map(len, self.seeds)
        ]

    @cached_property
    def _counts(self) -> NDArray[np.uint8]:
        """How often each resample draws each patient. A result's interval starts with the same draws."""
        generator, count = np.random.default_rng(0), len(self.patients)
        draws = (generator.integers(0, count, count, dtype=np.int32) for _ in range(RESAMPLES))
        return np.array([np.bincount(own, minlength=count).astype(np.uint8) for own in draws])

    def _weights(self, patients: NDArray[np.intp]) -> Iterator[Floats]:
        step = max(1, _BLOCK_CELLS // len(self.patients))
        for block in np.split(self._counts, range(step, RESAMPLES, step)):
            own = block if len(patients) == len(self.patients) else block.take(patients, axis=1)
            yield own.astype(np.float64)

    def _stored(self, name: str) -> list[str]:
        """Return the metrics that a result must have, with rows or a ranking, to give this one."""
        return [own for part in self.declarations[name].parts for own in self._stored(part)] or [name]

    def _sources(self, name: str) -> list[str]:
        """Return the metrics with rows from which a metric is computed."""
        return [own for own in self._stored(name) if self.declarations[own].has_rows]

    def _is_mean(self, name: str) -> bool:
        """Return whether a worse value in one case is sure to make a metric no better."""
        metric = self.declarations[name]
        if metric.estimator in ("macro", "quantile"):
            return all(map(self._is_mean, metric.parts))
        return metric.estimator == "ratio"

    def _matching(self, patterns: Sequence[str]) -> list[str]:
        found = [] if patterns else leading_metrics(self.declarations)
        for pattern in patterns:
            if not (matches := _matches(pattern, self.declarations)):
                raise InputError(f"No metric matches {pattern!r}. {suggestion(pattern, self.declarations)}")
            found += matches
        if not found:
            raise InputError(
                "These results have no headline metric to rank by. Name one with --metric: "
                f"{listing(self.declarations)}."
            )
        for name in found:
            for card, model in zip(self.cards, self.model_of, strict=True):
                if absent := [own for own in self._stored(name) if own not in card.declarations]:
                    raise InputError(
                        f"{self.names[model]} has no {absent[0]}, which another model has. Score all with "
                        "the same classes, or choose other metrics with --metric."
                    )
        return list(dict.fromkeys(found))


def _matches(pattern: str, declarations: Mapping[str, Metric]) -> list[str]:
    """Match with `*` alone, since a class's name may hold brackets or a question mark."""
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return [name for name in declarations if fnmatchcase(name, literal)]
