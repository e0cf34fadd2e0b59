"""What a case's trace says of its calls, cost and time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import rounded
from cohortgate.core.validation import Lenient, NonNegative
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.records import AgentRecord, read_trace

_PRICES = {
    "openai/gpt-oss-120b": (0.15, 0.75),
    "gemini-3.5-flash": (0.30, 2.50),
    "gemini-3.6-flash": (0.30, 2.50),
}
"""RadReport-Agent's dollars for a million tokens in and out. Its traces state no cost."""


class _Start(Lenient):
    question: str = ""
    provider: str = ""
    model: str = ""


class _ModelCall(Lenient):
    model: str = ""
    input_tokens: NonNegative | None = None
    output_tokens: NonNegative | None = None
    cost_usd: NonNegative | None = None
    cached: bool = False


class _Final(Lenient):
    converged: bool | None = None
    wall_time_s: NonNegative | None = None


@dataclass(frozen=True)
class Trace:
    events: tuple[dict[str, Any], ...] = ()
    calls: tuple[ToolCall, ...] = ()
    provider: str = ""
    model: str = ""
    costs_usd: tuple[float | None, ...] = ()
    """The cost of each call to a model, or None where it has no price."""
    cached: bool = False
    converged: bool = False
    wall_time_s: float | None = None


def read_traces(records: Iterable[AgentRecord], file: Path) -> dict[str, Trace]:
    """Read each record's trace. Only a run that ended in an error may lack one."""
    read = cache(read_trace)
    traces = {}
    for record in records:
        path = _located(record, file)
        events = [own for own in read(path) if str(own.get("case", record.id)) == record.id] if path else []
        if not events and not (record.error or record.is_lost):
            raise InputError(
                f"{file}: the trace of {record.id} is missing or empty (trace_path: {record.trace_path}). "
                "Put it at that path, relative to this file, or run the case again."
            )
        traces[record.id] = _parsed(record, rounded(events), source=f"{path}, case {record.id}")
    return traces


def _located(record: AgentRecord, file: Path) -> Path | None:
    if not record.trace_path:
        return None
    # RadReport-Agent writes the paths of the machine that it ran on.
    given = Path(record.trace_path.replace("\\", "/"))
    places = file.parent / given, file.parent / "traces" / given.name
    return next((path for path in places if path.is_file()), None)


def _parsed(record: AgentRecord, events: list[dict[str, Any]], *, source: str) -> Trace:
    def of(kind: str) -> list[dict[str, Any]]:
        return [event for event in events if event["event"] == kind]

    starts = [_Start.parse(event, source=source) for event in of("start")] or [_Start()]
    questions = {" ".join(own.split()) for own in (starts[0].question, record.question) if own}
    if len(starts) > 1 or len(questions) > 1:
        raise InputError(f"{source}: this is the trace of another question, or of several. Run it again.")
    if not of("final") and not (record.error or record.is_lost):
        raise InputError(f"{source}: the trace is cut short, with no `final` event. Run the case again.")
    final = _Final.parse((of("final") or [{}])[-1], source=source)
    asked = [(_ModelCall.parse(event, source=source), "cost_usd" in event) for event in of("llm_call")]
    stated = next((own for own in (record.converged, final.converged) if own is not None), True)
    elsewhere = record.cost.wall_time_s if record.cost and not record.error else None
    return Trace(
        events=tuple(events),
        calls=tuple(ToolCall.parse(event, source=source) for event in of("tool_call")),
        provider=starts[0].provider,
        model=starts[0].model,
        costs_usd=tuple(call.cost_usd if is_stated else _listed_cost(call) for call, is_stated in asked),
        cached=any(call.cached for call, _ in asked),
        converged=stated and bool(record.graded_text),
        wall_time_s=elsewhere if final.wall_time_s is None else final.wall_time_s,
    )


def _listed_cost(call: _ModelCall) -> float | None:
    if call.model not in _PRICES or call.input_tokens is None or call.output_tokens is None:
        return None
    price_in, price_out = _PRICES[call.model]
    return (call.input_tokens * price_in + call.output_tokens * price_out) / 1e6
