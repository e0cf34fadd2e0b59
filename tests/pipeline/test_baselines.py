from datetime import datetime

import pytest

from tests.projects import CASES, rod
from tests.volumes import write_label_map

pytestmark = pytest.mark.slow


def add_model(project, name, length):
    for number, case in enumerate(CASES):
        write_label_map(project.root / f"data/{name}/{case}.nii.gz", rod(length - number % 2))
    project.write(f"conf/model/{name}.yaml", {"predictions": f"data/{name}"})


def test_small_losses_cannot_add_up_unseen(project, cli, repro):
    project.write("conf/rules/ours.yaml", {"require": [{"metric": "dice/fg", "margin": 0.07}]})
    project.set_run(model="v1", baseline="promoted")
    repro()
    assert project.read("metrics/ours/verdict.json")["verdict"] is None

    for name, length in (("v3", 17), ("v4", 15)):
        assert "is now the baseline" in cli("promote", "ours", "--reason", f"before {name}").out
        add_model(project, name, length)
        project.set_run(model=name, baseline="promoted")
        repro()
        verdict = project.read("metrics/ours/verdict.json")
        assert verdict["verdict"] == "pass"

    history = verdict["history"]
    assert verdict["baseline"][0]["name"].startswith("v3")
    assert history["first_baseline"]["name"].startswith("v1")
    assert history["since_first"][0]["difference"] == pytest.approx(
        (30 / 35 + 28 / 34 - 38 / 39 - 36 / 38) / 2
    )
    assert (history["promotions"], history["candidates_judged"]) == (2, 2)

    first, second = project.read("baselines.json")["promotions"]
    assert (second["by"], second["reason"], second["verdict"]) == ("Tester", "before v4", "pass")
    assert datetime.fromisoformat(first["at"]) <= datetime.fromisoformat(second["at"])


def test_a_baseline_holds_only_for_its_cohort_and_definition(project, cli):
    cli("run", "ours", "model=v1")
    run_id = project.logged()[0].info.run_id
    cli("promote", run_id, "--by", "The release board")
    assert "is already the baseline" in cli("promote", run_id).out
    assert [entry["by"] for entry in project.read("baselines.json")["promotions"]] == ["The release board"]

    assert "Fail:" in cli("run", "ours", "baseline=promoted").out
    assert (
        "No baseline has been promoted" in cli("run", "ours", "baseline=promoted", "eval.tolerance_mm=5").out
    )

    project.mlflow.delete_run(run_id)
    lost = cli("run", "ours", "baseline=promoted")
    assert (lost.code, "which this MLflow store does not have" in lost.err) == (2, True)


def test_only_a_finished_run_with_a_result_is_promoted(project, cli):
    assert "has no result in MLflow yet" in cli("promote", "ours").err
    cli("run", "ours", "-m", "model=v1,v2")
    sweep, killed, _ = (run.info.run_id for run in project.logged())
    project.mlflow.update_run(killed, status="RUNNING")
    assert "choose one of its runs" in cli("promote", sweep).err
    assert "is RUNNING" in cli("promote", killed).err
    assert project.read("baselines.json")["promotions"] == []


def test_promoting_makes_dvc_compare_again(project):
    project.set_run(baseline="promoted")
    project.warm_shell("dvc repro && cohortgate promote ours")
    output = project.warm_shell("dvc repro")
    assert "Running stage 'compare@ours'" in output
    assert "Running stage 'score@ours'" not in output
    assert project.read("metrics/ours/gate.json")["verdict"] == "pass"


def test_a_name_promotes_its_own_run_and_any_whole_copy_serves(project, cli, repro):
    repro()
    cli("run", "ours", "baseline=none")
    own, _ = (run.info.run_id for run in project.logged())
    cli("promote", "ours")
    (promotion,) = project.read("baselines.json")["promotions"]
    assert (promotion["run_id"], promotion["verdict"]) == (own, "fail")

    (project.root / "mlruns/ours" / own / "artifacts/bundle/result.json").unlink()
    assert cli("run", "ours", "model=v1", "baseline=promoted").code == 0
