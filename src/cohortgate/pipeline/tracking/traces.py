"""Log a bundle's `traces.jsonl` as MLflow traces: one for each case, with a span for each call.

MLflow's usual tracing API exports in the background, to a global destination, and turns failures into
warnings. Finished spans are written straight to the store instead, so that a finished run has them all.
"""

import datetime
import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from mlflow.entities import AssessmentSource, Feedback, Span, SpanType, TraceInfo, TraceLocation, TraceState
from mlflow.tracing.client import TracingClient
from mlflow.tracing.constant import SpanAttributeKey, TraceMetadataKey, TraceTagKey

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_jsonl
from cohortgate.pipeline.tracking.grades import Grade, read_grades
from cohortgate.pipeline.tracking.store import Store, check_server

TRACES = "traces.jsonl"
_TRACES_A_REQUEST = 50
_LONGEST_NAME, _LONGEST_PREVIEW = 240, 1000
_EPOCH = datetime.datetime.fromtimestamp(0, datetime.UTC)
_MILLISECOND_NS, _SECOND_NS = 10**6, 10**9

Event: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class _Step:
    name: str
    kind: str
    start_ns: int
    end_ns: int
    inputs: dict[str, Any]
    outputs: Any
    error: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)


def log_traces(store: Store, run_id: str, bundle: Path) -> None:
    """Log a bundle's traces, if it has any. Ids come from the run and case, so a repeat adds none."""
    if not (bundle / TRACES).is_file():
        return
    cases = list(_events_by_case(bundle / TRACES).items())
    grades = read_grades(bundle)
    client = TracingClient(store.client.tracking_uri)
    experiment = store.client.get_run(run_id).info.experiment_id
    for first in range(0, len(cases), _TRACES_A_REQUEST):
        spans: list[Span] = []
        for case, events in cases[first : first + _TRACES_A_REQUEST]:
            trace_id, steps = f"tr-{digest([run_id, ascii(case)])[:32]}", _steps(case, events)
            grade = grades.get(case, Grade({}))
            if grade.faults and not steps[0].error:
                steps[0] = replace(steps[0], error=" ".join(grade.faults))
            client.start_trace(_info(trace_id, experiment, run_id, steps[0], grade))
            spans += [_span(trace_id, number, step) for number, step in enumerate(steps)]
        try:
            client.log_spans(experiment, spans)
        except NotImplementedError as error:
            check_server()  # MLflow says the same of a server that has just gone down.
            raise InputError(
                f"The tracking server cannot store traces: {error}. It needs MLflow 3.4 or later, with a "
                "database. Results on disk are unharmed."
            ) from None


def _events_by_case(path: Path) -> dict[str, list[Event]]:
    cases = defaultdict(list)
    for line, event in read_jsonl(path, allow_nan=True):
        if not isinstance(event, dict) or "case" not in event:
            raise InputError(f"{path}, line {line}: this event names no case. Score the run again.")
        cases[str(event["case"])].append(event)
    return cases


def _steps(case: str, events: Sequence[Event]) -> list[_Step]:
    """Return a step for the whole case, and then one for each of its calls."""
    stamps = [_stamp_ns(event) for event in events]
    first = next((stamp for stamp in stamps if stamp is not None), time.time_ns())
    began = previous = first - (_latency_ns(events[0]) if stamps[0] is not None else 0)
    calls = []
    for event, stamp in zip(events, stamps, strict=True):
        end = max(began, previous + _latency_ns(event) if stamp is None else stamp)
        # A reply from the cache may carry the latency of the call that first got it.
        earliest = min(previous, end) if event.get("cached") else began
        if event.get("event") not in ("start", "final"):
            calls.append(_call(event, max(earliest, end - _latency_ns(event)), end))
        previous = max(previous, end)
    start, final = _last(events, "start"), _last(events, "final")
    error = None
    if final.get("answer") is None or final.get("converged") is False:
        error = str(final.get("error") or final.get("reason") or "The agent reached no answer.")
    whole = _Step(
        case,
        SpanType.AGENT,
        began,
        previous,
        {"question": start.get("question")},
        {"answer": final.get("answer")},
        error,
        _details(start | final, "question", "answer", "iteration") | {"times_recorded": None not in stamps},
    )
    return [whole, *calls]


def _call(event: Event, start_ns: int, end_ns: int) -> _Step:
    kind = str(event.get("event"))
    if kind == "tool_call":
        arguments = event.get("arguments")
        return _Step(
            str(event.get("tool") or kind),
            SpanType.TOOL,
            start_ns,
            end_ns,
            arguments if isinstance(arguments, dict) else {"arguments": arguments},
            event.get("result"),
            str(event.get("error") or "The call failed.") if event.get("ok") is False else None,
            _details(event, "tool", "arguments", "result"),
        )
    # MLflow would take an input called `model` for the span's model: see `_usage`.
    asked = _details({"model_id": event.get("model"), "iteration": event.get("iteration")})
    told = _details(event, "model", "iteration")
    error = str(event["error"]) if event.get("error") else None
    if kind == "llm_call":
        name = str(event.get("model") or kind)
        return _Step(name, SpanType.LLM, start_ns, end_ns, asked, told, error, _usage(event))
    if kind in ("structure_invalid", "structure_failed"):
        error = error or "The structured answer is not valid."
    span_type = SpanType.PARSER if kind.startswith("structure_") else SpanType.UNKNOWN
    return _Step(kind, span_type, start_ns, end_ns, asked, told, error)


