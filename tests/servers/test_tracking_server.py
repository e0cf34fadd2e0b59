"""MLflow's server on PostgreSQL. These tests share a file, so that one worker starts the servers once."""

import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from mlflow import MlflowClient

from cohortgate.pipeline.tracking.store import PATIENCE_VARIABLE
from tests.pipeline.test_traces import EVENTS, assert_complete, traces_of, write
from tests.privacy.search import files_with
from tests.projects import Project
from tests.servers.programs import DATABASE_PASSWORD, HOST, free_port, mlflow_server, postgres
from tests.servers.relay import LOGIN, Relay

pytestmark = pytest.mark.slow
PASSWORD = LOGIN.partition(":")[2]
SWEEP = ("run", "ours", "-m", "model=v1,v2", "baseline=none")
SWEPT = ["sweep model=v1,v2 baseline=none", "v1 baseline=none", "v2 baseline=none"]
UPLOAD, DOWNLOAD = "PUT /api/2.0/mlflow-artifacts", "GET /api/2.0/mlflow-artifacts/artifacts/"


@pytest.fixture(scope="module")
def database():
    with postgres() as uri:
        yield uri


@pytest.fixture(scope="module")
def url(database, tmp_path_factory):
    with mlflow_server(database, tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture
def server(url):
    """A client that goes past the relay. The next test finds the server empty."""
    client = MlflowClient(url)
    yield client
    if found := client.get_experiment_by_name("ours"):
        client.rename_experiment(found.experiment_id, uuid.uuid4().hex)
        client.delete_experiment(found.experiment_id)


@pytest.fixture
def relay(url, server, monkeypatch):
    with Relay(url) as relay:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
        yield relay


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "first")
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture
def command(cli):
    """No command may show a password."""

    def run(*words, code=0):
        done = cli(*words)
        assert done.code == code, done.out + done.err
        assert "made-up" not in done.out + done.err
        return done

    return run


@pytest.fixture
def impatient(relay, monkeypatch):
    """Sets a fault. Only silence gets a short wait, so that a busy machine does not pass for it."""

    def begin(fault):
        monkeypatch.setenv(PATIENCE_VARIABLE, "0.5" if fault == "silent" else "60")
        if fault == "refusing":
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{LOGIN}@{HOST}:{free_port()}")
        else:
            monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
            relay.fault = fault

    begin(None)
    return begin


def logged(client):
    experiment = client.get_experiment_by_name("ours").experiment_id
    return client.search_runs([experiment], order_by=["attributes.start_time ASC"])


def stages(command):
    for stage in ("corpus", "predict", "score", "compare"):
        command("stage", stage, "ours")


def test_a_team_publishes_promotes_and_compares(project, relay, server, command, monkeypatch):
    project.set_run(model="v1", baseline="promoted")
    stages(command)
    write(project.root / "data/runs/ours/results/candidate", EVENTS)
    assert "logged to MLflow" in command("stage", "publish").out
    assert "already in MLflow" in command("stage", "publish").out
    command("promote", "ours")
    project.commit()
    (old,) = logged(server)
    assert old.info.artifact_uri.startswith("mlflow-artifacts:")
    assert_complete(traces_of(server, old))

    project.shell(
        "git clone -q . ../second && cp -r data ../second && rm -r ../second/data/v1 ../second/data/runs"
    )
    monkeypatch.chdir(project.root.with_name("second"))
    assert "Fail: 1 of 3 checks failed" in command("run", "ours", "model=v2").out
    _, new = logged(server)
    assert new.data.metrics["dice/fg.baseline"] == pytest.approx(old.data.metrics["dice/fg"])
    command("compare", old.info.run_id, new.info.run_id, code=1)
    assert f"{HOST}:{relay.server_port}/#/experiments/" in command("ui").out

    assert not list(project.root.parent.glob("*/mlflow.db")) + list(project.root.parent.glob("*/mlruns"))
    assert files_with(PASSWORD, project.root.parent) == []
    assert PASSWORD not in str([run.to_dictionary() for run in logged(server)])


@pytest.mark.parametrize("fault", ["refusing", "silent", 503])
def test_a_dead_server_loses_nothing(project, server, command, impatient, fault):
    made_at = project.shell("git rev-parse HEAD").strip()
    impatient(fault)
    stages(command)
    single, sweep = command("run", "ours", "rules=default"), command(*SWEEP)
    assert "Fail:" in single.out
    assert sweep.out.count("not sent") == 2
    for done in (single, sweep, command("stage", "publish"), command("stage", "publish")):
        assert done.err.startswith("Warning: The tracking server http://127.0.0.1:")
    assert files_with(PASSWORD, project.root) == []

    made_by = time.time() * 1000
    project.set_run(model="v1")
    project.commit()
    shutil.rmtree(project.root / "outputs/ours")
    stages(command)
    impatient(None)
    assert "logged 2 earlier runs" in command("stage", "publish").out
    assert "earlier" not in command("stage", "publish").out

    *late, latest = runs = logged(server)
    assert [run.info.run_name for run in runs] == ["v2 rules=default", *SWEPT, "v2", "v1"]
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert {(run.data.tags["git.commit"], run.data.tags["git.dirty"]) for run in late} == {(made_at, "false")}
    assert max(run.info.end_time for run in late) < made_by < latest.info.start_time
    assert [run.data.tags["mlflow.parentRunId"] for run in runs[2:4]] == [runs[1].info.run_id] * 2
    command("compare", runs[2].info.run_id, runs[4].info.run_id, code=1)
    assert not list(project.root.glob("outputs/.unsent/*/*"))


