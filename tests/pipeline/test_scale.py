"""Runs on Dask, and sweeps through Hydra's submitit launchers."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from cohortgate.execution.cluster import Cluster
from cohortgate.pipeline.runs import queue
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.plan import Plan

pytestmark = pytest.mark.slow

DIES = """
import os, signal

def predict(dataset, out):
    os.kill(os.getpid(), signal.SIGKILL)
"""
WARNED = """
from submitit.core.utils import UncompletedJobError

def predict(dataset, out):
    raise UncompletedJobError("Job not requeued because: timed-out too many times.")
"""


def test_the_executor_is_no_part_of_a_run(project, cli, monkeypatch):
    asked = []

    def run(cluster, function, work):
        asked.append(cluster._where)
        yield from ((case, function(item)) for case, item in work.items())

    monkeypatch.setattr(Cluster, "run", run)
    monkeypatch.setenv("COHORTGATE_CACHE", "outputs/cache")
    plan, config = Plan.of(compose("ours")[0]), project.root / "conf/config.yaml"
    cli("run", "ours")
    assert not asked

    done = cli("run", "ours", "executor=tcp://127.0.0.1:8786")
    assert done.out.count("24 of 24 cases came from the cache") == 2
    assert len(list(project.root.glob("outputs/ours/*"))) == 1

    config.write_text(config.read_text().replace("executor: local", "executor: dask"))
    assert Plan.of(compose("ours")[0]) == plan
    assert [cli("stage", stage, "ours").code for stage in ("corpus", "predict", "score")] == [0, 0, 0]
    assert set(asked) == {"tcp://127.0.0.1:8786", "dask"}


def test_a_job_that_dies_under_submitit_loses_no_other(project):
    project.write("dies.py", DIES)
    project.write("conf/model/dies.yaml", {"_target_": "dies.predict"})
    printed = project.warm_shell("cohortgate run ours -m model=dies,v2 hydra/launcher=submitit_local", code=2)
    assert "Error in job [0]: The job was stopped before it finished" in printed
    assert "Traceback" not in printed
    _, run = project.logged()
    assert (run.info.run_name, run.data.tags["verdict"]) == ("v2", "fail")


def test_the_warning_before_a_time_limit_is_no_fault_of_ours(project, cli):
    project.write("warned.py", WARNED)
    project.write("conf/model/warned.yaml", {"_target_": "warned.predict"})
    done = cli("run", "ours", "model=warned")
    assert done.code == 2
    assert "Raise hydra.launcher.timeout_min" in done.err


@pytest.fixture
def slurm(project, monkeypatch):
    """Stand-ins for Slurm's commands, as shell scripts. Nothing else is on PATH but Python's own."""
    shell = shutil.which("sh")
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [project.root / "bin", Path(sys.executable).parent])))

    def install(**scripts):
        for name, script in scripts.items():
            project.write(f"bin/{name}", f"#!{shell}\n{script}\n")
            (project.root / "bin" / name).chmod(0o755)

    return install


@pytest.mark.parametrize(
    ("scripts", "message"),
    [
        ({}, "srun is not on PATH"),
        ({"srun": "", "sbatch": "echo 'invalid partition' >&2; exit 1"}, "Slurm refused the sweep"),
        (
            {"srun": "", "sbatch": "echo 'Submitted batch job 7'", "sacct": "exit 1", "squeue": ""},
            "Error in job [1]: The job was stopped",
        ),
    ],
    ids=["absent", "refusing", "jobs that vanish, with no accounts"],
)
def test_a_sweep_that_slurm_does_not_run_is_reported(slurm, cli, monkeypatch, scripts, message):
    slurm(**scripts)
    monkeypatch.setattr(queue, "_POLL_S", 0)
    done = cli("run", "ours", "-m", "model=v1,v2", "hydra/launcher=submitit_slurm")
    assert done.code == 2
    assert message in done.err
