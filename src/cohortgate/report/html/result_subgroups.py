"""What a result's page says of its subgroups beside their values: the gaps to the rest, and the maps."""

from collections.abc import Sequence

from cohortgate.core.errors import counted, listing
from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.report import wording
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.forest import Forest, ForestRow
from cohortgate.report.html.subgroup_map import MOST_SUBGROUPS, Spot, gain_over, subgroup_map
from cohortgate.stats.subgroups import SubgroupGap, gaps_in, recorded, system_for
from cohortgate.stats.system import View


def gaps_and_maps(card: Scorecard, names: Sequence[str]) -> tuple[list[Forest], list[Plate]]:
    """Return a forest of gaps for each of these metrics, and a map for each that is a mean of classes."""
    slices = _with_room(card)
    if not slices:
        return [], []
    system = system_for(card, names)
    gaps: dict[str, list[SubgroupGap]] = {}
    patients: dict[tuple[str, Slice], int] = {}
    for name, part, gap in gaps_in(system, names, slices):
        gaps.setdefault(name, []).append(recorded(name, part, gap))
        patients |= {(row, part): gap.inside[0].sample(row).informative for row in _rows(name, card)}
    maps, whole = [], View(system)
    for name in filter(lambda name: _rows(name, card), gaps):
        metric, spots = card.declarations[name], {}
        for row in _rows(name, card):
            overall = card.metrics[row]
            spots[row, WHOLE] = Spot(
                overall.value, overall.low, overall.high, whole.sample(row).informative, 0
            )
            for found in gaps[name]:
                if own := card.subgroups[found.axis][found.level].get(row):
                    gain = gain_over(metric, overall.value, own.value)
                    spots[row, found.slice] = Spot(
                        own.value, own.low, own.high, patients[row, found.slice], gain
                    )
                else:
                    spots[row, found.slice] = Spot(None, None, None, 0, 0)
        count = sum(
            name in own for levels in card.subgroups.values() for own in levels.values() if len(levels) > 1
        )
        maps.append(subgroup_map(name, metric, spots, count, of_differences=False))
    drawn = {part.axis for part in slices}
    undrawn = [axis for axis, levels in card.subgroups.items() if axis not in drawn and len(levels) > 1]
    return [_forest(name, card.declarations[name], own, undrawn) for name, own in gaps.items()], maps


def _with_room(card: Scorecard) -> list[Slice]:
    """Return the subgroups of each axis that still fits, since each one's rest must be estimated too."""
    slices: list[Slice] = []
    for axis, levels in card.subgroups.items():
        if 1 < len(levels) <= MOST_SUBGROUPS - len(slices):
            slices += [Slice(axis, level) for level in levels]
    return slices


def _rows(name: str, card: Scorecard) -> list[str]:
    classes = card.declarations[name].components
    return [name, *classes] if len(classes) > 1 else []


def _forest(name: str, metric: Metric, gaps: Sequence[SubgroupGap], undrawn: Sequence[str]) -> Forest:
    lacking = dict.fromkeys(part for own in gaps for part in own.lacking)
    low, high = metric.range
    remarks = [
        "Both means leave out a class for which the subgroup or the rest has too few cases: "
        f"{listing(lacking, limit=5)}." * bool(lacking),
        f"There is no room for {listing(undrawn)}, which Result.gaps() gives." * bool(undrawn),
    ]
    return Forest(
        title=f"{wording.with_unit(name, metric)}, gap to the rest",
        subtitle="Each subgroup minus the rest of the cohort. The intervals allow for patients in both.",
        quantity="Gap",
        rows=list(map(_row, gaps)),
        better=metric.direction,
        origin=0,
        signed=True,
        possible=(None, None) if low is None or high is None else (low - high, high - low),
        remark=" ".join(filter(None, remarks)),
    )


def _row(own: SubgroupGap) -> ForestRow:
    detail = [
        wording.against_rest(own.subgroup, own.rest),
        counted(own.patients, "patient"),
        f"{own.shared_patients:,} on both sides" * bool(own.shared_patients),
        f"without {listing(own.lacking, limit=1)}" * bool(own.lacking),
        "too few to tell" * (own.fewest_patients < MIN_PATIENTS),
    ]
    figures = own.gap, own.low, own.high, own.fewest_patients
    return ForestRow(str(own.slice), ", ".join(filter(None, detail)), *figures, group=own.axis)
