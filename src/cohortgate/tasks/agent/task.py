"""Score a tool-calling agent from its saved answers and traces. No model is called."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.hashing import digest, rounded
from cohortgate.core.ids import unique_ids
from cohortgate.core.options import Options
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.storage.atomic import json_text, jsonl_text
from cohortgate.tasks.agent import figures, metrics
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.gold import GoldCase, read_gold
from cohortgate.tasks.agent.outcome import GradedCase
from cohortgate.tasks.agent.plausibility import doubts
from cohortgate.tasks.agent.records import (
    RECORDS_FILE,
    TRACES_FILE,
    AgentRecord,
    read_records,
    records_file,
    refuse_stale,
)
from cohortgate.tasks.agent.selection import check_selection
from cohortgate.tasks.agent.summary import SummaryCase, read_summary
from cohortgate.tasks.agent.traces import Trace, read_traces

T = TypeVar("T")
FEWEST_CASES = 10
_UNANSWERED = "Run the agent on them, or count them as failed with missing=empty."
_QUOTES = (
    "A quote is no fabrication if it is a number or an error that a tool returned, if it repeats the "
    "request, or if the answer rightly says that a source lacks it."
)
_THOUGHTS = "A model's marked thoughts are no part of its answer."


def measure(request: Request[Options]) -> Measurement:
    options, reference, prediction = request.options, request.reference, request.prediction
    if prediction is None or isinstance(reference, pd.DataFrame) or isinstance(prediction, pd.DataFrame):
        raise InputError(f"Give the agent task a gold set, and a {RECORDS_FILE} or its folder.")
    whole = _by_case_id(read_gold(reference), options, Path(reference))
    axes = {axis: [getattr(case, axis) for case in whole.values()] for axis in ("category", "difficulty")}
    table = pd.DataFrame(axes, index=pd.Index(list(whole), dtype=object))
    cohort = Cohort(table, str(reference)).select(request.listed, options)
    cohort = cohort.noting(f"The gold set's hash is {digest(sorted(c.digest for c in whole.values()))}.")
    gold, file = {case: whole[case] for case in cohort.cases}, records_file(Path(prediction))
    if (summary := read_summary(file)) is not None:
        return _measure_summary(gold, cohort, _by_case_id(summary, options, file), options, file)

    saved = _by_case_id(read_records(file), options, file)
    cohort = cohort.match(saved, options, source=str(file), remedy=_UNANSWERED)
    records = {case: saved[case] for case in gold if case in saved}
    refuse_stale(records, gold, file)
    lost = [case for case, record in records.items() if record.is_lost]
    _refuse_few(len(records) - len(lost), lost, file)
    by_id = read_traces(records.values(), file)
    traces = {case: by_id[record.id] for case, record in records.items()}
    absent = {case: AgentRecord(id=case, error="no record") for case in gold if case not in records}
    outcomes = {
        case: GradedCase.of(gold[case], record, traces.get(case, Trace()))
        for case, record in sorted((records | absent).items())
        if case not in lost
    }
    scored = list(outcomes.values())
    priced, latencies = metrics.is_priced(scored), figures.latencies(scored)
    return Measurement(
        options=options,
        cohort=cohort,
        declarations=metrics.DECLARATIONS,
        may_be_undefined=metrics.DECLARATIONS.keys(),
        rows=metrics.observations({c: metrics.counts(own, priced=priced) for c, own in outcomes.items()}),
        reference_hashes={case: own.digest for case, own in gold.items()},
        prediction_hashes={case: _prediction_hash(own, traces[case]) for case, own in records.items()},
        unscored=lost,
        corrections=[_QUOTES] * any(own.grounding.excused for own in scored)
        + [_THOUGHTS]
        * any(own.answer and not own.error and own.graded_text != own.answer for own in records.values()),
        notes=(*doubts(scored), *_lost_notes(lost), *_notes(scored, latencies)),
        files={
            RECORDS_FILE: jsonl_text(_bundled(own, traces[case]) for case, own in records.items()).encode(),
            TRACES_FILE: jsonl_text(
                event | {"case": own.id} for case, own in records.items() for event in traces[case].events
            ).encode(),
            "latency.json": json_text(rounded([row._asdict() for row in latencies])).encode(),
        },
        figures=(figures.failed_cases(scored), *([figures.latency_figure(latencies)] if latencies else [])),
    )


def _measure_summary(
    gold: Mapping[str, GoldCase],
    cohort: Cohort,
    saved: Mapping[str, SummaryCase],
    options: Options,
    file: Path,
) -> Measurement:
    if exact := [case for case, own in gold.items() if own.names_arguments]:
        raise InputError(
            f"{file} is a summary, which holds no arguments, and the gold set names some for "
            f"{listing(exact)}. Give the records and their traces."
        )
    strict = options.model_copy(update={"missing": "error"})
    cohort = cohort.match(saved, strict, source=str(file), remedy="Leave them out with a cohort table.")
    lost = [case for case in gold if saved[case].excluded]
    _refuse_few(len(gold) - len(lost), lost, file)
    selections = {
        case: check_selection(own, [ToolCall(tool=tool) for tool in saved[case].tools_called])
        for case, own in gold.items()
        if case not in lost
    }
    return Measurement(
        options=options,
        cohort=cohort,
        declarations=metrics.TOOL_METRICS,
        may_be_undefined=metrics.TOOL_METRICS.keys(),
        rows=metrics.observations({case: metrics.tool_counts(own) for case, own in selections.items()}),
        reference_hashes={case: own.digest for case, own in gold.items()},
        prediction_hashes={case: digest(saved[case].model_dump()) for case in gold},
        unscored=lost,
        notes=(
            *_lost_notes(lost),
            "A summary holds no answers or traces. Only the tools are scored, as if every call succeeded.",
            *(f"{case}: {' '.join(own.faults)}" for case, own in selections.items() if own.faults),
        ),
    )


def _by_case_id(found: Mapping[str, T], options: Options, file: Path) -> dict[str, T]:
    return dict(zip(unique_ids(found, options, source=str(file)), found.values(), strict=True))


def _refuse_few(scored: int, lost: Collection[str], file: Path) -> None:
    if scored < FEWEST_CASES:
        remedy = " ".join(_lost_notes(lost)) or "Add cases."
        raise NothingScoredError(
            f"{file}: {counted(scored, 'case')} can be scored, and a result needs {FEWEST_CASES}. {remedy}"
        )


def _lost_notes(lost: Collection[str]) -> Iterator[str]:
    if lost:
        yield (
            f"Unscored because the provider's quota ran out or its server failed: {listing(lost)}. Run the "
            "agent again to retry them."
        )


def _notes(outcomes: Sequence[GradedCase], latencies: Sequence[figures.Latency]) -> Iterator[str]:
    if failed := [own.case.id for own in outcomes if own.record.error]:
        yield f"Scored {counted(len(failed), 'case')} that ended in an error as failed: {listing(failed)}."
    if not metrics.is_priced(outcomes):
        yield "The cost is unknown, since some calls have no price. Give the model price_in and price_out."
    elif costs := [cost or 0 for own in outcomes for cost in own.trace.costs_usd]:
        yield f"The scored cases' {counted(len(costs), 'model call')} cost ${sum(costs):.6f}."
    for _, cases, median_s, p90_s in latencies[:1]:
        yield f"Latency over {counted(cases, 'case')}: median {median_s:.4g} s, p90 {p90_s:.4g} s."
    if cached := sum(own.trace.cached for own in outcomes):
        yield f"Cached replies served {counted(cached, 'case')}, whose latency was not measured anew."


def _prediction_hash(record: AgentRecord, trace: Trace) -> str:
    calls = [call.model_dump(mode="json", exclude={"latency_s"}) for call in trace.calls]
    return digest([record.answer, record.error, record.is_lost, trace.converged, calls])


def _bundled(record: AgentRecord, trace: Trace) -> dict[str, object]:
    timed = {"cost": record.cost.model_dump()} if record.cost else {}
    moved = {"trace_path": TRACES_FILE if trace.events else None, "unscored": record.is_lost}
    return record.model_dump(mode="json") | timed | moved


def _model_in(files: Mapping[str, bytes]) -> str | None:
    events = map(json.loads, files.get(TRACES_FILE, b"").splitlines())
    models = {event["model"] for event in events if event["event"] == "start" and "model" in event}
    return listing(sorted(models)) or None


def _view(request: ViewRequest[Options]) -> ShowCase:
    from cohortgate.tasks.agent.view import open_view

    return open_view(request)


TASK = Task(name="agent", version=1, options=Options, measure=measure, model_in=_model_in, view=_view)
