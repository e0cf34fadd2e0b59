"""The commands in the README and the docs, run in order in a copy of the repository."""

import json
import shutil
import subprocess

import pandas as pd
import pytest

from cohortgate.formats.documents import read_yaml
from cohortgate.pipeline.stages.recorded import tracked_scores
from cohortgate.results.result import read_summary
from tests.manual import examples
from tests.privacy.connections import events, watched
from tests.privacy.watch.sitecustomize import is_loopback
from tests.projects import REPOSITORY, Project

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def connection_log(tmp_path_factory):
    return tmp_path_factory.mktemp("watch") / "connections.jsonl"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, connection_log):
    project = Project(tmp_path_factory.mktemp("demo"))
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=REPOSITORY, text=True).splitlines():
        if (REPOSITORY / name).is_file():
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, project.root / name)
    project.commit()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COHORTGATE_CACHE", str(tmp_path_factory.mktemp("cases")))
        project.printed = project.shell(watched("cohortgate demo", connection_log))
        yield project


def test_the_demo_leaves_a_clean_tree_whose_verdicts_hold(demo):
    assert demo.shell("git status --porcelain") == ""
    assert "Changed since" not in demo.warm_shell("cohortgate check", 1)


def test_the_demo_shows_its_progress_and_then_one_screen(demo):
    progress, _, verdicts = demo.printed.partition("  publish\n")
    assert "  score@nodules\n" in progress
    assert len(progress.splitlines()) < 50
    assert len(verdicts.splitlines()) <= 36
    assert all(name in verdicts for name in read_yaml(demo.root / "params.yaml")["runs"])


def test_the_demo_ranks_its_first_runs_models(demo):
    ranking = json.loads((demo.root / "outputs/ranking/ranking.json").read_text())
    assert [place["name"] for place in ranking["overall"]] == ["reader", "reader-half-grid"]


def test_the_demo_opens_no_connection_beyond_loopback(demo, connection_log):
    seen = events(connection_log)
    for command in ("dvc repro", "stage train", "stage predict", "stage score", "stage publish"):
        assert any(command in event["command"] for event in seen)
    assert [event for event in seen if "host" in event and not is_loopback(event["host"])] == []


def test_the_demo_gives_the_recorded_results(demo):
    recorded = sorted(path.relative_to(REPOSITORY) for path in REPOSITORY.glob("metrics/*/scores.json"))
    runs = sorted(demo.root.glob("data/runs/*"))
    assert [path.parent.name for path in recorded] == [run.name for run in runs]
    for path, run in zip(recorded, runs, strict=True):
        found = pd.Series(tracked_scores(read_summary(run / "results/candidate")), dtype=float)
        pd.testing.assert_series_equal(found, pd.Series(demo.read(path), dtype=float), rtol=1e-9)


def test_the_demo_trains_about_as_well_as_recorded(demo):
    """Weights differ between machines, so no run of params.yaml has them, and their scores are kept apart."""
    recorded = demo.read("metrics/training/held_out.json")["synthetic-phantoms"]
    assert len(recorded) == 3
    for seed, scores in recorded.items():
        trained = read_summary(demo.root / "data/training/synthetic-phantoms" / seed)
        assert min(scores["dice/fg"], trained.metrics["dice/fg"].value) > 0.7


def test_the_shipped_unet_is_the_trained_one(demo):
    trained = demo.root / "data/training/synthetic-phantoms/seed0/model.yaml"
    assert read_yaml(trained) == read_yaml(REPOSITORY / "conf/model/unet.yaml")


@pytest.fixture(scope="module")
def nodules(demo, tmp_path_factory):
    """A copy of the run that the manual's DVC experiment replaces."""
    return shutil.copytree(demo.root / "data/runs/nodules", tmp_path_factory.mktemp("kept") / "nodules")


@pytest.mark.parametrize(
    "document",
    list(filter(examples.runs_anything, examples.PAGES)),
    ids=lambda page: f"{page.parent.name}/{page.stem}",
)
def test_examples_run(demo, nodules, document):
    try:
        examples.run(document, demo)
    finally:
        demo.shell("git checkout -q . && git clean -ffdq && rm -rf results")
        if "dvc exp run" in document.read_text():
            shutil.rmtree(demo.root / "data/runs/nodules")
            shutil.copytree(nodules, demo.root / "data/runs/nodules")
