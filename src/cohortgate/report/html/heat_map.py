"""Draw a task's heat map, in shades of one hue that also read in grey. Both sides share the shades."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from cohortgate.core.figures import HeatMap
from cohortgate.report import wording
from cohortgate.report.html.chart import FULL, LETTER_WIDTH, Chart, shortened
from cohortgate.report.html.scale import Scale, Tick

_SHADES = 10
_FIRST_DARK = 5
_MOST_CELLS = 20_000
_LINE_HEIGHT = 13


def heat_charts(sides: Mapping[str, HeatMap]) -> tuple[list[Chart], str]:
    """Return a chart for each side, and what they leave out."""
    cells = max(len(heat.x_ticks) * len(heat.y_ticks) for heat in sides.values())
    if cells > _MOST_CELLS:
        return [], f"Its {cells:,} cells are too many to draw, and are in figures.json."
    values = [value for heat in sides.values() for row in heat.values for value in row if value is not None]
    # Rounding both ends outwards can add a step.
    scale = Scale.over(values, steps=_SHADES - 1, whole=all(value.is_integer() for value in values))
    return [_chart(side, heat, scale) for side, heat in sides.items()], ""


def _chart(side: str, heat: HeatMap, scale: Scale) -> Chart:
    rows, columns = len(heat.y_ticks), len(heat.x_ticks)
    height = min(max(32 * rows, 64), 300 if rows < 40 else 520)
    y_ticks = [Tick(1 - at, label) for at, label in _ticks(heat.y_ticks, height // _LINE_HEIGHT)]
    chart = Chart(
        heat.title, heat.x_label, heat.y_label, [], y_ticks, FULL, height, grid=False, cells=(columns, rows)
    )
    width = chart.right - chart.left
    flat = int(width / (LETTER_WIDTH * (max(len(_text(tick)) for tick in heat.x_ticks) + 2)))
    chart.slanted = flat < columns and any(isinstance(tick, str) for tick in heat.x_ticks)
    chart.x_ticks = _ticks(heat.x_ticks, width // (_LINE_HEIGHT + 3) if chart.slanted else flat)
    chart.write(
        "heading start",
        0,
        1 + 9 / height,
        shortened(": ".join(filter(None, [side.capitalize(), heat.value_label])), 70),
    )

    values = np.array(heat.values, np.float64)
    palette = np.linspace(0, _SHADES - 1, len(scale.ticks) - 1).round().astype(int)
    shades = np.where(np.isnan(values), -1, palette[np.digitize(values, scale.ticks[1:-1])]).tolist()
    for row in range(rows):
        for shade, run in groupby(range(columns), shades[row].__getitem__):
            same = list(run)
            chart.cell(_style(shade), row, same[0], same[-1])
    for shade, (low, high) in zip(palette, pairwise(scale.labelled), strict=True):
        chart.key(f"{low.label} to {high.label}", ("box", _style(shade)))
    if np.isnan(values).any():
        chart.key("undefined", ("box", _style(-1)))

    texts = [[_value(value) for value in row] for row in heat.values]
    longest = max(len(text) for row in texts for text in row)
    if height / rows >= _LINE_HEIGHT and width / columns >= LETTER_WIDTH * (longest + 1):
        for row, column in np.ndindex(rows, columns):
            chart.write_cell(texts[row][column], row, column, light=shades[row][column] >= _FIRST_DARK)
    if mark := heat.mark:
        for style in ("halo", "ring"):
            chart.cell(style, mark.row, mark.column, mark.column)
        x, y = _text(heat.x_ticks[mark.column]), _text(heat.y_ticks[mark.row])
        place = f"{heat.x_label} {x}, {heat.y_label} {y}"
        text = f"{mark.label} ({place}): {texts[mark.row][mark.column]}"
        chart.key(text, ("box", "ring"))
    return chart


def _ticks(values: Sequence[float | str], room: int) -> list[Tick]:
    """Return every label, or every so many when there is no room for all."""
    every = math.ceil(len(values) / max(room, 1))
    every = every if every < 3 else 5 * math.ceil(every / 5)
    return [Tick((at + 0.5) / len(values), _text(values[at])) for at in range(0, len(values), every)]


def _text(tick: float | str) -> str:
    return shortened(tick, 20) if isinstance(tick, str) else f"{tick:.10g}"


def _value(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and value.is_integer() else wording.figure(value)


def _style(shade: int) -> str:
    return "shade undefined" if shade < 0 else f"shade h{shade}"
