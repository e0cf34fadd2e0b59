"""Readers' figures as a tidy DataFrame, and as the short table that a notebook shows."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from cohortgate.agreement.summary import Gap
from cohortgate.agreement.tables import cell, in_one_line
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.scorecard import Estimate
from cohortgate.gate.verdict import Judgement
from cohortgate.report import wording
from cohortgate.results.display import MOST_ROWS, Brief
from cohortgate.results.frames import typed_frame

Figure: TypeAlias = Estimate | Gap
Readings: TypeAlias = Mapping[str | None, Mapping[str, Mapping[str, Figure]]]
"""By reader, side and metric. The reader None stands for all of them."""

_COLUMNS = {
    **dict.fromkeys(("reader", "side", "metric"), "str"),
    **dict.fromkeys(("value", "low", "high"), "float"),
    "patients": "int",
}


def readings_frame(readings: Readings) -> pd.DataFrame:
    rows = (
        {"reader": reader, "side": side, "metric": name, **dict(own)}
        | {"value": own.difference if isinstance(own, Gap) else own.value}
        for reader, sides in readings.items()
        for side, figures in sides.items()
        for name, own in figures.items()
    )
    return typed_frame(rows, _COLUMNS)


def brief_of(
    heading: str,
    readings: Readings,
    declarations: Mapping[str, Metric],
    notes: Sequence[str],
    judgement: Judgement | None,
) -> Brief:
    """Return the leading metrics of all readers together, with a column for each side."""
    sides = readings[None]
    names = leading_metrics(declarations)[:MOST_ROWS]
    rows = [
        [
            wording.with_unit(name, declarations[name]),
            *(in_one_line(cell(figures, name)) for figures in sides.values()),
        ]
        for name in names
    ]
    return Brief(
        f"{heading}. {wording.sentence(judgement)}" if judgement else heading,
        [["Metric", *map(str.capitalize, sides)], *rows],
        1,
        list(dict.fromkeys([*(wording.findings(judgement) if judgement else ()), *notes])),
        hidden=len(readings_frame(readings)) - len(rows) * len(sides),
        verdict=judgement.verdict.value if judgement else "",
    )