def _usage(event: Event) -> dict[str, Any]:
    usage: dict[str, Any] = {}
    tokens = {key: event.get(key) for key in ("input_tokens", "output_tokens")}
    counts = [count for count in tokens.values() if isinstance(count, int)]
    if len(counts) == len(tokens):
        usage[SpanAttributeKey.CHAT_USAGE] = tokens | {"total_tokens": sum(counts)}
    # Given a model and no cost, MLflow would download a price list and show a cost that is not ours.
    if (cost := _amount(event.get("cost_usd"))) is not None:
        usage |= {SpanAttributeKey.LLM_COST: {"total_cost": cost}, SpanAttributeKey.MODEL: event.get("model")}
    return usage


def _last(events: Sequence[Event], kind: str) -> Event:
    return next((event for event in reversed(events) if event.get("event") == kind), {})


def _details(event: Event, *shown_elsewhere: str) -> dict[str, Any]:
    left_out = {"case", "ts", "event", "run_id", *shown_elsewhere}
    return {key: value for key, value in event.items() if key not in left_out and value is not None}


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < math.inf else None


def _latency_ns(event: Event) -> int:
    return round((_amount(event.get("latency_s")) or 0) * _SECOND_NS)


def _stamp_ns(event: Event) -> int | None:
    """Return when the event ended. A time without a zone is taken as UTC."""
    try:
        moment = datetime.datetime.fromisoformat(event["ts"])
    except (KeyError, TypeError, ValueError):
        return None
    since = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
    return since // datetime.timedelta(microseconds=1) * 1000


def _info(trace_id: str, experiment: str, run_id: str, whole: _Step, grade: Grade) -> TraceInfo:
    case = _shortened(whole.name, _LONGEST_NAME)
    # MLflow's list shows these two texts, and by default neither tags nor assessments.
    asked = ": ".join(map(str, filter(None, [case, whole.inputs["question"]])))
    failure = whole.error and f"[{whole.error}]"
    answered = " ".join(map(str, filter(None, [failure, whole.outputs["answer"]])))
    return TraceInfo(
        trace_id=trace_id,
        trace_location=TraceLocation.from_experiment_id(experiment),
        request_time=whole.start_ns // _MILLISECOND_NS,
        execution_duration=(whole.end_ns - whole.start_ns) // _MILLISECOND_NS,
        state=TraceState.ERROR if whole.error else TraceState.OK,
        request_preview=_shortened(asked, _LONGEST_PREVIEW),
        response_preview=_shortened(answered, _LONGEST_PREVIEW),
        trace_metadata={TraceMetadataKey.SOURCE_RUN: run_id, "mlflow.trace_schema.version": "3"},
        tags={TraceTagKey.TRACE_NAME: case, "case": case},
        assessments=[*_feedback(trace_id, grade)],
    )


def _feedback(trace_id: str, grade: Grade) -> list[Feedback]:
    """Return a case's scores, and whether it passed. Their ids are fixed, so a repeat adds none."""
    source = AssessmentSource("CODE", "cohortgate")
    found = [Feedback(name, value, source=source) for name, value in grade.scores.items()]
    if grade.faults is not None:
        why = _shortened(" ".join(grade.faults), _LONGEST_PREVIEW)
        found.append(Feedback("passed", not grade.faults, source=source, rationale=why or None))
    for own in found:
        own.trace_id, own.assessment_id = trace_id, f"a-{digest([trace_id, own.name])[:32]}"
    return found


def _span(trace_id: str, number: int, step: _Step) -> Span:
    """Return a step's span. Step 0 is the root, and ids start at 1 since 0 is not allowed."""
    attributes = step.attributes | {
        SpanAttributeKey.REQUEST_ID: trace_id,
        SpanAttributeKey.SPAN_TYPE: step.kind,
        SpanAttributeKey.INPUTS: step.inputs,
        SpanAttributeKey.OUTPUTS: step.outputs,
    }
    return Span.from_dict(
        {
            "trace_id": trace_id,
            "span_id": f"{number + 1:016x}",
            "parent_span_id": f"{1:016x}" if number else None,
            "name": _shortened(step.name, _LONGEST_NAME),
            "start_time_unix_nano": step.start_ns,
            "end_time_unix_nano": step.end_ns,
            "status": {
                "code": "STATUS_CODE_ERROR" if step.error else "STATUS_CODE_OK",
                "message": _shortened(step.error or "", _LONGEST_PREVIEW),
            },
            "attributes": {key: _json(value) for key, value in attributes.items()},
        }
    )


def _json(value: object) -> str:
    """Return JSON with NaN as text, since a browser refuses the number."""
    return _encodable(json.dumps(json.loads(json.dumps(value), parse_constant=str), ensure_ascii=False))


def _shortened(value: object, length: int) -> str:
    return _encodable(str(value))[:length]


def _encodable(text: str) -> str:
    """Replace half characters, in which a reply that was cut short may end. No store accepts them."""
    return text.encode(errors="replace").decode()
