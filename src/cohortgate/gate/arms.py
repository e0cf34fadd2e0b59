"""The two sides of a comparison, aligned patient by patient and case by case."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortgate.core.crossing import crossed_slices
from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric
from cohortgate.core.observations import LOST_SHARE, WHOLE, Slice, axes_of, slices_of, subgroup_column
from cohortgate.core.ordering import natural
from cohortgate.core.scorecard import Estimate, Scorecard
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Difference
from cohortgate.stats.contrast import NOISE, Contrast
from cohortgate.stats.estimates import estimate_metrics
from cohortgate.stats.gap import Gap, sides_of
from cohortgate.stats.sums import Floats, Indices, Mask, defined_mean
from cohortgate.stats.system import System, View, applicable

_HELD_PATIENTS = 1_000_000
"""How many patients' data, counting each system, class and slice, are kept for use again: about 50 MB."""


class Target(NamedTuple):
    """What one check is about."""

    metric: str
    part: Slice = WHOLE
    statistic: str = "mean"


class Outline(NamedTuple):
    """The figures of a contrast that are kept when its patients' data are let go."""

    baseline: float
    candidate: float
    fewest_patients: int
    denominators: list[float]
    """The baseline's and the candidate's, as means over seeds."""


@dataclass(frozen=True, eq=False)
class CaseValues:
    """One metric's value in each case of a slice, as the mean over seeds. NaN is undefined."""

    cases: Indices
    """Positions in the case table."""
    baseline: Floats
    candidate: Floats
    difference: Floats
    """Where only one side is defined, the other had nothing to get wrong and counts as perfect."""

    @cached_property
    def one_sided(self) -> Indices:
        """The cases that have a value on only one side."""
        return self.cases[np.flatnonzero(np.isnan(self.baseline) != np.isnan(self.candidate))]

    def gain(self, metric: Metric) -> Floats:
        """Return by how much each case got better."""
        if metric.direction != "zero":
            return metric.sign * self.difference
        before = np.nan_to_num(self.baseline - metric.ideal)
        return np.asarray(np.abs(before) - np.abs(before + self.difference))

    def worse(self, metric: Metric, by: float = 0.0) -> Mask:
        """Return the cases that got worse, by `by` or more."""
        return self._exceeds(-self.gain(metric), by)

    def better(self, metric: Metric, by: float = 0.0) -> Mask:
        return self._exceeds(self.gain(metric), by)

    def _exceeds(self, change: Floats, by: float) -> Mask:
        noise = NOISE * np.fmax(np.abs(self.baseline), np.abs(self.candidate))
        return np.asarray((change > noise) & (change >= by - noise))


