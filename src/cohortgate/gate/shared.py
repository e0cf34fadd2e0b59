"""Gate on the cases that two cohorts share, and report the others apart."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cohortgate.core.errors import NothingScoredError
from cohortgate.core.observations import WHOLE, Slice, axes_of, subgroup_column
from cohortgate.core.scorecard import Estimate, Scorecard
from cohortgate.gate.arms import Arms
from cohortgate.gate.overlap import Overlap, narrowed
from cohortgate.gate.verdict import CohortChange
from cohortgate.stats.estimates import estimate_result


class SharedArms(Arms):
    """The two sides, on the cases whose reference, patient and subgroups are the same in both.

    An axis that only one cohort table has describes both sides, so removing a column hides no subgroup.
    """

    def __init__(self, baseline: Sequence[Scorecard], candidate: Sequence[Scorecard]) -> None:
        old, new = baseline[0].case_table, candidate[0].case_table
        self._overlap, self._whole = Overlap.of(old, new), candidate
        cases = set(old["case"]) - set(self._overlap.dropped)
        if not cases:
            raise NothingScoredError(
                "No case has the same reference, patient and subgroups on both sides, so --on shared has "
                "nothing to compare. Score the baseline's predictions again on the new cohort."
            )
        cards = [*(narrowed(c, cases, new) for c in baseline), *(narrowed(c, cases, old) for c in candidate)]
        axes = set.intersection(*(set(axes_of(card.observations)) for card in cards))
        cards = [_with_axes(card, axes) for card in cards]
        super().__init__(cards[: len(baseline)], cards[len(baseline) :])
        self.dropped = old[~old["case"].isin(cases)]
        self.incomparable = sorted(
            {name for card in cards for name, own in card.declarations.items() if own.cohort_dependent}
        )
        self.ungated = frozenset([*self._overlap.added, *self._overlap.dropped])

    def cohort_change(self) -> CohortChange:
        occupied = [
            Slice(axis, level)
            for axis, levels in self._whole[0].subgroups.items()
            if axis in axes_of(self._whole[0].observations)
            for level, found in levels.items()
            if any(estimate.patients for estimate in found.values())
        ]
        groups = {"added": self._overlap.added, "changed": self._overlap.changed}
        return CohortChange(
            **dict(self._overlap),
            ungated_subgroups=[str(part) for part in occupied if part not in self.slices],
            apart={
                group: [_headlines(card, cases) for card in self._whole]
                for group, cases in groups.items()
                if cases
            },
        )


def _with_axes(card: Scorecard, axes: Collection[str]) -> Scorecard:
    others = [subgroup_column(axis) for axis in axes_of(card.observations) if axis not in axes]
    return replace(card, observations=card.observations.drop(columns=others))


def _headlines(card: Scorecard, cases: Collection[str]) -> dict[str, Estimate]:
    own = _with_axes(narrowed(card, cases), ())
    found = estimate_result(own.observations, own.rankings, own.case_table, own.declarations)[WHOLE]
    return {name: found[name] for name, metric in card.declarations.items() if metric.headline}
