import shutil
from pathlib import Path

import hydra
import pytest

from tests.own_source import edit_source  # noqa: F401
from tests.projects import Project


@pytest.fixture
def project(tmp_path, monkeypatch, request):
    """Only a slow test gets an MLflow store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hydra, "compose", compose_once)
    if request.node.get_closest_marker("slow"):
        shutil.copy(request.getfixturevalue("empty_store"), tmp_path)
    else:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", "mark-this-test-slow:")
    return Project.create(tmp_path)


def compose_once(name, overrides, *, compose=hydra.compose, composed={}, **options):  # noqa: B006
    """Hydra's result depends only on conf/ and the overrides, and is a quarter of these tests' time."""
    files = tuple((path, path.read_bytes()) for path in sorted(Path("conf").rglob("*.yaml")))
    if (key := (name, *overrides, files)) not in composed:
        composed[key] = compose(name, overrides, **options)
    return composed[key]


@pytest.fixture
def repro(project, cli):
    """The stages of `dvc repro`, in this process and without DVC."""

    def run(*, publish=True):
        stages = [[stage, "ours"] for stage in ("corpus", "predict", "score", "compare")]
        for words in stages + [["publish"]] * publish:
            done = cli("stage", *words)
            assert done.code == 0, done.err
        return done

    return run
