"""The map of a mean's classes by subgroups: one result's values, or a comparison's differences."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.gate.arms import Arms
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.report import wording
from cohortgate.report.html import tables
from cohortgate.report.html.chart import FULL, Chart, Plate, shortened
from cohortgate.report.html.scale import Tick
from cohortgate.report.html.tables import Cell, HtmlTable

MOST_SUBGROUPS = 36
_MOST_CLASSES, _COLUMNS, _ROW_HEIGHT = 30, 8, 20
_SHADES = {-3: "worse3", -2: "worse2", -1: "worse1", 0: "alike", 1: "h1", 2: "h2", 3: "h4"}
_ROUND = (1, 2, 5, 10)


class Spot(NamedTuple):
    """One class in one subgroup."""

    value: float | None
    low: float | None
    high: float | None
    patients: int
    """Those on whom the value rests."""
    gain: float
    """What the shade shows. It is negative where the class does worse."""

    @property
    def is_solid(self) -> bool:
        return self.value is not None and self.patients >= MIN_PATIENTS


Spots = Mapping[tuple[str, Slice], Spot]


def difference_maps(arms: Arms, names: Sequence[str], slices: Sequence[Slice]) -> list[Plate]:
    """Return a map for each of these metrics that is a mean of several classes."""
    plates = []
    for name in names:
        metric, parts = arms.declarations[name], [part for part in slices if arms.applies(name, part)]
        if len(metric.components) < 2 or not parts:
            continue
        spots = {
            (row, part): Spot(own.difference, own.low, own.high, patients, gain)
            for row in (name, *metric.components)
            for part in (WHOLE, *parts[:MOST_SUBGROUPS])
            for own, patients in [(arms.difference(row, part), arms.outline(row, part).fewest_patients)]
            for gain in [gain_over(metric, own.baseline, own.candidate)]
        }
        plates.append(subgroup_map(name, metric, spots, len(parts), of_differences=True))
    return plates


def gain_over(metric: Metric, other: float | None, value: float | None) -> float:
    """Return by how much a value is better than another."""
    return (
        0.0 if value is None or other is None else metric.sign * (metric.score(value) - metric.score(other))
    )


def subgroup_map(name: str, metric: Metric, spots: Spots, subgroups: int, *, of_differences: bool) -> Plate:
    """Draw a mean and its classes. `subgroups` counts those that apply, of which `spots` may have fewer."""
    parts = list(dict.fromkeys(part for _, part in spots if part != WHOLE))
    solid = {key: spot.gain for key, spot in spots.items() if spot.is_solid}
    worst = sorted(metric.components, key=lambda row: min(solid.get((row, p), 0) for p in (WHOLE, *parts)))
    rows = [name, *(row for row in metric.components if row in worst[:_MOST_CLASSES])]
    step = _step(max(map(abs, solid.values()), default=0))
    family = wording.with_unit(f"{name.partition('/')[0]}/*", metric)
    title = f"{family}, {'differences ' if of_differences else ''}by class and subgroup"
    charts = [_chart(title, rows, own, spots, step, signed=of_differences) for own in _panels(parts)]
    remarks = [
        "Each cell is the candidate minus the baseline. A star marks a loss whose own 95% interval excludes "
        "zero. A star is not a verdict: 1 cell in 40 gets one by chance when nothing has changed."
        if of_differences
        else "The shade compares a cell with its own class in the whole cohort.",
        f"A figure in brackets rests on fewer than {MIN_PATIENTS} patients.",
        f"The {_MOST_CLASSES} classes with the worst cells are drawn." * (len(worst) > _MOST_CLASSES),
        f"The first {len(parts)} of {subgroups:,} subgroups are drawn." * (subgroups > len(parts)),
    ]
    cells = [
        [
            Cell(row),
            Cell(str(part)),
            tables.with_interval(spot.value, spot.low, spot.high, signed=of_differences),
            tables.count(spot.patients),
        ]
        for row in rows
        for part in (WHOLE, *parts)
        for spot in [spots[row, part]]
    ]
    headings = ["Metric", "Where", "Difference" if of_differences else "Value", "Patients it rests on"]
    table = HtmlTable(f"map-{'-'.join(name.split())}", headings, cells, 2, long=True)
    return Plate(title, " ".join(filter(None, remarks)), charts, tables=[("", table)])


def _step(largest: float) -> float:
    """Return a round width for a shade, so that the largest change has about the third."""
    power = 10.0 ** math.floor(math.log10(largest / 5)) if largest > 1e-9 else 1.0
    return next(power * own for own in _ROUND if 5 * power * own >= largest * (1 - 1e-9))


def _panels(parts: Sequence[Slice]) -> list[list[Slice]]:
    """Deal the subgroups into charts that have room for their numbers, keeping an axis together."""
    panels = [[WHOLE]]
    for _, levels in groupby(parts, lambda part: part.axis):
        own = list(levels)
        width = math.ceil(len(own) / math.ceil(len(own) / _COLUMNS))
        for start in range(0, len(own), width):
            if len(panels[-1]) + len(piece := own[start : start + width]) > _COLUMNS + 1:
                panels.append([WHOLE])
            panels[-1] += piece
    return panels


def _chart(
    title: str, rows: Sequence[str], parts: Sequence[Slice], spots: Spots, step: float, *, signed: bool
) -> Chart:
    labels = ["mean", *(row.partition("/")[2] or row for row in rows[1:])]
    across = [Tick((at + 0.5) / len(parts), shortened(str(part), 26)) for at, part in enumerate(parts)]
    down = [Tick(1 - (at + 0.5) / len(rows), shortened(label, 20)) for at, label in enumerate(labels)]
    height, cells = _ROW_HEIGHT * len(rows), (len(parts), len(rows))
    chart = Chart(title, "", "", across, down, FULL, height, grid=False, slanted=True, cells=cells)
    decimals = max(0, math.ceil(round(-math.log10(step / 5), 9)))
    for row, column in np.ndindex(len(rows), len(parts)):
        spot = spots[rows[row], parts[column]]
        shade = _SHADES[int(np.clip(spot.gain / step, -3, 3))] if spot.is_solid else "few"
        chart.cell(f"shade {shade}", row, column, column)
        text = wording.UNDEFINED if spot.value is None else f"{spot.value:{'+' * signed}z.{decimals}f}"
        text = text if spot.is_solid or spot.value is None else f"({text})"
        if signed and spot.is_solid and spot.gain < 0 and (spot.low or 0) * (spot.high or 0) > 0:
            text += "*"
        chart.write_cell(text.replace("-", "\N{MINUS SIGN}"), row, column, light=False)
    for column in range(1, len(parts)):
        if parts[column].axis != parts[column - 1].axis:
            chart.line("origin", [column / len(parts)] * 2, [0, 1])
    chart.line("origin", [0, 1], [1 - 1 / len(rows)] * 2)
    for level, shade in _SHADES.items():
        amount = f"{'worse' if level < 0 else 'better'} by {abs(level) * step:g} or more"
        chart.key(amount if level else f"within {step:g}", ("box", f"shade {shade}"))
    chart.key("too few patients", ("box", "shade few"))
    return chart
