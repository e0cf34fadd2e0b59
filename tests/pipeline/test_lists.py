"""What MLflow's lists of runs and traces say."""

import csv
from pathlib import Path

import pytest

from cohortgate.core.figures import Casebook, Entry
from cohortgate.pipeline.tracking import publish
from cohortgate.pipeline.tracking.store import Store
from cohortgate.pipeline.tracking.traces import log_traces
from cohortgate.results.result import Result
from tests.pipeline.test_traces import event, traces_of, write
from tests.projects import RUN

pytestmark = pytest.mark.slow


def test_a_sweep_says_which_run_failed_and_why(project, cli, monkeypatch):
    assert cli("run", "ours", "-m", "model=v1,v2").code == 0
    parent, _, failed = project.logged()
    assert parent.data.tags["cause"] == "1 fail, 1 pass"
    assert failed.data.tags["cause"] == "1 of 3 checks failed: dice/fg in site = B."
    assert failed.data.metrics["subgroup/site/B/dice/fg"] == pytest.approx(2 * 10 / 30)

    artifacts = Path("mlruns/ours", parent.info.run_id, "artifacts")
    _, row = csv.DictReader((artifacts / "sweep.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["run"], row["verdict"], row["run_id"]) == ("v2", "fail", failed.info.run_id)
    assert float(row["dice/fg"]) == pytest.approx(failed.data.metrics["dice/fg"])
    assert '<figure class="forest' in (artifacts / "sweep.html").read_text(encoding="utf-8")

    monkeypatch.setattr(publish, "_MOST_SUBGROUP_METRICS", 1)
    assert publish.subgroup_metrics(Store(project.mlflow).result(failed).summary) == {}


def test_a_trace_has_its_scores_and_fails_with_its_case(project, repro, tmp_path):
    repro(publish=False)
    result, bundle = Result.load("data/runs/ours/results/candidate"), tmp_path / "graded"
    entry = Entry(heading="case-12 (a (b), hard)", faults=("Too short.",), excerpts=())
    figures = (Casebook(title="The failed cases", entries=(entry,)),)
    Result(result.summary, result.observations, result.case_table, result.files, figures).save(bundle)
    write(bundle, [event(case, 0, "final", answer="A rod.") for case in ("case-00", "case-12")])
    store = Store(project.mlflow)
    run = store.client.create_run(store.experiment("traced"))
    for _ in range(2):
        log_traces(store, run.info.run_id, bundle)

    traces = traces_of(store.client, run)
    for case, state, passed, dice in [("case-00", "OK", True, 38 / 39), ("case-12", "ERROR", False, 2 / 3)]:
        info = traces[case].info
        found = {own.name: own for own in info.assessments}
        assert len(found) == len(info.assessments)
        assert (info.state, found["passed"].value) == (state, passed)
        assert found["dice/fg"].value == pytest.approx(dice)
    assert found["passed"].rationale == "Too short."
    assert (info.request_preview, info.response_preview) == ("case-12", "[Too short.] A rod.")


def test_a_baseline_is_logged_once_beside_its_candidate(project, cli, repro):
    repro()
    project.write("params.yaml", {"runs": {"ours": RUN}, "log_baselines": True})
    assert "already in MLflow" in cli("stage", "publish").out
    project.mlflow.update_run(project.logged()[1].info.run_id, status="RUNNING")
    for _ in range(2):
        assert cli("stage", "publish").code == 0

    candidate, baseline = project.logged()
    assert (baseline.info.run_name, baseline.info.status) == ("v1 (baseline)", "FINISHED")
    (dice,) = project.mlflow.get_metric_history(baseline.info.run_id, "dice/fg")
    assert dice.value == pytest.approx(candidate.data.metrics["dice/fg.baseline"])
    assert cli("compare", baseline.info.run_id, candidate.info.run_id).code == 1
    assert cli("promote", baseline.info.run_id).code == 0
    assert "data/v1" in Path("baselines.json").read_text()
