import math
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest
from mlflow.utils.validation import _validate_metric_name

from cohortgate.pipeline.tracking import store
from cohortgate.pipeline.tracking.publish import safe_name

AWKWARD = ["sens@0.5", "sens%0.5", "a//b", "/a", "a/", "a/../b", "..", "dice/L (left)", "x" * 300, "x" * 301]


def test_any_name_becomes_its_own_valid_one():
    names = [safe_name(name) for name in AWKWARD]
    for name in names:
        _validate_metric_name(name)
    assert len(set(names)) == len(AWKWARD)
    assert safe_name("dice/left lung") == "dice/left lung"


@pytest.mark.slow
def test_an_undefined_metric_stays_out_of_mlflow(project, cli):
    assert cli("run", "ours", "eval.classes=[1,2]").code == 0
    (run,) = project.logged()
    assert "dice/2" not in run.data.metrics
    assert all(map(math.isfinite, run.data.metrics.values()))
    (result,) = project.root.glob("mlruns/ours/*/artifacts/bundle/result.json")
    assert project.read(result)["metrics"]["dice/2"]["value"] is None
    assert "These chosen classes occur in no reference: 2." in project.read(result)["notes"]


@pytest.mark.parametrize("damage", ["result.json", "observations.parquet"])
@pytest.mark.slow
def test_a_run_whose_bundle_is_damaged_is_refused(project, cli, damage):
    cli("run", "ours")
    run_id = project.logged()[0].info.run_id
    (project.root / "mlruns/ours" / run_id / "artifacts/bundle" / damage).write_text("{}")
    assert "has lost its bundle" in cli("compare", run_id, run_id).err


@pytest.mark.slow
def test_a_moved_project_keeps_its_artifacts(project, cli, tmp_path_factory, monkeypatch):
    cli("run", "ours")
    run_id = project.logged()[0].info.run_id
    moved = project.root.rename(tmp_path_factory.mktemp("moved") / "new place")
    monkeypatch.chdir(moved)
    assert cli("compare", run_id, run_id).code == 0
    assert cli("run", "ours", "model=v1").code == 0
    assert len(list(moved.glob("mlruns/ours/*/artifacts/bundle"))) == 2
    assert not project.root.exists()


@pytest.mark.slow
def test_a_damaged_store_is_bad_input_and_loses_no_result(project, cli):
    (project.root / "mlflow.db").write_text("not a database " * 100)
    done = cli("run", "ours")
    assert (done.code, "Results on disk are unharmed" in done.err) == (2, True)
    assert list(project.root.glob("outputs/ours/*/comparison/verdict.json"))


@pytest.mark.slow
def test_a_job_that_is_cancelled_while_it_publishes_is_sent_later(project, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "cohortgate.pipeline.tracking.delivery.open_store",
            lambda **_: signal.raise_signal(signal.SIGTERM),
        )
        assert cli("run", "ours").code == 143
    assert "logged 1 earlier run" in cli("run", "ours").out
    assert len(project.logged()) == 2


INTERRUPTED = """
import os, signal, sys
import cohortgate.pipeline.tracking.publish as publish
from cohortgate.cli import main

def after_the_metrics(*_):
    print("publishing", flush=True)
    if not sys.stdin.readline():
        os.kill(os.getpid(), signal.SIGKILL)

publish.log_traces = after_the_metrics
main()
"""


def killed(*words):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, *words], input=b"", capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


def assert_whole(project, run):
    assert run.info.status == "FINISHED"
    assert len(project.mlflow.get_metric_history(run.info.run_id, "dice/fg")) == 1
    artifacts = {artifact.path for artifact in project.mlflow.list_artifacts(run.info.run_id)}
    assert artifacts == {"baseline", "bundle", "comparison", "config.json", "packages.txt"}


@pytest.mark.slow
@pytest.mark.parametrize("outbox_is_lost", [False, True])
def test_a_stage_that_is_killed_while_it_publishes_is_finished(project, repro, outbox_is_lost):
    repro(publish=False)
    killed("stage", "publish")
    (first,) = project.logged()
    assert first.info.status == "RUNNING"
    if outbox_is_lost:
        shutil.rmtree(project.root / "outputs")
    repro()
    (run,) = project.logged()
    assert run.info.run_id == first.info.run_id
    assert_whole(project, run)
    assert not list(project.root.glob("outputs/.unsent/*"))


@pytest.mark.slow
def test_a_sweep_that_is_killed_while_it_publishes_is_finished(project, cli):
    killed("run", "ours", "-m", "model=v1,v2")
    assert "logged 2 earlier runs" in cli("run", "ours").out
    parent, *runs = project.logged()
    assert (parent.info.status, len(runs)) == ("FINISHED", 3)
    for run in runs:
        assert_whole(project, run)


@pytest.mark.slow
def test_a_live_publisher_keeps_its_run(project, repro, cli, monkeypatch):
    repro(publish=False)
    command, pipe = [sys.executable, "-c", INTERRUPTED, "stage", "publish"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as first:
        assert first.stdout.readline() == "publishing\n"
        monkeypatch.setattr(store, "FileLock", partial(store.FileLock, timeout=0.2))
        assert "could not be acquired" in cli("stage", "publish").err
        assert [run.info.status for run in project.logged()] == ["RUNNING"]
        first.communicate("go on\n")
    assert "already in MLflow" in cli("stage", "publish").out
    (run,) = project.logged()
    assert_whole(project, run)
