"""A run with goals and no baseline. `v1` has a Dice of 0.96, and `v2` has 0.67 at site B."""

import shutil
import zipfile

import pytest

pytestmark = pytest.mark.slow

GOAL = {"metric": "dice/fg", "at_least": 0.75, "by": "site"}


@pytest.fixture(autouse=True)
def _goals(project):
    project.write("conf/rules/ours.yaml", {"require": [GOAL, GOAL | {"statistic": "median", "by": []}]})
    project.set_run(baseline="none")


def test_dvc_repro_judges_the_run_and_every_command_takes_the_verdict(project, cli):
    project.warm_shell("dvc repro")
    assert project.read("metrics/ours/gate.json") == {"verdict": "fail", "difference": {}}
    assert "Checked v2 against its goals" in (project.root / "metrics/ours/verdict.md").read_text()
    (run,) = project.logged()
    assert (run.data.tags["verdict"], run.data.params["baseline"]) == ("fail", "null")
    assert not [name for name in run.data.metrics if "diff" in name]
    assert "comparison/report.html" in [
        own.path for own in project.mlflow.list_artifacts(run.info.run_id, "comparison")
    ]

    assert "dice/fg in site = B" in cli("report").out.splitlines()[-2]
    shutil.copytree("data/runs/ours/results/candidate", "ours")  # The run's name wins over a folder's.
    done = cli("check", "ours")
    assert (done.code, done.out.startswith("ours: Fail:")) == (1, True)
    assert cli("check", run.info.run_id, "--rules", "conf/rules/ours.yaml").code == 1
    assert "--rules FILE" in cli("check", run.info.run_id).err

    digest = cli("report", "--evidence", "--out", "a.zip").out.split()[-1]
    assert cli("report", "--verify", "a.zip", "--digest", digest).code == 0
    assert not [name for name in zipfile.ZipFile("a.zip").namelist() if "baseline" in name]
    assert "Its own verdict was fail" in cli("promote", "ours").out


def test_a_sweep_has_a_verdict_for_each_model(project, cli):
    done = cli("run", "ours", "-m", "model=v1,v2")
    assert "This cohort has judged 2 candidates" in done.out
    verdicts = {run.info.run_name: run.data.tags.get("verdict") for run in project.logged()}
    assert (verdicts["v2"], verdicts["v1"] in ("pass", "inconclusive")) == ("fail", True)


@pytest.mark.parametrize(("baseline", "more"), [("none", {"watch": {"metric": "dice/fg"}}), ("promoted", {})])
def test_goals_that_are_left_unjudged_are_named(project, cli, repro, baseline, more):
    project.write("conf/rules/ours.yaml", {"require": GOAL, **more})
    project.set_run(baseline=baseline)
    repro()
    recorded = project.read("metrics/ours/verdict.json")
    assert recorded["verdict"] is None
    said = [
        cli("stage", "compare", "ours").err,
        cli("report").out,
        cli("run", "ours", "-m", "model=v1,v2").out,
    ]
    for text in (recorded["reason"], *said):
        assert text.count("The goals for dice/fg in conf/rules/ours.yaml were not judged") == 1


def test_a_runs_name_is_no_result(cli):
    done = cli("check", "ours", "--rules", "conf/rules/ours.yaml")
    assert (done.code, "data/runs/ours/results/candidate" in done.err) == (2, True)
