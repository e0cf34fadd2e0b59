"""How a metric is spread over cases, in one result or paired between two."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import counted
from cohortgate.core.metric import Metric
from cohortgate.gate.arms import CaseValues
from cohortgate.report import wording
from cohortgate.report.html.chart import Chart, Marker, Plate, shortened
from cohortgate.report.html.scale import Scale, extent, round_step
from cohortgate.stats.sums import Floats

_BINS = 40
_MOST_POINTS = 2000
"""Past this, the scatter's points snap to a grid."""
_GRID = 50
_FEW_VALUES = 12
_MARKERS: dict[str, Marker] = {"plain": "dot", "broken": "cross", "fixed": "triangle"}


def spread(name: str, metric: Metric, values: Floats) -> Plate:
    """Draw the histogram of one result's cases."""
    title, defined = wording.with_unit(name, metric), values[~np.isnan(values)]
    if not len(defined):
        return Plate(title, "No case has a value.", [])
    better = f"nearer {wording.ideal(metric.ideal)}" if metric.direction == "zero" else metric.direction
    chart, _ = _histogram(
        f"Cases by {name}", f"{shortened(title, 32 - len(better))}; {better} is better", defined
    )
    absent = len(values) - len(defined)
    caption = f"{counted(len(defined), 'case')}: {_quartiles(defined)}."
    return Plate(title, caption + (f" Not drawn: {absent:,} with no value." if absent else ""), [chart])


def paired(name: str, metric: Metric, values: CaseValues, limit: float) -> Plate:
    """Draw each case on both sides. `limit` is the change that makes one broken or fixed."""
    title, from_zero = wording.with_unit(name, metric), metric.direction == "zero"
    differences = metric.sign * values.gain(metric)[~np.isnan(values.difference)] + 0.0
    both = ~np.isnan(values.baseline) & ~np.isnan(values.candidate)
    one_sided = int((np.isnan(values.baseline) != np.isnan(values.candidate)).sum())
    worse, better = int(values.worse(metric).sum()), int(values.better(metric).sum())
    caption = [
        f"Of {counted(len(differences), 'case')}, {worse:,} got worse, {better:,} got better and "
        f"{len(differences) - worse - better:,} stayed the same."
        if len(differences)
        else "No case can be compared."
    ]
    charts = []
    if both.any():
        broken, fixed = values.worse(metric, limit)[both], values.better(metric, limit)[both]
        kinds = {"plain": ~broken & ~fixed, "broken": broken, "fixed": fixed}
        before, after = (metric.score(side[both]) for side in (values.baseline, values.candidate))
        chart, remark = _scatter(name, metric, before, after, kinds)
        charts.append(chart)
        caption.append(remark)
    if len(differences):
        charts.append(_changes(name, metric, differences, limit))
        lead = f"Changes in distance from {wording.ideal(metric.ideal)}" if from_zero else "Differences"
        caption.insert(1, f"{lead}: {_quartiles(differences, signed=True)}.")
    if one_sided:
        fate = (
            "in neither chart" if metric.stand_in is None else "on the right only, the other side as perfect"
        )
        caption.append(f"Defined on one side only: {counted(one_sided, 'case')}, counted {fate}.")
    if neither := int((np.isnan(values.baseline) & np.isnan(values.candidate)).sum()):
        caption.append(f"Undefined on both sides, or unscored: {counted(neither, 'case')}.")
    return Plate(title, " ".join(filter(None, caption)), charts)


def _quartiles(values: Floats, *, signed: bool = False) -> str:
    least, lower, median, upper, most = np.percentile(values, [0, 25, 50, 75, 100]).tolist()
    return (
        f"median {wording.figure(median, signed=signed, apart=(lower, upper))}, "
        f"middle half {wording.span(lower, upper, signed=signed)}, "
        f"range {wording.span(least, most, signed=signed)}"
    )


