"""The ranking's drawings. Each has a row for each model, with the best at the top."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cohortgate.ranking.summary import Pair, Place
from cohortgate.report.html.chart import FULL, Chart, shortened
from cohortgate.report.html.scale import Scale, Tick
from cohortgate.stats.sums import Floats

_ROW = 20
_LETTERS = 26
_MOST_TICKS = 25


def blob_plot(order: Sequence[Place], drawn: Mapping[str, Floats]) -> Chart:
    """Draw how often each model has each rank. `drawn` has its ranks in the resamples."""
    count = len(order)
    chart = _rows("Ranks in the resamples", "Rank", _numbered(range(1, count + 1)), order, count)
    for y, place in zip(_heights(order), order, strict=True):
        chart.line("reach", (np.array([place.rank_low, place.rank_high]) - 0.5) / count, [y, y])
        ranks, times = np.unique(drawn[place.name][~np.isnan(drawn[place.name])], return_counts=True)
        for rank, share in zip(ranks.tolist(), (times / times.sum()).tolist(), strict=True):
            chart.stamp("blob", "disc", [(rank - 0.5) / count], [y], area=share)
    chart.stamp("actual", "cross", [(place.rank - 0.5) / count for place in order], _heights(order))
    chart.key("share of resamples, by area", ("disc", "blob"))
    chart.key("rank in the cohort", ("cross", "actual"))
    chart.key("range of 95%", ("line", "reach"))
    return chart


def spread_plot(order: Sequence[Place], values: Mapping[str, Floats], label: str) -> Chart | None:
    """Draw a box for each model's cases, or nothing where the metric has no value for a case."""
    defined = {name: own[~np.isnan(own)] for name, own in values.items()}
    boxes = {name: np.percentile(own, [5, 25, 50, 75, 95]) for name, own in defined.items() if len(own)}
    if not boxes:
        return None
    means = {name: float(defined[name].mean()) for name in boxes}
    scale = Scale.tight([*np.concatenate(list(boxes.values())).tolist(), *means.values()], steps=6)
    chart, half = _rows("Spread over cases", label, scale.labelled, order), 0.3 / len(order)
    chart.scales = scale, None
    for y, place in zip(_heights(order), order, strict=True):
        if place.name in boxes:
            low, lower, median, upper, high = scale.share(boxes[place.name]).tolist()
            chart.line("reach", [low, high], [y, y])
            chart.box("quartiles", [lower, upper], [y - half, y + half])
            chart.line("actual", [median, median], [y - half, y + half])
            chart.stamp("average", "diamond", scale.share([means[place.name]]), [y])
    chart.key("middle half, and median", ("box", "quartiles"), ("upright", "actual"))
    chart.key("5th to 95th percentile", ("line", "reach"))
    chart.key("mean", ("diamond", "average"))
    return chart


def pair_map(order: Sequence[Place], contests: Sequence[Sequence[Pair]]) -> Chart:
    """Draw which model is shown to beat which. Over several contests, a cell counts those in which it is."""
    count, at = len(order), {place.name: index for index, place in enumerate(order)}
    wins, tested = np.zeros((2, count, count), int)
    for pair in (pair for pairs in contests for pair in pairs):
        wins[at[pair.better], at[pair.worse]] += pair.differs
        tested[at[pair.better], at[pair.worse]] += pair.p_value is not None
    ticks = [
        Tick((index + 0.5) / count, shortened(place.name, _LETTERS)) for index, place in enumerate(order)
    ]
    chart = _rows("Pairs that differ", "", ticks, order, count)
    chart.slanted, chart.grid = True, False
    has_counts = len(contests) > 1
    names = {
        "won": "the row beats the column" + " more often" * has_counts,
        "lost": "the column beats the row" + " more often" * has_counts,
        "even": "neither does" if has_counts else "cannot be told apart",
        "undefined": "cannot be tested",
    }
    for row, column in np.argwhere(~np.eye(count, dtype=np.bool_)).tolist():
        lead = wins[row, column] - wins[column, row]
        style = "won" if lead > 0 else "lost" if lead < 0 else "even"
        style = style if tested[row, column] + tested[column, row] else "undefined"
        chart.cell(f"pair {style}", row, column, column)
        if has_counts and count <= _MOST_TICKS:
            chart.write_cell(str(wins[row, column]), row, column, light=style == "won")
    for style, text in names.items():
        if any(mark.style == f"pair {style}" for mark in chart.marks):
            chart.key(text, ("box", f"pair {style}"))
    return chart


def rank_map(title: str, order: Sequence[Place], columns: Mapping[str, Mapping[str, int]]) -> Chart:
    """Draw each model's rank in some other orders, shaded from first to last."""
    count, width = len(order), len(columns)
    ticks = [Tick((at + 0.5) / width, shortened(name, _LETTERS)) for at, name in enumerate(columns)]
    chart = _rows(title, "", ticks, order, width)
    chart.slanted, chart.grid = width > 4 or max(map(len, columns)) > 14, False
    for column, ranks in enumerate(columns.values()):
        for row, place in enumerate(order):
            rank = ranks[place.name]
            shade = "won" if rank == 1 else f"r{min(3, 4 * (rank - 1) // count)}"
            chart.cell(f"pair {shade}", row, column, column)
            chart.write_cell(str(rank), row, column, light=rank == 1)
    return chart


def _rows(
    title: str, x_label: str, x_ticks: Sequence[Tick], order: Sequence[Place], columns: int = 1
) -> Chart:
    y_ticks = [Tick(y, shortened(own.name, _LETTERS)) for y, own in zip(_heights(order), order, strict=True)]
    return Chart(title, x_label, "", x_ticks, y_ticks, FULL, _ROW * len(order), cells=(columns, len(order)))


def _heights(order: Sequence[Place]) -> list[float]:
    return [1 - (row + 0.5) / len(order) for row in range(len(order))]


def _numbered(ranks: range) -> list[Tick]:
    every = math.ceil(len(ranks) / _MOST_TICKS)
    return [Tick((rank - 0.5) / len(ranks), str(rank)) for rank in ranks[::every]]
