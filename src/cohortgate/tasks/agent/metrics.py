"""The agent metrics' declarations, and the observations that each case becomes."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.tasks.agent.outcome import GradedCase
from cohortgate.tasks.agent.selection import Selection

Counts: TypeAlias = dict[str, tuple[float, float]]
"""Each metric's numerator and denominator."""

TOOL_METRICS = {
    "tool_selection": Metric.share(headline=True),
    "tool_recall": Metric(range=(0, 1)),
    "tool_precision": Metric(range=(0, 1), vacuous=False),
}
DECLARATIONS = TOOL_METRICS | {
    "answer_checks": Metric.share(headline=True),
    "groundedness": Metric.share(headline=True),
    "verbatim_rate": Metric.share(),
    "cited_identifiers": Metric.share(),
    "convergence": Metric.share(),
    "cost_usd": Metric(direction="lower", unit="USD", range=(0, None), vacuous=False),
    "latency_s": Metric(direction="lower", unit="s", range=(0, None), vacuous=False),
    "llm_calls": Metric(direction="lower", range=(0, None), vacuous=False),
}


def tool_counts(selection: Selection) -> Counts:
    return {
        "tool_selection": _mean(selection.passed),
        "tool_recall": _mean(selection.recall),
        "tool_precision": _mean(selection.precision),
    }


def is_priced(outcomes: Sequence[GradedCase]) -> bool:
    """Return whether every model call has a price. A mean over only some would pass for all."""
    return all(None not in outcome.trace.costs_usd for outcome in outcomes)


def counts(outcome: GradedCase, *, priced: bool) -> Counts:
    grounding, trace = outcome.grounding, outcome.trace
    cost = sum(cost or 0 for cost in trace.costs_usd)
    return tool_counts(outcome.selection) | {
        "answer_checks": _mean(None if outcome.answer_faults is None else not outcome.answer_faults),
        "groundedness": _mean(grounding.passed if grounding.applicable else None),
        "verbatim_rate": (len(grounding.verbatim), grounding.quotes),
        "cited_identifiers": (len(grounding.ids) - len(grounding.unsupported_ids), len(grounding.ids)),
        "convergence": _mean(trace.converged),
        "cost_usd": _mean(cost if priced and trace.events else None),
        "latency_s": _mean(trace.wall_time_s),
        "llm_calls": _mean(len(trace.costs_usd) if trace.events else None),
    }


def observations(cases: Mapping[str, Counts]) -> pd.DataFrame:
    rows = [(case, metric, *pair) for case, own in cases.items() for metric, pair in own.items()]
    return pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"])


def _mean(value: float | None) -> tuple[float, float]:
    return (0, 0) if value is None else (float(value), 1)