def _histogram(title: str, label: str, values: Floats, marks: Sequence[float] = ()) -> tuple[Chart, Scale]:
    """Draw a histogram whose axis also spans `marks`. With marks, zero is the middle of a bar."""
    low, high = extent([float(values.min()), float(values.max()), *marks])
    width = round_step((high - low) / _BINS)
    centred = bool(marks) or len(np.unique(values)) <= _FEW_VALUES
    offset = 0.5 if centred else 0.0
    bins = np.floor(values / width + offset + 1e-9)
    if not centred:
        bins = np.minimum(bins, math.ceil(high / width - 1e-9) - 1)  # A Dice of 1 belongs to the bar below 1.
    starts, counts = np.unique(bins, return_counts=True)
    starts = (starts - offset) * width
    x = Scale.tight([starts[0], starts[-1] + width, low, high])
    y = Scale.over([0, int(counts.max())], steps=4, whole=True)
    chart = Chart(title, label, "Cases", x.labelled, y.labelled, scales=(x, y))
    # One collapse among thousands of cases must still show.
    heights = np.maximum(y.share(counts), 2 / chart.plot_height)
    for start, height in zip(starts, heights, strict=True):
        chart.box("bar", x.share([start, start + width]), [0, height])
    return chart, x


def _changes(name: str, metric: Metric, differences: Floats, limit: float) -> Chart:
    change = f"Change in distance from {wording.ideal(metric.ideal)}"
    label = change if metric.direction == "zero" else "Candidate minus baseline"
    # With zero in the middle, the unchanged cases stand under neither "better" nor "worse".
    reach = max(float(np.abs(differences).max()), limit) or 0.1
    chart, x = _histogram(f"Cases by difference in {name}", label, differences, [-reach, reach])
    chart.line("origin", x.share([0, 0]), [0, 1])
    if limit:
        for side in (-limit, limit):
            chart.line("limit", x.share([side, side]), [0, 1])
        chart.key(f"broken or fixed from \N{PLUS-MINUS SIGN}{limit:g}", ("line", "limit"))
    left, right = ("worse", "better")[:: metric.sign]
    chart.write("hint start", 0, 1.04, f"\N{LEFTWARDS ARROW} {left}")
    chart.write("hint end", 1, 1.04, f"{right} \N{RIGHTWARDS ARROW}")
    return chart


def _scatter(
    name: str, metric: Metric, baseline: Floats, candidate: Floats, kinds: dict[str, NDArray[np.bool_]]
) -> tuple[Chart, str]:
    """Draw the candidate against the baseline, with a remark on how to read it if one is needed."""
    scale = Scale.tight([min(baseline.min(), candidate.min()), max(baseline.max(), candidate.max())])
    of = f"'s distance from {wording.ideal(metric.ideal)}" if metric.direction == "zero" else ""
    title = f"{name} of each case on both sides"
    chart = Chart(
        title, f"Baseline{of}", f"Candidate{of}", scale.labelled, scale.labelled, scales=(scale, scale)
    )
    chart.line("origin", [0, 1], [0, 1])
    chart.write("hint start", 0, 1.04, f"above the line is {'better' if metric.sign > 0 else 'worse'}")
    # As complex numbers, points sort and count in one pass.
    points = scale.share(baseline) + 1j * scale.share(candidate)
    distinct = len(np.unique(points))
    counted_out = distinct < len(points) and np.isin([baseline, candidate], (0, 1)).all()
    if distinct > _MOST_POINTS:
        points = np.round(points * _GRID) / _GRID
    for kind, chosen in kinds.items():
        places, counts = np.unique(points[chosen], return_counts=True)
        weights = np.minimum(np.log10(counts).astype(int), 3)
        for weight in np.unique(weights):
            alike = places[weights == weight]
            chart.stamp(f"point {kind} w{weight}", _MARKERS[kind], alike.real, alike.imag)
        if len(places):
            chart.key(kind.replace("plain", "other"), (_MARKERS[kind], f"point {kind} w0"))
    places, counts = np.unique(points, return_counts=True)
    if counted_out:
        for place, count in zip(places, counts, strict=True):
            x, style = (place.real + 0.04, "start") if place.real < 0.5 else (place.real - 0.04, "end")
            chart.write(f"count {style}", x, place.imag, counted(int(count), "case"))
        return chart, ""
    snapped = f"Points are snapped to a {_GRID} by {_GRID} grid. " if distinct > _MOST_POINTS else ""
    heavy = "Heavier marks stand for 10, 100 and 1,000 cases or more." if counts.max() >= 10 else ""
    return chart, (snapped + heavy).strip()
