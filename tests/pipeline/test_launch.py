import errno
import os

import pytest

from tests.projects import rod
from tests.volumes import write_label_map

pytestmark = pytest.mark.slow

# Rods of 19, 18 and 10 voxels against one of 20.
V1_DICE = (38 / 39 + 36 / 38) / 2
V2_DICE = (V1_DICE + 20 / 30) / 2

SHORTEN = """
from pathlib import Path
from tests.projects import rod
from tests.volumes import write_label_map

def predict(dataset, out, length):
    with open("calls.txt", "a") as calls:
        calls.write(f"{length}\\n")
    for path in Path(dataset.reference).iterdir():
        write_label_map(out / path.name, rod(length))
"""


def test_a_run_logs_its_provenance_and_exits_0_whatever_its_verdict(project, cli):
    done = cli("run", "ours")
    assert done.code == 0
    assert "Fail: 1 of 3 checks failed: dice/fg in site = B." in done.out

    (run,) = project.logged()
    (result,) = project.root.glob("outputs/ours/*/results/candidate/result.json")
    fingerprints, tags, metrics = project.read(result)["fingerprints"], run.data.tags, run.data.metrics
    assert {role: tags[f"fingerprint.{role}"] for role in fingerprints} == fingerprints
    assert tags["git.commit"] == project.shell("git rev-parse HEAD").strip()
    assert (tags["git.dirty"], tags["verdict"], len(tags["corpus"])) == ("false", "fail", 64)
    assert tags["version.numpy"]
    assert fingerprints["cohort"].startswith(run.inputs.dataset_inputs[0].dataset.digest)
    assert metrics["dice/fg.low"] < metrics["dice/fg"] == pytest.approx(V2_DICE)
    assert metrics["dice/fg.diff_high"] > metrics["dice/fg.diff"] == pytest.approx(V2_DICE - V1_DICE)
    artifacts = {artifact.path for artifact in project.mlflow.list_artifacts(run.info.run_id)}
    assert artifacts == {"baseline", "bundle", "comparison", "config.json", "packages.txt"}


def test_an_uncommitted_change_is_flagged(project, cli):
    project.set_run(baseline=None)
    cli("run", "ours")
    assert project.logged()[0].data.tags["git.dirty"] == "true"


def test_the_command_line_wins_and_zero_is_honoured(project, cli):
    cli("run", "ours", "model=v1", "eval.tolerance_mm=0", "eval.labels={1:rod}", "baseline=none")
    (run,) = project.logged()
    assert run.data.metrics["eval.tolerance_mm"] == 0
    assert run.data.metrics["dice/rod"] == pytest.approx(V1_DICE)
    assert "verdict" not in run.data.tags


def test_a_sweep_predicts_once_for_each_model_and_never_scores_stale_files(project, cli):
    project.write("shorten.py", SHORTEN)
    project.write("conf/model/v3.yaml", {"_target_": "shorten.predict", "length": 1})
    done = cli("run", "ours", "-m", "model=v3", "model.length=5,20", "eval.tolerance_mm=1,2")
    assert done.code == 0, done.err

    parent, *runs = project.logged()
    assert {run.data.tags["mlflow.parentRunId"] for run in runs} == {parent.info.run_id}
    assert [run.data.metrics["dice/fg"] for run in runs] == pytest.approx([0.4, 0.4, 1, 1])
    assert len({run.info.run_name for run in runs}) == 4
    assert (project.root / "calls.txt").read_text().split() == ["5", "20"]


def test_one_bad_job_does_not_lose_the_others(project, cli):
    (project.root / "data/v2/case-03.nii.gz").unlink()
    done = cli("run", "ours", "-m", "model=v2,v1")
    assert done.code == 2
    assert "data/v2 has no prediction for 1 case: case-03" in done.err
    assert [run.info.run_name for run in project.logged()[1:]] == ["v1"]


def test_the_joblib_launcher_logs_every_job_to_an_empty_store(project):
    (project.root / "mlflow.db").unlink()
    project.warm_shell("cohortgate run ours -m model=v1,v2 hydra/launcher=joblib hydra.launcher.n_jobs=2")
    values = {run.info.run_name: run.data.metrics["dice/fg"] for run in project.logged()[1:]}
    assert values == pytest.approx({"v1": V1_DICE, "v2": V2_DICE})


