import itertools
import sys

import pytest

from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.plan import Plan

NAMES = (f"own_model_{number}" for number in itertools.count())


@pytest.fixture
def module(project, monkeypatch):
    """A name that no earlier test has imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    return next(NAMES)


@pytest.mark.parametrize(
    "edited",
    [
        "{}/inner.py",
        "layers.py",
        "nested.py",
        "home/weights.pt",
        "maps/a/x.txt",
        "deep/a/b/x.bin",
        "more.txt",
    ],
)
def test_whatever_a_model_reads_outdates_its_predictions(project, module, monkeypatch, edited):
    monkeypatch.setenv("HOME", str(project.root / "home"))
    project.write(f"{module}/__init__.py", "from .inner import predict")
    project.write(f"{module}/inner.py", "def predict():\n    import layers\n")
    for name in ("layers.py", "nested.py", "home/weights.pt", "maps/a/x.txt", "deep/a/b/x.bin", "more.txt"):
        project.write(name, "")
    arguments = {
        "weights": "~/weights.pt",
        "maps": "maps/{case}/x.txt",
        "deep": "deep/**/*.bin",
        "prompt": "{text}",
    }
    nested = {"net": {"_target_": "nested.build"}, "depends_on": "more.txt"}
    project.write("conf/model/v2.yaml", {"_target_": f"{module}.predict", **arguments, **nested})

    def stamp():
        return Plan.of(compose("ours")[0]).stamp("candidate")

    before = stamp()
    project.write("unrelated.py", "# changed")
    assert stamp() == before
    project.write(edited.format(module), "# changed")
    assert stamp() != before


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def predict(dataset, out, lenght): pass", "unexpected keyword argument 'length'"),
        ("def predict(**_): 1 / 0", "ZeroDivisionError"),
        ("def predict(**_): raise SystemExit(0)", "SystemExit"),
        ("def predict(**_): return {'a': 1}", "returned {'a': 1}"),
        ("def predict(**_): return 'data/v1'", "returned 'data/v1'"),
        ("def predict(:", "Error loading"),
    ],
)
def test_a_model_that_fails_is_named(project, cli, module, body, message):
    project.write(f"{module}.py", body)
    project.write("conf/model/v2.yaml", {"_target_": f"{module}.predict", "length": 1})
    done = cli("run", "ours")
    assert (done.code, "conf/model/v2.yaml" in done.err, message in done.err) == (2, True, True), done.err


@pytest.mark.slow
def test_the_predict_stage_finds_a_module_in_the_root(project, module):
    project.write(f"{module}.py", "def predict(dataset, out): (out / 'done').touch()")
    project.write("conf/model/v2.yaml", {"_target_": f"{module}.predict"})
    project.shell("cohortgate stage corpus ours && cohortgate stage predict ours")
    assert (project.root / "data/runs/ours/predictions/candidate/files/done").exists()
