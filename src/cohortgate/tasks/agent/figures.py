"""The failed cases in full, and the quantiles of latency."""

import json
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from cohortgate.core.errors import counted
from cohortgate.core.figures import Casebook, Entry, Excerpt, HeatMap
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.outcome import GradedCase
from cohortgate.tasks.agent.records import TRACES_FILE

_LONGEST = 4000


class Latency(NamedTuple):
    category: str | None
    """None stands for all categories."""
    cases: int
    median_s: float
    p90_s: float


def latencies(outcomes: Sequence[GradedCase]) -> list[Latency]:
    """Return the latency overall, then by category. As in RadReport-Agent, the p90 is an observed time."""
    times: dict[str | None, list[float]] = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda own: own.case.category):
        if outcome.trace.wall_time_s is not None:
            for group in (None, outcome.case.category):
                times[group].append(outcome.trace.wall_time_s)
    return [
        Latency(group, len(own), median(own), sorted(own)[9 * len(own) // 10]) for group, own in times.items()
    ]


def latency_figure(rows: Sequence[Latency]) -> HeatMap:
    return HeatMap(
        title="Median and p90 latency",
        caption="Cases are counted in brackets. With 10 or fewer, the p90 is the slowest.",
        x_label="",
        y_label="",
        x_ticks=("median", "p90"),
        y_ticks=tuple(f"{row.category or 'all'} ({row.cases})" for row in rows),
        values=tuple((row.median_s, row.p90_s) for row in rows),
        value_label="seconds",
    )


def failed_cases(outcomes: Sequence[GradedCase]) -> Casebook:
    entries = tuple(_entry(outcome) for outcome in outcomes if outcome.faults)
    caption = f"{len(entries):,} of {counted(len(outcomes), 'scored case')} failed a check."
    return Casebook(title="The failed cases", caption=caption, entries=entries)


def _entry(outcome: GradedCase) -> Entry:
    case = outcome.case
    excerpts = (
        Excerpt(label="Question", text=case.question),
        *call_excerpts(outcome.trace.calls),
        Excerpt(label="Answer", text=outcome.record.answer or "None."),
    )
    heading = f"{case.id} ({case.category}, {case.difficulty})"
    return Entry(heading=heading, faults=tuple(outcome.faults), excerpts=excerpts)


def call_excerpts(calls: Sequence[ToolCall]) -> list[Excerpt]:
    excerpts = []
    for number, call in enumerate(calls, start=1):
        result = call.error if call.result is None else call.result
        excerpts += [
            Excerpt(label=f"Call {number}", text=f"{call.tool} {_shown(call.arguments)}", code=True),
            Excerpt(label="Result" if call.ok else "Failed", text=_shown(result), code=True),
        ]
    return excerpts


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} \u2026 The rest is in {TRACES_FILE}."
