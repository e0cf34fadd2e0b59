import os
import signal
import subprocess

import pytest

from tests.models.scenes import write_slices
from tests.projects import CASES, rod

pytestmark = pytest.mark.slow

MODEL = """
import os, signal
from cohortgate.models.segmentation import stitch, volumes

def predict(*, dataset, out, resume, source):
    whole, done = volumes.nifti_bytes, []

    def counted(*arguments):
        if len(done) == 5 and os.environ.get("INTERRUPT"):
            (out / ".case-05.nii.gz.0.tmp").write_text("half")
            os.killpg(0, signal.SIGKILL)
        done.append(1)
        return whole(*arguments)

    volumes.nifti_bytes = counted
    stitch(dataset=dataset, out=out, resume=resume, source=source, scale=63)
    print(f"Wrote {len(done)} volumes.")
"""


@pytest.fixture
def interrupted(project):
    for case in CASES:
        write_slices(project.root / "data/png", case, rod(20) * 63)
    project.write("resuming.py", MODEL)
    project.write("conf/model/v2.yaml", {"_target_": "resuming.predict", "source": "data/png"})
    project.set_run(baseline="none", rules="none")

    def kill(command):
        environment = os.environ | {"INTERRUPT": "1"}
        done = subprocess.run(command.split(), env=environment, start_new_session=True, capture_output=True)
        assert done.returncode == -signal.SIGKILL, done.stderr

    return kill


def test_dvc_resumes_a_killed_prediction(project, interrupted):
    interrupted("dvc repro predict@ours")
    assert "Wrote 19 volumes" in project.warm_shell("dvc repro score@ours")
    assert project.read("metrics/ours/scores.json")["dice/fg"] == 1
    assert len(list((project.root / "data/runs/ours/predictions/candidate/files").iterdir())) == len(CASES)
    assert not list(project.root.glob("outputs/.predictions/*.unfinished"))


def test_run_resumes_only_from_the_same_model(project, cli, interrupted):
    interrupted("cohortgate run ours")
    assert cli("stage", "corpus", "ours").code == 0
    write_slices(project.root / "data/png", CASES[0], rod(3) * 63)
    assert "have changed since its corpus stage" in cli("stage", "predict", "ours").err
    assert cli("stage", "corpus", "ours").code == 0
    assert "Wrote 24 volumes" in project.warm_shell("cohortgate stage predict ours")
    write_slices(project.root / "data/png", CASES[0], rod(20) * 63)
    assert "Wrote 19 volumes" in project.warm_shell("cohortgate run ours")
