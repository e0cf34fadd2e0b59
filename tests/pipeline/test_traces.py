import datetime
import json

import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect

from cohortgate import InputError
from cohortgate.pipeline.tracking.store import Store
from cohortgate.pipeline.tracking.traces import log_traces
from tests.pipeline.test_ui import served
from tests.projects import Project

pytestmark = pytest.mark.slow

BEGAN = datetime.datetime.now(datetime.UTC).replace(microsecond=0) - datetime.timedelta(minutes=5)
REPORT = {"ok": True, "found": True, "findings": "No pneumothorax. Hjärtat är normalt."}


def event(case, second, kind, **fields):
    ts = (BEGAN + datetime.timedelta(seconds=second)).isoformat()
    return {"case": case, "ts": ts, "run_id": "r", "iteration": 0, "event": kind, **fields}


def llm(case, second, **fields):
    return event(case, second, "llm_call", model="scripted", input_tokens=100, output_tokens=20, **fields)


EVENTS = [
    event("007", 0, "start", question="What does the report say?", model="scripted"),
    llm("007", 2, latency_s=1.5, cost_usd=0.25),
    event("7", 10, "start", question="Measure it."),
    event(
        "007",
        3,
        "tool_call",
        tool="lookup",
        arguments={"image_id": "a"},
        ok=True,
        latency_s=0.5,
        result=REPORT,
    ),
    llm("007", 4, latency_s=30, cached=True, cost_usd=0.5),
    event("007", 5, "final", answer="It finds no pneumothorax.", converged=True, wall_time_s=5),
    event("7", 12, "tool_call", tool="ruler", arguments="{", ok=False, error="No such tool.", latency_s=1),
    event("7", 13, "final", answer=None, converged=False, reason="max_iterations"),
]


def write(bundle, events):
    bundle.mkdir(parents=True, exist_ok=True)
    (bundle / "traces.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))


def traces_of(client, run):
    found = client.search_traces(locations=[run.info.experiment_id], run_id=run.info.run_id, max_results=500)
    by_case = {trace.info.tags["case"]: trace for trace in found}
    assert len(by_case) == len(found)
    return by_case


def logged(client, folder, events):
    write(folder, events)
    run = client.create_run(Store(client).experiment("traced"))
    log_traces(Store(client), run.info.run_id, folder)
    return traces_of(client, run)


def timeline(trace):
    def seconds(ns):
        return (ns - int(BEGAN.timestamp()) * 10**9) / 1e9

    return [
        (span.name, span.span_type, seconds(span.start_time_ns), seconds(span.end_time_ns))
        for span in sorted(trace.data.spans, key=lambda span: span.span_id)
    ]


def assert_complete(traces):
    assert set(traces) == {"007", "7"}
    answered, failed = traces["007"], traces["7"]
    assert timeline(answered) == [
        ("007", "AGENT", 0, 5),
        ("scripted", "LLM", 0.5, 2),
        ("lookup", "TOOL", 2.5, 3),
        ("scripted", "LLM", 3, 4),
    ]
    (root,), (tool,) = answered.search_spans(name="007"), answered.search_spans(name="lookup")
    assert root.inputs == {"question": "What does the report say?"}
    assert root.outputs == {"answer": "It finds no pneumothorax."}
    assert (tool.parent_id, tool.inputs, tool.outputs) == (root.span_id, {"image_id": "a"}, REPORT)
    assert (answered.info.state, answered.info.execution_duration) == ("OK", 5000)
    assert (answered.info.token_usage["total_tokens"], answered.info.cost["total_cost"]) == (240, 0.75)
    assert failed.info.state == "ERROR"
    assert {span.name: (span.status.status_code, span.status.description) for span in failed.data.spans} == {
        "7": ("ERROR", "max_iterations"),
        "ruler": ("ERROR", "No such tool."),
    }


@pytest.fixture
def published(project, cli):
    """A run of another task, since only the file in the bundle matters."""
    for stage in ("corpus", "predict", "score", "compare"):
        assert cli("stage", stage, "ours").code == 0
    write(project.root / "data/runs/ours/results/candidate", EVENTS)
    assert cli("stage", "publish").code == 0
    return project.logged()[0]


def test_each_case_is_a_trace_of_the_run_and_is_published_once(project, cli, published):
    assert cli("stage", "publish").code == 0
    assert_complete(traces_of(project.mlflow, published))
    assert len(project.mlflow.search_traces(locations=[published.info.experiment_id])) == 2


def test_no_case_is_lost_between_requests(project, tmp_path):
    traces = logged(project.mlflow, tmp_path, [event(number, 0, "start") for number in range(51)])
    assert [len(traces[str(number)].data.spans) for number in range(51)] == [1] * 51


def test_another_agents_gaps_are_no_obstacle(project, tmp_path):
    events = [
        {"case": "a", "event": "start", "ts": BEGAN.replace(tzinfo=None).isoformat()},
        {"case": "a", "event": "tool_call", "tool": "ruler", "latency_s": 2, "result": {"ctr": float("nan")}},
        {"case": "a", "event": "structure_invalid", "ts": "yesterday", "latency_s": "long"},
        {"case": "a", "event": "final", "answer": "Cut \ud83d"},
    ]
    trace = logged(project.mlflow, tmp_path, events)["a"]
    assert timeline(trace) == [
        ("a", "AGENT", 0, 2),
        ("ruler", "TOOL", 0, 2),
        ("structure_invalid", "PARSER", 2, 2),
    ]
    assert trace.search_spans(name="a")[0].attributes["times_recorded"] is False
    assert trace.search_spans(name="ruler")[0].outputs == {"ctr": "NaN"}
    with pytest.raises(InputError, match="line 1: this event names no case"):
        logged(project.mlflow, tmp_path, [{"event": "start"}])


def test_mlflow_looks_up_no_price_for_an_unpriced_model(project, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "mlflow.tracing.otel.translation.calculate_cost_by_model_and_token_usage",
        lambda *model: asked.append(model),
    )
    trace = logged(project.mlflow, tmp_path, [llm("a", 1, latency_s=1)])["a"]
    assert (asked, trace.info.cost, trace.info.token_usage["total_tokens"]) == ([], None, 120)


@pytest.mark.browser
def test_a_server_takes_traces_and_shows_their_spans(published, page, tmp_path):
    page.set_default_timeout(60_000)
    with served() as (link, _):
        server = link.partition("/#")[0]
        assert_complete(logged(MlflowClient(server), tmp_path / "remote", EVENTS))

        page.goto(
            f"{server}/#/experiments/{published.info.experiment_id}/runs/{published.info.run_id}/traces"
        )
        page.get_by_text("What does the report say?").first.click()
        page.get_by_text("lookup", exact=True).first.click()
        expect(page.get_by_text(REPORT["findings"]).first).to_be_visible(timeout=30_000)


def test_a_moved_project_keeps_its_traces(project, cli, published, tmp_path_factory, monkeypatch):
    moved = Project(project.root.rename(tmp_path_factory.mktemp("moved") / "new place"))
    monkeypatch.chdir(moved.root)
    assert "already in MLflow" in cli("stage", "publish").out
    traces = traces_of(moved.mlflow, published)
    assert_complete(traces)
    assert traces["7"].info.tags["mlflow.artifactLocation"].startswith(moved.root.as_uri())
    assert not project.root.exists()


def test_logging_a_run_again_counts_nothing_twice(project, published):
    log_traces(
        Store(project.mlflow), published.info.run_id, project.root / "data/runs/ours/results/candidate"
    )
    assert_complete(traces_of(project.mlflow, published))