def test_run_ids_are_compared_and_one_changed_voxel_is_refused(project, cli):
    cli("run", "ours", "model=v1")
    cli("run", "ours")
    write_label_map(project.root / "data/labels/case-07.nii.gz", rod(21))
    cli("run", "ours")
    old, new, relabelled = (run.info.run_id for run in project.logged())

    assert cli("compare", old, new).code == 1
    refused = cli("compare", old, relabelled)
    assert refused.code == 2
    assert "whose reference differs: case-07" in refused.err
    assert "MLflow has no run" in cli("compare", old, "0" * 32).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["our"], "Did you mean 'ours'?"),
        (["ours", "model=v22"], "conf/model/v22.yaml does not exist. Did you mean 'v2'?"),
        (["ours", "rules=our"], "conf/rules/our.yaml does not exist"),
        (["ours", "eval.tolerence_mm=1"], "Did you mean 'tolerance_mm'?"),
        (["ours", "eval.tolerance_mm=wide"], "tolerance_mm"),
        (["ours", "colour=red"], "colour"),
        (["ours", "model=v1,v2"], "--multirun"),
        (["ours", "dataset.cohort=gone.csv"], "gone.csv does not exist"),
    ],
)
def test_bad_input_exits_2(project, cli, words, message):
    done = cli("run", *words)
    assert done.code == 2
    assert message in done.err
    assert "Traceback" not in done.err


def test_outside_a_project(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    assert "is not a cohortgate project" in cli("run", "ours").err


def test_a_sweep_over_the_comparison_names_its_runs(project, cli):
    assert cli("run", "ours", "-m", "baseline=v1,none", "rules=ours,default").code == 0
    assert {run.info.run_name: run.data.tags.get("verdict") for run in project.logged()[1:]} == {
        "v2": "fail",
        "v2 rules=default": "fail",
        "v2 baseline=none": None,
        "v2 baseline=none rules=default": None,
    }


def test_hydras_own_flags_reach_it(project, cli, monkeypatch):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")
    done = cli("run", "ours", "model=v1", "--cfg", "job")
    assert (done.code, "predictions: data/v1" in done.out) == (0, True)
    assert not list(project.root.glob("outputs/ours/*"))


@pytest.mark.parametrize("given", [["hydra.mode=MULTIRUN"], []])
def test_hydras_mode_starts_a_sweep_as_the_flag_does(project, cli, given):
    if not given:
        config = (project.root / "conf/config.yaml").read_text()
        project.write("conf/config.yaml", config.replace("\nhydra:\n", "\nhydra:\n  mode: MULTIRUN\n"))
    done = cli("run", "ours", *given, "eval.tolerance_mm=1,wide,2")
    assert (done.code, "Error in job [1]" in done.err) == (2, True)
    assert [run.info.run_name for run in project.logged()] == [
        "sweep eval.tolerance_mm=1,wide,2",
        "v2 tolerance_mm=1",
        "v2 tolerance_mm=2",
    ]


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS, errno.ENOSPC])
@pytest.mark.parametrize(
    "call", ["tempfile.TemporaryDirectory", "cohortgate.pipeline.runs.launch._predicted"]
)
def test_a_disk_that_refuses_is_bad_input_before_a_job_and_within_one(project, cli, monkeypatch, code, call):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code), "outputs/x")

    monkeypatch.setattr(call, refuse)
    done = cli("run", "ours")
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert f"outputs/x cannot be used: {os.strerror(code)}." in done.err


def test_a_run_that_is_repeated_keeps_the_users_files(project, cli):
    cli("run", "ours")
    (folder,) = project.root.glob("outputs/ours/*")
    notes = [folder / "comparison/notes.txt", folder / "results/candidate/notes.txt"]
    for path in notes:
        path.write_text("mine")
    assert cli("run", "ours").code == 0
    assert [path.read_text() for path in notes] == ["mine", "mine"]
