import json
import zipfile

import pytest

from tests.projects import CASES

pytestmark = pytest.mark.slow


def test_a_projects_evidence_is_of_its_current_verdicts(project, cli, repro):
    project.set_run(model="v1", baseline="promoted")
    repro()
    cli("promote", "ours")
    project.set_run(baseline="promoted")
    project.write("data/cohort.csv", "\n".join((project.root / "data/cohort.csv").read_text().split()[:-1]))
    assert "no verdict that holds" in cli("report", "--evidence").err

    project.warm_shell("dvc repro")
    digest = cli("report", "--evidence", "--out", "a.zip").out.split()[-1]
    assert cli("report", "--verify", "a.zip", "--digest", digest).code == 0
    with zipfile.ZipFile("a.zip") as archive:
        manifest, excluded = (json.loads(archive.read(n)) for n in ("evidence.json", "ours/exclusions.json"))
        assert archive.read("ours/rules.yaml") == (project.root / "conf/rules/ours.yaml").read_bytes()
    assert manifest["origin"]["commit"] == project.shell("git rev-parse HEAD").strip()
    assert manifest["comparisons"]["ours"]["data"] == project.read("metrics/ours/plan.json")["inputs"]
    assert excluded["cases"]["removed"] == CASES[-1:]


def test_a_run_outside_dvc_is_archived_by_its_folder(project, cli):
    cli("run", "ours")
    (folder,) = (project.root / "outputs/ours").iterdir()
    digest = cli("report", "--evidence", folder, "--out", "a.zip").out.split()[-1]
    assert "Fail:" in cli("report", "--verify", "a.zip", "--digest", digest).out
