import math
import signal

import pytest
from mlflow.utils.validation import _validate_metric_name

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
