import shutil

import pytest

from tests.own_source import edit_source  # noqa: F401
from tests.projects import Project


@pytest.fixture
def project(tmp_path, monkeypatch, empty_store):
    monkeypatch.chdir(tmp_path)
    shutil.copy(empty_store, tmp_path)
    return Project.create(tmp_path)


@pytest.fixture
def repro(project, cli):
    """The stages of `dvc repro`, in this process and without DVC."""

    def run():
        for words in (
            ["corpus", "ours"],
            ["predict", "ours"],
            ["score", "ours"],
            ["compare", "ours"],
            ["publish"],
        ):
            done = cli("stage", *words)
            assert done.code == 0, done.err
        return done

    return run
