"""Run the demo's pipeline, and show its progress and one screen of verdicts."""

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.printable import complain
from cohortgate.formats.storage.atomic import replace_folder
from cohortgate.pipeline.runs.project import DEMO_LOG, METRICS, OUTPUTS
from cohortgate.pipeline.runs.steps import RunFolder, reproduced_runs
from cohortgate.pipeline.stages.check import standing_of
from cohortgate.ranking import rank
from cohortgate.report.html import REPORT_FILE
from cohortgate.report.terminal import print_judgement, print_standings, say

_RANKING = OUTPUTS / "ranking"
_OWN_RECORD = OUTPUTS / ".demo-record"
_STAGE = re.compile(r"(?:Running stage|Stage) '(.+?)'")


def run_demo() -> None:
    """Reproduce the project in the working folder. Print the first run's checks, and every run's verdict."""
    say(f"Running the demo, which takes a few minutes at first. DVC's output goes to {DEMO_LOG}.")
    with _record_kept():
        _reproduce()
    runs = reproduced_runs()
    first, *others = (standing_of(run.plan.config, run.judgement or run.why_no_verdict) for run in runs)
    if first.judgement:
        say(f"\n{first.run}", "bold underline")
        print_judgement(first.judgement)
    say("\nThe other runs", "bold underline")
    print_standings(others)
    ranked = f" {_RANKING / REPORT_FILE} ranks the models of {first.run}." if _rank(runs[0]) else ""
    say(f"\n`cohortgate report` prints every figure.{ranked}")


def _rank(run: RunFolder) -> bool:
    """Rank a run's two models in each subgroup, from their bundles. Return whether it has two."""
    models = {system.name: run.bundle(role) for role, system in run.plan.config.systems.items()}
    if len(models) > 1:
        rank(models, by=list(run.summary.subgroups)).save(_RANKING)
    return len(models) > 1


@contextmanager
def _record_kept() -> Iterator[None]:
    """Put dvc.lock and metrics/ back afterwards: they describe the machine that recorded them.

    Trained weights, the times in traces and compressed files have other bytes elsewhere, and DVC hashes them.
    Meanwhile DVC gets the record of the last demo here, so that it finds that work done.
    """
    record = _read_record(Path())
    try:
        _write_record(
            Path(), {path: own for path, own in _read_record(_OWN_RECORD).items() if path in record}
        )
        yield
        with replace_folder(_OWN_RECORD) as draft:
            _write_record(draft, _read_record(Path()))
    finally:
        _write_record(Path(), record)


def _read_record(root: Path) -> dict[Path, bytes]:
    paths = [root / "dvc.lock", *(root / METRICS).rglob("*")]
    return {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}


def _write_record(root: Path, record: Mapping[Path, bytes]) -> None:
    for path, content in record.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)


def _reproduce() -> None:
    # The stages call `cohortgate`, which an environment that is not activated would not find.
    env = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])}
    command = [sys.executable, "-P", "-m", "dvc", "repro"]
    OUTPUTS.mkdir(exist_ok=True)
    with (
        DEMO_LOG.open("w", encoding="utf-8", buffering=1) as log,
        subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
        ) as dvc,
    ):
        for line in dvc.stdout or ():
            log.write(line)
            if stage := _STAGE.match(line):
                print(f"  {stage[1]}", flush=True)
            elif line.startswith(("Warning:", "Error:", "ERROR:")):
                complain(line)
    if dvc.returncode:
        raise InputError(f"The demo stopped. See {DEMO_LOG.resolve()}, and go on with `dvc repro`.")
