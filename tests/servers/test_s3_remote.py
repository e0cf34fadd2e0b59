import os

import pytest

from tests.projects import Project
from tests.servers.programs import S3_KEYS, free_port, s3_server

pytestmark = pytest.mark.slow
RESULT = "data/runs/ours/results/candidate/result.json"


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """Its folder and its server's URL. Clients look for credentials nowhere else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    (tmp_path / "empty").touch()
    no_files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), str(tmp_path / "empty"))
    settings = {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (S3_KEYS | no_files | settings).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "s3/team").mkdir(parents=True)
    with s3_server(tmp_path / "s3") as url:
        yield tmp_path / "s3/team", url


def test_a_fresh_clone_pulls_the_same_fingerprints(bucket, tmp_path, monkeypatch, cli):
    """The tracking server is down throughout, which must not stop `dvc repro`."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    (folder, url), first, clone = bucket, Project.create(tmp_path / "first"), Project(tmp_path / "clone")
    remote = f"[core]\nremote = team\n['remote \"team\"']\nurl = s3://team/dvc\nendpointurl = {url}\n"
    first.write(".dvc/config.local", remote)
    first.shell("dvc add -q data/labels data/v1 data/v2 data/cohort.csv")
    assert "Warning: The tracking server" in first.warm_shell("dvc repro && dvc push")
    first.commit()
    assert list(folder.glob("dvc/files/md5/*/*.dir"))

    first.shell(f"git clone -q . {clone.root}")
    clone.write(".dvc/config.local", remote)
    monkeypatch.chdir(clone.root)
    assert "Absent here" in cli("check").out
    clone.shell("dvc pull")
    checked = cli("check")
    assert (checked.code, "Absent here" in checked.out) == (1, False)
    assert clone.read(RESULT) == first.read(RESULT)

    assert cli("run", "ours").code == 0
    (again,) = clone.root.glob("outputs/ours/*/results/candidate/result.json")
    assert again.read_bytes() == (first.root / RESULT).read_bytes()
    assert clone.shell("git status --porcelain") == ""
