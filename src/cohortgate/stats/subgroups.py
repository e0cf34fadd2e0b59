"""Each subgroup of one result against the rest of its cohort."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from cohortgate.core.hashing import rounded
from cohortgate.core.observations import Slice
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Scorecard
from cohortgate.execution.progress import track
from cohortgate.stats.gap import Gap, sides_of
from cohortgate.stats.system import System


class SubgroupGap(Record):
    """A subgroup's value minus that of the rest of the cohort, with its 95% interval."""

    metric: str
    axis: str
    level: str
    subgroup: float | None
    rest: float | None
    gap: float | None
    low: float | None
    high: float | None
    patients: int
    rest_patients: int
    shared_patients: int
    """Those who have cases on both sides, and are counted in both."""
    fewest_patients: int
    """Those on whom the smaller side's value rests. For AUROC, they are the rarer class's."""
    lacking: list[str]
    """The classes that both means leave out, since one side has too little of them."""

    @property
    def slice(self) -> Slice:
        return Slice(self.axis, self.level)


def system_for(card: Scorecard, names: Sequence[str]) -> System:
    """Return a result's system with only these metrics and what they read, which is quicker to slice."""
    needed = list(names)
    for name in needed:
        metric = card.declarations[name]
        needed += [part for part in (*metric.parts, *metric.beside) if part not in needed]
    rows = card.observations[card.observations["metric"].isin(needed)]
    rows = rows.assign(metric=rows["metric"].cat.remove_unused_categories())
    return System(rows, card.rankings, card.case_table, {name: card.declarations[name] for name in needed})


def gaps_in(
    system: System, names: Sequence[str], slices: Sequence[Slice], statistic: str = "mean"
) -> Iterator[tuple[str, Slice, Gap]]:
    """Yield each metric's gap in each subgroup that it applies to. `slices` has all levels of its axes."""
    for _, levels in groupby(slices, lambda part: part.axis):
        parts = list(levels)
        applying = [name for name in names if name in system.metrics(parts[0])] if parts[1:] else []
        for part, sides in zip(track(parts, "Comparing subgroups"), sides_of([system], parts), strict=True):
            yield from ((name, part, Gap.of(*sides, name, statistic)) for name in applying)


def recorded(name: str, part: Slice, gap: Gap) -> SubgroupGap:
    low, high = gap.interval()
    figures = {"subgroup": gap.subgroup.value, "rest": gap.rest.value, "gap": gap.value}
    return SubgroupGap(
        metric=name,
        axis=str(part.axis),
        level=str(part.level),
        **rounded(figures | {"low": low, "high": high}),
        patients=gap.subgroup.patients,
        rest_patients=gap.rest.patients,
        shared_patients=gap.shared,
        fewest_patients=gap.contrast.fewest_patients,
        lacking=list(gap.lacking),
    )