class Arms:
    """The baseline's and the candidate's results, on the cases that all of them scored.

    The baseline is empty where one model is held to goals.
    """

    def __init__(self, baseline: Sequence[Scorecard], candidate: Sequence[Scorecard]) -> None:
        self.baseline, self.candidate = baseline, candidate
        cards = [*baseline, *candidate]
        self.case_table = cards[0].case_table
        self.dropped = self.case_table[:0]
        """The baseline's cases that are left out because the cohort changed."""
        self.ungated: frozenset[str] = frozenset()
        """Those, and the cases that only the candidate has."""
        self.incomparable: list[str] = []
        """The metrics whose values a change of cohort has moved."""
        self.unscored, self.missing = (
            np.any([card.case_table["status"] == status for card in cards], axis=0)
            for status in ("unscored", "missing")
        )
        partly = [
            card.case_table[LOST_SHARE].astype(float) for card in cards if LOST_SHARE in card.case_table
        ]
        self.lost_shares = np.max([self.unscored, *partly], axis=0).astype(np.float64)
        self.declarations = shared_declarations(cards)
        self._systems = [
            System(card.observations, card.rankings, self.case_table, self.declarations, self.unscored)
            for card in cards
        ]
        self._views: dict[Slice, list[View]] = {}
        self._sides: dict[Slice, tuple[list[View], list[View]]] = {}
        self._contrasts: dict[Target, Contrast] = {}
        self._held = 0
        self._outlines: dict[Target, Outline] = {}
        self._differences: dict[Target, Difference] = {}
        self._case_values: dict[tuple[str, Slice], CaseValues] = {}
        self._cases_in: dict[Slice, Mask] = {}
        self._applicable: dict[str, set[str]] = {}

    @cached_property
    def slices(self) -> list[Slice]:
        found = {part for system in self._systems for part in slices_of(system.observations)}
        return sorted(found, key=lambda part: (part.axis, natural(str(part.level))))

    def slices_of(self, axis: str) -> list[Slice]:
        """Return the subgroups of one axis, which may be a crossed one. `slices` has none of those."""
        return [part for part in self.slices if part.axis == axis] or crossed_slices(axis, self.case_table)

    @cached_property
    def patient_codes(self) -> Indices:
        """A number for the patient of each row of the case table."""
        return pd.factorize(self.case_table["patient"])[0]

    @property
    def headlines(self) -> list[str]:
        return [name for name, metric in self.declarations.items() if metric.headline]

    def applies(self, metric: str, part: Slice) -> bool:
        """Return whether a metric can be sliced by a slice's axis."""
        if part.axis is None:
            return True
        if part.axis not in self._applicable:
            self._applicable[part.axis] = applicable(self._systems, part)
        return metric in self._applicable[part.axis]

    def applies_to_some(self, metric: str, part: Slice) -> bool:
        """Return whether any one result can slice a metric by a slice's axis."""
        return any(metric in system.metrics(part) for system in self._systems)

    def contrast(self, metric: str, part: Slice = WHOLE, statistic: str = "mean") -> Contrast:
        """Return a contrast. Only the latest are kept in a large cohort, so finish with each in turn."""
        if (target := Target(metric, part, statistic)) not in self._contrasts:
            # A class's data came with those of its mean, and have been counted.
            if is_new := not self._in(part)[0].has_sample(metric, statistic):
                self._make_room()
            samples, cut = [view.sample(metric, statistic) for view in self._in(part)], len(self.baseline)
            self._contrasts[target] = Contrast(samples[:cut], samples[cut:])
            if is_new:
                self._held += sum(len(own.sizes) * len(own.parts) for own in samples)
        return self._contrasts[target]

    def outline(self, metric: str, part: Slice = WHOLE, statistic: str = "mean") -> Outline:
        """Return a contrast's main figures, without gathering its data again."""
        if (target := Target(metric, part, statistic)) not in self._outlines:
            contrast = self.contrast(*target)
            sides = filter(None, (contrast.baseline, contrast.candidate))
            self._outlines[target] = Outline(
                contrast.baseline_value,
                contrast.candidate_value,
                contrast.fewest_patients,
                [float(np.mean([own.sizes.sum() for own in side])) for side in sides],
            )
        return self._outlines[target]

    def candidate_alone(self, metric: str, part: Slice = WHOLE, statistic: str = "mean") -> Contrast:
        """Return the candidate's own value, with the interval that its result shows for it."""
        alone = replace(self.contrast(metric, part, statistic), baseline=[])
        if len(self.candidate) > 1 or statistic != "mean" or alone.sampling is None:
            return alone
        own = self._stored(metric, part)
        # An earlier release's AP of tied scores is another value, with another interval.
        if own is None or (own.value is not None and not np.isclose(own.value, alone.value, 1e-9, 1e-9)):
            own = estimate_metrics(self._systems[-1], {part: [metric]})[part][metric]
        return alone if own.low is None or own.high is None else replace(alone, published=(own.low, own.high))

    def gap(self, metric: str, part: Slice, statistic: str = "mean") -> Gap:
        """Return the candidate's value in a subgroup, minus its value in the rest of the cohort."""
        if part not in self._sides:
            parts = self.slices_of(str(part.axis))
            self._sides.update(zip(parts, sides_of(self._systems[len(self.baseline) :], parts), strict=True))
        return Gap.of(*self._sides[part], metric, statistic)

    def in_common(self, target: Target) -> Contrast | None:
        """Return a contrast without the patients who have a case that only one side has a value for.

        None where there is no such patient.
        """
        names = self.declarations[target.metric].components or [target.metric]
        if self._is_of_cases(target.part):
            names = [name for name in names if len(self.case_values(name).one_sided)]
        found = [self.case_values(name, target.part).one_sided for name in names]
        one_sided = np.concatenate([np.empty(0, np.intp), *found])
        if not len(one_sided):
            return None
        patients = self._in(target.part)[0].patients
        return self.contrast(*target).among(~np.isin(patients, self._systems[0].patient_of_case[one_sided]))

    def difference(self, metric: str, part: Slice = WHOLE, statistic: str = "mean") -> Difference:
        """Return both sides' values and their difference. With no baseline, only the candidate's is set."""
        if (target := Target(metric, part, statistic)) not in self._differences:
            self._differences[target] = self._difference(*target)
        return self._differences[target]

    def _difference(self, metric: str, part: Slice, statistic: str) -> Difference:
        contrast, outline = self.contrast(metric, part, statistic), self.outline(metric, part, statistic)
        figures = {"candidate": outline.candidate}
        if self.baseline and metric not in self.incomparable:
            low, high = contrast.interval()
            figures |= {"baseline": outline.baseline, "difference": Quantity(contrast).value}
            figures |= {"low": low, "high": high}
        return Difference(
            metric=metric,
            statistic=None if statistic == "mean" else statistic,
            patients=contrast.patients,
            **part._asdict(),
            **rounded(figures),
        )

    def patient_ids(self, metric: str, part: Slice = WHOLE) -> list[str]:
        """Return the id of each patient of a metric's contrast."""
        return self._in(part)[0].patient_ids(metric)

    def case_values(self, metric: str, part: Slice = WHOLE) -> CaseValues:
        if self._is_of_cases(part):
            whole = self.case_values(metric)
            if part not in self._cases_in:
                self._cases_in[part] = (
                    self.case_table[subgroup_column(str(part.axis))] == part.level
                ).to_numpy()
            rows = np.flatnonzero(self._cases_in[part][whole.cases])
            return CaseValues(
                whole.cases[rows], whole.baseline[rows], whole.candidate[rows], whole.difference[rows]
            )
        if (metric, part) not in self._case_values:
            self._case_values[metric, part] = self._by_case(metric, part)
        return self._case_values[metric, part]

    def _is_of_cases(self, part: Slice) -> bool:
        """Return whether a subgroup is a set of whole cases, whose values are those of the whole cohort."""
        return part.axis in axes_of(self.case_table)

    def _by_case(self, metric: str, part: Slice) -> CaseValues:
        if not self.declarations[metric].has_case_values:
            return CaseValues(np.empty(0, np.intp), *np.empty((3, 0)))
        self._make_room()
        views, declared = self._in(part), self.declarations[metric].stand_in
        best = math.nan if declared is None else declared
        sides = np.split(np.array([view.case_values(metric) for view in views]), [len(self.baseline)])
        baseline, candidate = (_over_seeds(side, best) for side in sides)
        filled = [np.where(np.isnan(side), best, side) for side in (baseline, candidate)]
        difference = np.where(np.isnan(baseline) & np.isnan(candidate), math.nan, filled[1] - filled[0])
        return CaseValues(views[0].cases, baseline, candidate, difference)

    def _make_room(self) -> None:
        """Let go of all the patients' data if too many are held. They are gathered again when asked for."""
        if self._held > _HELD_PATIENTS:
            self._views, self._contrasts, self._held = {}, {}, 0

    def _in(self, part: Slice) -> list[View]:
        if part not in self._views:
            self._views[part] = [View(system, part, self._systems) for system in self._systems]
        return self._views[part]

    def _stored(self, metric: str, part: Slice) -> Estimate | None:
        """Return the candidate's estimate from its result, if that is of the very cases that are judged."""
        card = self.candidate[0]
        if card.cases.expected != len(self.case_table) or card.cases.unscored != self.unscored.sum():
            return None
        if part.axis is None:
            return card.metrics.get(metric)
        return card.subgroups.get(part.axis, {}).get(str(part.level), {}).get(metric)


def _over_seeds(values: Floats, best: float) -> Floats:
    """Return each case's mean. A seed in which it is undefined had nothing to get wrong, as one side may."""
    undefined = np.isnan(values)
    return defined_mean(np.where(undefined & ~undefined.all(axis=0), best, values), axis=0)


def shared_declarations(cards: Sequence[Scorecard]) -> dict[str, Metric]:
    """Merge every side's metrics. What a task infers from the scores holds only if it does on all."""
    shared: dict[str, Metric] = {}
    for card in cards:
        for name, metric in card.declarations.items():
            if name not in shared or (shared[name].proportion and not metric.proportion):
                shared[name] = metric
    return shared
