import subprocess
import sys

import pytest

from cohortgate.pipeline.runs import config, last_config
from tests.projects import rod
from tests.volumes import write_label_map


@pytest.fixture
def plan(project, cli):
    def corpus():
        assert cli("stage", "corpus", "ours").code == 0
        return project.read("data/runs/ours/inputs/plan.json")

    return corpus


def test_an_unchanged_run_imports_no_heavy_library(project, plan):
    first = plan()
    script = (
        "import sys; from cohortgate.pipeline.stages.planning import corpus, predict; "
        "corpus('ours'); predict('ours'); print(*{'hydra', 'numpy', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True).strip() == ""
    assert project.read("data/runs/ours/inputs/plan.json") == first


@pytest.mark.parametrize(
    "change",
    [
        lambda project: project.set_run(eval={"tolerance_mm": 2.0}),
        lambda project: project.write("conf/model/v2.yaml", {"predictions": "data/v1"}),
        lambda project: project.write("conf/rules/ours.yaml", {"watch": [{"metric": "dice/fg"}]}),
        lambda project: write_label_map(project.root / "data/v2/case-00.nii.gz", rod(3)),
    ],
)
def test_a_change_gives_the_plan_that_a_fresh_project_would(project, plan, change, monkeypatch):
    before = plan()
    change(project)
    after = plan()
    monkeypatch.setattr(last_config, "_sources", lambda: None)
    assert before != after == plan()


def test_a_file_that_an_option_names_is_hashed_every_time(project, plan):
    project.write("data/dataset.json", '{"labels": {"background": 0, "rod": 1}}')
    project.set_run(eval={"labels": "data/dataset.json"})
    before = plan()
    project.write("data/dataset.json", '{"labels": {"background": 0, "bar": 1}}')
    assert plan()["option_files"] != before["option_files"]


def test_the_environment_is_read_every_time(project, plan, monkeypatch):
    project.write("conf/model/v2.yaml", {"predictions": "${oc.env:PREDICTIONS}"})
    for folder in ("data/v1", "data/v2"):
        monkeypatch.setenv("PREDICTIONS", folder)
        assert plan()["config"]["candidate"]["predictions"] == folder


def test_a_project_that_reaches_outside_conf_keeps_nothing(project, plan):
    project.write("conf/model/v2.yaml", {"predictions": "data/../data/v2"})
    plan()
    assert not (project.root / "outputs/.composed").exists()


def test_an_upgrade_or_a_damaged_copy_composes_again(project, plan, monkeypatch):
    first, calls, compose = plan(), [], config.compose
    monkeypatch.setattr(config, "compose", lambda name: calls.append(name) or compose(name))
    assert (plan(), calls) == (first, [])
    (kept,) = (project.root / "outputs/.composed").iterdir()
    kept.write_text("{")
    assert (plan(), calls) == (first, ["ours"])
    monkeypatch.setattr(last_config, "source_digest", lambda: "newer")
    assert (plan(), calls) == (first, ["ours", "ours"])


def test_rules_that_lie_outside_the_project_are_read_every_time(project, plan, tmp_path_factory):
    shared = tmp_path_factory.mktemp("team") / "strict"
    project.set_run(rules=str(shared))
    for margin in (0.2, 0.01):
        shared.with_suffix(".yaml").write_text(f"require: [{{metric: dice/fg, margin: {margin}}}]")
        assert plan()["config"]["rules"]["require"][0]["margin"] == margin


def test_a_hidden_file_of_configuration_counts(project, plan):
    project.write("conf/model/v2.yaml", {"defaults": [".local@_here_"]})
    for folder in ("data/v1", "data/v2"):
        project.write("conf/model/.local.yaml", {"predictions": folder})
        assert plan()["config"]["candidate"]["predictions"] == folder