def test_a_sweep_that_is_cut_off_again_and_again_is_logged_once(project, relay, server, command):
    relay.fail_from("runs/create", "hangs up")
    assert "Warning:" in command(*SWEEP).err
    stages(command)
    write(project.root / "data/runs/ours/results/candidate", EVENTS)
    for words, fault in [
        ("runs/create", 503),
        ("log-inputs", "hangs up"),
        ("observations.parquet", 502),
        ("runs/update", "hangs up"),
        ("POST /api/3.0/mlflow/traces", 503),
        ("/v1/traces", "hangs up"),
    ]:
        relay.recover()
        relay.fail_from(words, fault)
        assert "is not available" in command("stage", "publish").err
    relay.recover()
    command("run", "ours", "baseline=none")

    runs = logged(server)
    assert [run.info.run_name for run in runs] == [*SWEPT, "v2", "v2 baseline=none"]
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len(server.get_metric_history(runs[1].info.run_id, "dice/fg")) == 1
    assert_complete(traces_of(server, runs[3]))
    command("compare", runs[1].info.run_id, runs[2].info.run_id, code=1)


def test_a_slow_upload_is_waited_for_beyond_the_patience(project, relay, server, command, monkeypatch):
    def script(request):
        if request.startswith(UPLOAD) and request.endswith("bundle/result.json"):
            time.sleep(4)

    monkeypatch.setenv(PATIENCE_VARIABLE, "3")
    relay.script = script
    assert command("run", "ours").err == ""
    assert logged(server)[0].info.status == "FINISHED"


@pytest.mark.parametrize("fault", ["refusing", "silent", 503])
def test_a_promoted_baseline_on_a_dead_server_is_an_error(project, server, command, impatient, fault):
    command("run", "ours", "model=v1", "baseline=none")
    run_id = logged(server)[0].info.run_id
    command("promote", run_id)
    impatient(fault)
    for words in (["run", "ours", "baseline=promoted"], ["compare", run_id, run_id], ["promote", run_id]):
        assert "is not available" in command(*words, code=2).err
    assert not list(project.root.glob("outputs/ours/*/comparison/verdict.json"))


def test_a_download_that_falls_silent_times_out(project, relay, server, command, monkeypatch):
    command("run", "ours")
    run_id = logged(server)[0].info.run_id
    relay.fail_from(DOWNLOAD, "silent")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    assert "is not available" in command("compare", run_id, run_id, code=2).err


def test_a_wrong_password_is_an_error_and_the_result_is_kept(project, relay, server, command, monkeypatch):
    for wrong, message in (("made-up-wrong", "401"), ("made-up/wrong", "Percent-encode")):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri.replace(PASSWORD, wrong))
        assert message in command("run", "ours", code=2).err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.uri)
    command("run", "ours")
    assert len(logged(server)) == 3


def test_what_the_server_is_owed_outlasts_a_shell_without_it(
    project, server, command, impatient, monkeypatch, empty_store
):
    impatient("refusing")
    command("run", "ours")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    shutil.copy(empty_store, project.root)
    for _ in range(2):
        command("run", "ours", "model=v1")
    assert [run.info.run_name for run in project.logged()] == ["v2", "v1", "v1"]

    project.write("outputs/.unsent/damaged/submission.json", "{")
    impatient(None)
    assert "damaged could not be sent" in command("run", "ours", "baseline=none").err
    assert [run.info.run_name for run in logged(server)] == ["v2", "v2 baseline=none"]


def test_the_database_may_be_named_directly(project, database, server, command, monkeypatch):
    dead = f"postgresql+psycopg2://mlflow@{HOST}:{free_port()}/postgres?password={DATABASE_PASSWORD}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", dead)
    assert "Connection refused" in command("run", "ours").err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    command("run", "ours", "model=v1")
    assert [run.info.run_name for run in logged(server)] == ["v2", "v1"]


def crowd(folders):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("crowd.py"), *folders], capture_output=True
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")


def assert_all_eight(runs):
    assert sorted(run.data.metrics["eval.tolerance_mm"] for run in runs) == list(range(8))
    assert {(run.info.status, len(run.inputs.dataset_inputs)) for run in runs} == {("FINISHED", 1)}


def test_eight_projects_log_to_an_empty_server_at_once(project, url, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
    monkeypatch.setenv(PATIENCE_VARIABLE, "60")
    crowd([shutil.copytree(project.root, project.root.with_name(str(number))) for number in range(8)])
    assert_all_eight(logged(server))


def test_eight_processes_log_to_an_empty_file_at_once(project):
    crowd([project.root] * 8)
    assert_all_eight(project.logged())
