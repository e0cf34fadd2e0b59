"""One result's tables, and the view of one slice of them from which estimators take their data."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Part
from cohortgate.core.rankings import no_rankings
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import estimator_named
from cohortgate.stats.large_bootstrap import LARGE_FROM
from cohortgate.stats.scored_rows import Curves, ScoredRows
from cohortgate.stats.sums import Floats, Indices, Sums, Tally, ratio


class System:
    """One result's tables, coded for slicing. `left_out` marks the cases that do not count."""

    def __init__(
        self,
        observations: pd.DataFrame,
        rankings: pd.DataFrame | None,
        cases: pd.DataFrame,
        declarations: Mapping[str, Metric],
        left_out: "pd.Series[bool] | np.ndarray | None" = None,
    ) -> None:
        self.declarations, self.observations, self._rankings, self._cases = (
            declarations,
            observations,
            rankings,
            cases,
        )
        self._counted = cases["status"] != "unscored" if left_out is None else ~left_out
        if left_out is not None and left_out.any():
            # The rows stay, with no denominator, so that the axes that apply to a metric stay known.
            kept = ~observations["case"].isin(cases["case"][left_out])
            self.observations = observations.assign(
                **{name: observations[name] * kept for name in ("numerator", "denominator")}
            )

    @cached_property
    def by_patient(self) -> Tally:
        return Tally(self.observations, self.declarations)

    @cached_property
    def by_case(self) -> Tally:
        return self.by_patient.by("case")

    @cached_property
    def scored_rows(self) -> ScoredRows:
        rankings = no_rankings() if self._rankings is None else self._rankings
        return ScoredRows(rankings, self._cases if self._counted.all() else self._cases[self._counted])

    @cached_property
    def patient_of_case(self) -> Indices:
        """For each case, the place of its patient among all patients."""
        return pd.factorize(self._cases["patient"], sort=True)[0]

    @cached_property
    def is_large(self) -> bool:
        """Whether the cohort has so many patients that the bootstrap does not draw them all."""
        return bool(self.patient_of_case.max(initial=0) + 1 >= LARGE_FROM)

    def metrics(self, part: Part) -> list[str]:
        """Return the metrics that a slice's axis applies to."""
        ranked = [name for name, metric in self.declarations.items() if metric.ranking]
        if ranked and part.axis is not None and not self.scored_rows.has_axis(part.axis):
            applies = self.scored_rows.describes_positives(part.axis)
            ranked = [
                name
                for name in ranked
                if applies and estimator_named(self.declarations[name].estimator).shares_false_marks
            ]
        return [*self.by_patient.metrics(part), *ranked]


def applicable(systems: Sequence[System], part: Part) -> set[str]:
    """Return the metrics in which these systems can be compared within a slice.

    A ranking metric must have the axis in all, since an older result may lack a column of a newer one's.
    """
    each = [set(system.metrics(part)) for system in systems]
    ranked = {name for name, metric in systems[0].declarations.items() if metric.ranking}
    return (set.union(*each) - ranked) | set.intersection(*each)


class View:
    """One system's data in one slice. The views of `peers` list the same patients and cases.

    With `everyone`, a sample has a row for each patient of the cohort, so that two slices' samples line up.
    """

    def __init__(
        self, system: System, part: Part = WHOLE, peers: Sequence[System] = (), *, everyone: bool = False
    ) -> None:
        self.declarations, self._system, self._part = system.declarations, system, part
        self._peers, self._everyone = peers or [system], everyone
        self._samples: dict[tuple[str, str], Sample] = {}
        self._sums: dict[str, Sums] = {}

    def sample(self, name: str, statistic: str = "mean") -> Sample:
        """Return a metric's data: for the metric itself, or for the `median` or a percentile of its cases."""
        if (name, statistic) not in self._samples:
            metric = self.declarations[name]
            metric = metric if statistic == "mean" else metric.quantile(name, statistic)
            self._samples[name, statistic] = estimator_named(metric.estimator).sample(self, name, metric)
        return self._samples[name, statistic]

    @property
    def in_large_cohort(self) -> bool:
        return self._system.is_large

    def has_sample(self, name: str, statistic: str = "mean") -> bool:
        """Return whether a metric's data have been gathered already."""
        return (name, statistic) in self._samples

    def case_values(self, name: str) -> Floats:
        """Return a metric's value in each of `cases`. NaN is undefined."""
        metric = self.declarations[name]
        return estimator_named(metric.estimator).case_values(self, name, metric)

    @cached_property
    def patients(self) -> Indices:
        """The places, among all patients, of those who have observations here."""
        if self._everyone:
            return np.arange(len(self._system.by_patient.owners))
        return _union([peer.by_patient.members(self._part) for peer in self._peers])

    @cached_property
    def cases(self) -> Indices:
        """The places, in the case table, of the cases that have observations here."""
        return _union([peer.by_case.members(self._part) for peer in self._peers])

    @cached_property
    def case_patients(self) -> Indices:
        """For each of `cases`, the place of its patient in `patients`."""
        return np.searchsorted(self.patients, self._system.patient_of_case[self.cases])

    def patient_ids(self, name: str) -> list[str]:
        """Return the id of each patient of a metric's sample."""
        if self.declarations[name].ranking:
            return self._system.scored_rows.patients(self._part)
        return self._system.by_patient.owners[self.patients].tolist()

    def sums(self, names: Sequence[str]) -> Sums:
        """Return some metrics' numerators and denominators, summed for each of `patients`."""
        if len(names) != 1:  # Seldom asked for twice, and large.
            return self._system.by_patient.sums(self._part, self.patients, self.columns(names))
        if (name := names[0]) not in self._sums:
            self._sums[name] = self._system.by_patient.sums(self._part, self.patients, self.columns(names))
        return self._sums[name]

    def case_ratios(self, names: Sequence[str]) -> Floats:
        """Return some metrics' numerators over their denominators, for each of `cases`."""
        sums = self._system.by_case.sums(self._part, self.cases, self.columns(names))
        return ratio(sums.numerator, sums.denominator)

    def item_ratios(self, names: Sequence[str]) -> tuple[Floats, Indices]:
        """Return some metrics' values in each case, or item of one, and its patient's place in `patients`."""
        values, owners = self._system.by_patient.items(self._part, names)
        return values, np.searchsorted(self.patients, owners)

    def columns(self, names: Sequence[str]) -> list[int]:
        return [column for name in names for column in self._system.by_patient.columns(name)]

    @cached_property
    def all_sums(self) -> Sums:
        return self._system.by_patient.sums(self._part, self.patients)

    @cached_property
    def curves(self) -> Curves:
        """The scored rows of every class."""
        return self._system.scored_rows.curves(self._part, everyone=self._everyone)

    def curve(self, name: str) -> Curves:
        """Return the scored rows of one class."""
        return self._system.scored_rows.curves(self._part, name, everyone=self._everyone)


def _union(places: Sequence[Indices]) -> Indices:
    first, *others = places
    if all(np.array_equal(first, other) for other in others):
        return first
    return np.flatnonzero(np.bincount(np.concatenate(places)))
