"""Sortable tables, and those that both pages have."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cohortgate.core.crossing import factors
from cohortgate.core.errors import listing
from cohortgate.core.metric import RESERVED_NAMES, Metric
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.core.ordering import natural
from cohortgate.core.scorecard import Scorecard
from cohortgate.report import wording
from cohortgate.report.digits import Pair

MOST_METRICS = 60
_MOST_LEVELS = 12
_MOST_AXES = 30
_MOST_AXES_OF_A_CASE = 4
_BETTER = {"higher": "", "lower": "lower is better", "zero": "nearer {} is better"}


class Cell(NamedTuple):
    text: str
    key: float | None = None
    """The number by which it sorts."""
    detail: str = ""
    changes: Sequence[tuple[str, ...]] | None = None
    """What changed in a case: each name, with the baseline's, candidate's and reference's word."""
    value: float | None = None
    """The number that the text shows, unrounded."""
    interval: Pair = (None, None)
    """The ends of the interval that the text or the detail shows."""


class HtmlTable(NamedTuple):
    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1
    """The columns after these hold figures."""
    remark: str = ""
    long: bool = False
    """Whether it scrolls on screen and is cut short in print."""
    title: str = ""
    """What an export calls it, where `report/contents.py` cannot tell."""


def number(
    value: float | None, *, signed: bool = False, detail: str = "", apart: Pair = (None, None)
) -> Cell:
    defined = value is not None and not math.isnan(value)
    key = value if defined else None
    return Cell(wording.figure(value, signed=signed, apart=apart), key, detail, value=key)


def sides(baseline: float | None, candidate: float | None) -> list[Cell]:
    """Return a cell for each side, with the digits that tell them apart."""
    return [number(side, apart=(baseline, candidate)) for side in (baseline, candidate)]


def with_interval(
    value: float | None, low: float | None, high: float | None, *, signed: bool = False
) -> Cell:
    interval = "" if low is None else wording.span(low, high, signed=signed)
    return number(value, signed=signed, detail=interval, apart=(low, high))._replace(interval=(low, high))


def count(value: float) -> Cell:
    return Cell(f"{value:,.0f}" if float(value).is_integer() else wording.figure(value), value, value=value)


def metric_cell(name: str, metric: Metric) -> Cell:
    return Cell(
        wording.with_unit(name, metric), detail=_BETTER[metric.direction].format(wording.ideal(metric.ideal))
    )


def listed_metrics(declarations: Mapping[str, Metric], first: Collection[str] = ()) -> list[str]:
    """Return every metric, or where there are too many, `first`, the summaries and what none sums up."""
    if len(declarations) <= MOST_METRICS:
        return list(declarations)
    summaries = [n for n in declarations if "/" not in n or n.partition("/")[2] in RESERVED_NAMES]
    summed = {name.partition("/")[0] for name in summaries}
    others = [name for name in declarations if name.partition("/")[0] not in summed]
    return list(dict.fromkeys([*first, *summaries, *others]))[:MOST_METRICS]


def _shown_axes(cases: pd.DataFrame, blocking: Sequence[str]) -> list[str]:
    """Return the axes to write under a case: all that block, and others while there is room."""
    axes = axes_of(cases)
    first = list(dict.fromkeys(own for axis in blocking for own in factors(axis, axes) if own in axes))
    return list(dict.fromkeys([*first, *axes]))[: max(len(first), _MOST_AXES_OF_A_CASE)]


def case_cells(
    cases: pd.DataFrame, wanted: Collection[str], blocking: Sequence[str] = ()
) -> dict[str, list[Cell]]:
    """Return, for each wanted case, a cell with its id and subgroups and one with its patient."""
    axes = _shown_axes(cases, blocking)
    return {
        row["case"]: [
            Cell(row["case"], detail=", ".join(row[subgroup_column(axis)] for axis in axes)),
            Cell(row["patient"]),
        ]
        for row in cases[cases["case"].isin(wanted)].to_dict("records")
    }


def case_key(cases: pd.DataFrame, blocking: Sequence[str] = ()) -> str:
    """Say how to read the cells of `case_cells`."""
    axes = _shown_axes(cases, blocking)
    return f"Under each case: its {listing(axes, limit=len(axes))}." if axes else ""


def coverage(cards: Sequence[tuple[str, Scorecard]]) -> HtmlTable:
    headings = ["Result", "Patients", "Cases", "Scored", "Missing, scored as empty", "Unscored, left out"]
    rows = [
        [Cell(name), *map(count, (card.summary.patients, n.expected, n.scored, n.missing, n.unscored))]
        for name, card in cards
        for n in [card.cases]
    ]
    return HtmlTable("coverage", headings, rows)


def makeup(cases: pd.DataFrame) -> list[tuple[str, str]]:
    """Return, for each axis, its levels' cases and, in brackets, patients."""
    patients, ids = pd.factorize(cases["patient"])
    axes, lines = axes_of(cases), []
    for axis in axes[:_MOST_AXES]:
        codes, levels = pd.factorize(cases[subgroup_column(axis)])
        sizes, people = np.bincount(codes), np.bincount(pd.unique(codes * len(ids) + patients) // len(ids))
        found = sorted(zip(levels, sizes, people, strict=True), key=lambda level: natural(level[0]))
        lines.append((axis, listing((f"{name}: {n:,} ({p:,})" for name, n, p in found), limit=_MOST_LEVELS)))
    return lines + ([("other axes", listing(axes[_MOST_AXES:]))] if axes[_MOST_AXES:] else [])


def settings(values: Mapping[str, Any]) -> str:
    """Write the options that are set on one line."""
    stated = {key: value for key, value in values.items() if value not in (None, [], {})}
    return "; ".join(f"{key}: {_setting(value)}" for key, value in stated.items()) or "none"


def _setting(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 600 else f"{text[:600]}\N{HORIZONTAL ELLIPSIS} (cut short)"
