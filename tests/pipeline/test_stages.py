import os
import re

import pytest

from tests.projects import RUN, rod
from tests.volumes import write_label_map

pytestmark = pytest.mark.slow


def recomputed(output):
    """`corpus` only hashes and `publish` only looks for what is missing, and both always run."""
    return set(re.findall(r"Running stage '(\w+)", output)) - {"corpus", "publish"}


def test_dvc_recomputes_exactly_what_changed(project):
    assert recomputed(project.warm_shell("dvc repro")) == {"predict", "score", "compare"}
    assert "fail" in project.shell("dvc metrics show")
    project.commit()

    assert recomputed(project.warm_shell("dvc repro")) == set()
    assert project.shell("git status --porcelain") == ""
    assert len(project.logged()) == 1

    assert recomputed(project.warm_shell("dvc exp run -S runs.ours.eval.tolerance_mm=3")) == {
        "score",
        "compare",
    }
    assert "nsd/fg" in project.shell("dvc metrics diff")
    assert project.logged()[-1].data.tags["dvc.experiment"]

    project.write("conf/rules/ours.yaml", {"require": [{"metric": "dice/fg", "margin": 0.5}]})
    assert recomputed(project.warm_shell("dvc repro")) == {"compare"}
    assert project.read("metrics/ours/gate.json")["verdict"] == "pass"


def test_an_edit_that_keeps_size_and_time_is_noticed(project, cli):
    table = project.root / "data/cohort.csv"
    cli("stage", "corpus", "ours")
    before, stat = project.read("data/runs/ours/inputs/score.json"), table.stat()
    table.write_text(table.read_text().replace("case-00,A", "case-00,B"))
    os.utime(table, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    cli("stage", "corpus", "ours")
    assert project.read("data/runs/ours/inputs/score.json") != before


def test_statistics_are_tracked_and_outdate_no_prediction(project, repro):
    project.set_run(eval={})
    repro()
    before = project.read("data/runs/ours/inputs/predict.json"), project.read("metrics/ours/scores.json")
    project.set_run(eval={"statistics": ["median"]})
    repro()
    assert project.read("data/runs/ours/inputs/predict.json") == before[0]
    scores, logged = project.read("metrics/ours/scores.json"), project.logged()[-1].data.metrics
    assert before[1].items() < scores.items()
    for name in ("hd95/fg.median", "hd95/fg.median.low", "hd95/fg.median.high"):
        assert scores[name] == logged[name]
    assert scores["hd95/fg.median.low"] < scores["hd95/fg.median.high"]


def test_a_statistic_can_be_an_override(project, cli):
    assert cli("run", "ours", "eval.statistics=[p5]").code == 0
    assert "dice/fg.p5.low" in project.logged()[0].data.metrics


def test_a_stage_run_alone_refuses_stale_inputs(project, cli, repro):
    repro()
    write_label_map(project.root / "data/v2/case-00.nii.gz", rod(3))
    cli("stage", "corpus", "ours")
    assert "was not scored from the present inputs" in cli("stage", "compare", "ours").err
    project.set_run(model="v1")
    assert "has changed since its corpus stage ran" in cli("stage", "score", "ours").err


def test_publish_logs_only_what_the_store_lacks(project, repro):
    assert "logged to MLflow" in repro().out
    assert "already in MLflow" in repro().out
    project.mlflow.delete_run(project.logged()[0].info.run_id)
    assert "logged to MLflow" in repro().out
    assert len(project.logged()) == 1


def test_publish_asks_the_store_only_after_a_change(project, cli, repro):
    def asks():
        return "Every result is already in MLflow" not in cli("stage", "publish").out

    repro()
    assert not asks()
    project.write("conf/rules/ours.yaml", {"require": [{"metric": "dice/fg", "margin": 0.5}]})
    assert "logged to MLflow" in repro().out
    project.write("params.yaml", {"runs": {"ours": RUN}, "log_baselines": True})
    assert (asks(), asks(), len(project.logged())) == (True, False, 3)
    (project.root / "outputs/.unsent/kept").mkdir(parents=True)
    assert asks()
    (project.root / "outputs/.unsent/kept").rmdir()
    (project.root / "mlflow.db").unlink()
    assert "logged to MLflow" in project.warm_shell("cohortgate stage publish")


def test_report_prints_the_last_results(project, cli, repro):
    assert "Run `dvc repro`" in cli("report").err
    repro()
    assert "Fail: 1 of 3 checks failed" in cli("report").out
    assert "Out of date" not in cli("report").out
    project.set_run(model="v1")
    assert "Out of date, since this changed: its candidate" in cli("report").out
    assert "is out of date" in cli("promote", "ours").err
