import pytest
import yaml

from cohortgate import InputError
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.plan import OperatedModel
from cohortgate.results.registry import NAMES, load_task
from tests.projects import REPOSITORY

SHIPPED_RUNS = yaml.safe_load((REPOSITORY / "params.yaml").read_text())["runs"]


@pytest.mark.parametrize("name", SHIPPED_RUNS)
def test_every_shipped_run_composes(name, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    config, _ = compose(name)
    assert (config.task, config.candidate.name) == (SHIPPED_RUNS[name]["task"], SHIPPED_RUNS[name]["model"])


@pytest.mark.parametrize("path", sorted((REPOSITORY / "conf/model").iterdir()), ids=lambda path: path.stem)
def test_every_shipped_model_is_valid(path):
    system = OperatedModel.from_config(path.stem, yaml.safe_load(path.read_text()), source=path.name)
    assert system.predictions or system.call


@pytest.mark.parametrize("task", NAMES)
def test_conf_lists_every_option_at_its_default(task):
    listed = yaml.safe_load((REPOSITORY / f"conf/eval/{task}.yaml").read_text())
    options = load_task(task).options
    assert listed == dict.fromkeys(options.model_fields) | options().model_dump(mode="json")


def test_the_baseline_shares_the_definition_and_keeps_its_own_operating_point(project):
    project.write("conf/model/v2.yaml", {"predictions": "data/v2", "eval": {"prediction_scale": 63}})
    project.set_run(eval={"tolerance_mm": 0, "missing": "empty"})
    config, _ = compose("ours")
    keys = ["tolerance_mm", "prediction_scale", "missing"]
    assert [config.candidate.options[key] for key in keys] == [0, 63, "empty"]
    assert [config.baseline.options[key] for key in keys] == [0, None, "error"]
    assert config.candidate.label == "v2 missing=empty"


def test_a_sentinel_keeps_its_leading_zero(project):
    project.write("conf/rules/ours.yaml", "sentinels: [010]")
    assert compose("ours")[0].rules == {"sentinels": ["010"]}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("params.yaml", {}, "params.yaml names no runs"),
        ("params.yaml", {"runs": {"a b": {}}}, "Use letters, digits"),
        ("params.yaml", {"runs": {"ours": {"task": "segmentation"}}}, "run ours: dataset is missing"),
        ("conf/dataset/ours.yaml", {"references": "x"}, "conf/dataset/ours.yaml: .*Did you mean 'reference'"),
        ("conf/dataset/ours.yaml", "reference: [", "cannot be composed"),
        ("conf/model/v2.yaml", {"eval": {}}, "conf/model/v2.yaml: give either `predictions`"),
        ("conf/rules/ours.yaml", {"requires": []}, "conf/rules/ours.yaml: .*Did you mean 'require'"),
    ],
)
def test_a_mistake_names_its_file(project, file, content, message):
    project.write(file, content)
    with pytest.raises(InputError, match=message):
        compose("ours")


def test_a_baseline_interpolates_its_own_values(project):
    for name in ("v1", "v2"):
        project.write(
            f"conf/model/{name}.yaml", {"_target_": "a.b", "tag": name, "weights": "${model.tag}.pt"}
        )
    config, _ = compose("ours")
    assert [system.call["weights"] for system in config.systems.values()] == ["v2.pt", "v1.pt"]

    project.write("conf/model/v1.yaml", {"predictions": "data/${hydra:runtime.choices.model}"})
    with pytest.raises(InputError, match="which is the candidate"):
        compose("ours")
