"""Rank the runs of a sweep, from its folders and from MLflow."""

import json

import pytest

pytestmark = pytest.mark.slow


def test_a_sweep_ranks_alike_from_its_folder_its_parent_run_and_its_experiment(project, cli):
    assert cli("run", "ours", "-m", "model=v1,v2", "baseline=v1,none").code == 0
    parent, *runs = project.logged()
    dice = {run.data.params["model"]: run.data.metrics["dice/fg"] for run in runs}
    ids = [run.info.run_id for run in runs if run.info.run_name in dice]
    for words in (["outputs/ours"], [parent.info.run_id], ["mlflow:ours"], ids):
        done = cli("rank", "--metric", "dice/fg", *words, "--out", "ranking")
        assert done.code == 0, done.err
        order = json.loads((project.root / "ranking/ranking.json").read_text())["contests"]["dice/fg"]
        assert [place["name"] for place in order] == ["v1", "v2"]
        assert {place["name"]: place["value"] for place in order} == pytest.approx(dice)
    assert "Did you mean 'ours'" in cli("rank", "mlflow:our", "--out", "ranking").err
