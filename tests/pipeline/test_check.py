import shutil
from xml.etree import ElementTree as ET

import pytest
from dvc.repo import Repo

from tests.projects import rod
from tests.volumes import write_label_map

pytestmark = pytest.mark.slow


@pytest.fixture
def repro(repro):
    """With dvc.lock written, as `dvc repro` leaves it."""

    def run(*, publish=False):
        repro(publish=publish)
        with Repo() as repo:
            repo.commit(force=True)

    return run


def margin(amount):
    return {"require": [{"metric": "dice/fg", "margin": amount}]}


@pytest.mark.parametrize(("amount", "code"), [(0.5, 0), (0.01, 1), (0.15, 3)])
def test_the_exit_code_is_the_verdict(project, cli, repro, amount, code):
    """The true loss is 0.147."""
    project.write("conf/rules/ours.yaml", margin(amount))
    repro()
    assert cli("check", "--markdown", "out/summary.md", "--junit", "out/junit.xml").code == code
    assert "| dice/fg | whole cohort |" in (project.root / "out/summary.md").read_text()
    assert ET.parse(project.root / "out/junit.xml").getroot().get("failures") == str(min(code, 1))


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"baseline": "none"}, 3),
        ({"baseline": "promoted", "rules": None}, 3),
        ({"baseline": None, "rules": None}, 0),
    ],
)
def test_rules_need_a_baseline(project, cli, repro, changes, code):
    project.set_run(**changes)
    repro()
    assert cli("check").code == code


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda p: p.write("conf/rules/ours.yaml", margin(0.9)), "its rules"),
        (lambda p: p.set_run(model="v1"), "its candidate"),
        (lambda p: p.set_run(baseline_eval={"missing": "empty"}), "its baseline"),
        (lambda p: write_label_map(p.root / "data/labels/case-00.nii.gz", rod(3)), "data/labels"),
        (lambda p: write_label_map(p.root / "data/v1/case-00.nii.gz", rod(3)), "data/v1"),
        (lambda p: (p.root / "metrics/ours/verdict.json").unlink(), "verdict.json is missing"),
        (lambda p: (p.root / "dvc.lock").unlink(), "dvc.lock has no record"),
        (lambda p: p.write("metrics/ours/verdict.json", "<<<<<<< HEAD"), "metrics/ours/verdict.json"),
    ],
)
def test_an_old_or_missing_verdict_exits_2(project, cli, repro, change, named):
    repro()
    change(project)
    done = cli("check", "--junit", "junit.xml")
    assert (done.code, named in done.out) == (2, True), done.out
    assert ET.parse("junit.xml").getroot().get("errors") == "1"


def test_a_promotion_outdates_the_verdict(project, cli, repro):
    project.set_run(baseline="promoted")
    repro(publish=True)
    cli("promote", "ours")
    assert "baselines.json" in cli("check").out
    repro()
    assert cli("check").code == 0


def test_an_unknown_run_exits_2(project, cli):
    done = cli("check", "our")
    assert (done.code, "Did you mean 'ours'?" in done.out) == (2, True)


def test_a_clone_without_data_sees_new_labels_and_an_edited_verdict(project, cli):
    project.warm_shell("dvc add data/labels && dvc repro")
    project.commit()
    write_label_map(project.root / "data/labels/case-00.nii.gz", rod(3))
    assert "Keep the change with `dvc add data/labels`" in cli("stage", "corpus", "ours").err
    project.shell("dvc add data/labels")
    for name in ("labels", "v1", "v2", "runs"):
        shutil.rmtree(project.root / "data" / name)
    assert "recorded: data/labels.dvc." in cli("check").out

    project.shell("git checkout data/labels.dvc")
    done = cli("check")
    assert (done.code, "Absent here" in done.out) == (1, True)

    verdict = project.root / "metrics/ours/verdict.json"
    verdict.write_text(verdict.read_text().replace('"fail"', '"pass"'))
    assert "recorded: metrics/ours/verdict.json." in cli("check").out
