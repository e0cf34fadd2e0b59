"""`cohortgate run`: Hydra composes and launches the jobs, which write to disk and leave MLflow alone."""

import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import hydra
from filelock import FileLock
from hydra.conf import HydraConf
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from cohortgate.core.errors import OWN_FAULT, InputError
from cohortgate.core.hashing import digest
from cohortgate.core.record import Record
from cohortgate.execution.executor import Executor
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.faults import bad_input
from cohortgate.pipeline.runs import predictions, queue
from cohortgate.pipeline.runs.config import HYDRA_VERSION, explained, overrides_for, resolve
from cohortgate.pipeline.runs.plan import Plan
from cohortgate.pipeline.runs.project import CONF, OUTPUTS, RunEntry, read_run
from cohortgate.pipeline.runs.steps import RunFolder, compare_run, score_run
from cohortgate.pipeline.stages.planning import prediction_folders


class JobOutcome(Record):
    """How one job ended: with a folder, or with an error."""

    job: int
    folder: Path | None = None
    error: str | None = None
    exit_code: int = 0


class Launched(NamedTuple):
    outcomes: list[JobOutcome]
    is_sweep: bool


def launch(name: str, words: Sequence[str], *, multirun: bool) -> Launched:
    """Run the jobs that a named run and the command line's `words` describe."""
    entry = read_run(name)
    overrides = [word for word in words if not word.startswith("-") and ("=" in word or word.startswith("~"))]
    flags = [word for word in words if word not in overrides]
    overrides = overrides_for(entry, overrides)
    multirun = multirun or _mode(overrides) == RunMode.MULTIRUN

    OUTPUTS.mkdir(exist_ok=True)
    if not os.access(OUTPUTS, os.W_OK):
        raise InputError(
            f"{OUTPUTS}/ is read-only, and `run` writes its results there. Check its permissions."
        )
    # Hydra hands back nothing from a sweep, and its jobs may run in other processes.
    with tempfile.TemporaryDirectory(dir=OUTPUTS.resolve(), prefix=".jobs-") as results:

        def post(outcome: JobOutcome) -> None:
            write_file(Path(results) / f"{outcome.job}.json", outcome.model_dump_json())

        def post_death(job: int, cause: str) -> None:
            post(JobOutcome(job=job, error=cause, exit_code=InputError.exit_code))

        def job(composed: DictConfig) -> JobOutcome:
            settings = HydraConfig.get()
            number = settings.job.num if settings.mode == RunMode.MULTIRUN else 0
            post(outcome := _attempt(number, name, entry, composed, settings))
            return outcome

        with (
            explained(),
            # A network file system may be slow to show a job's post, so what it returns is posted here too.
            queue.watched(post, post_death) if multirun and find_spec("submitit") else nullcontext(),
        ):
            _call_hydra(job, overrides, flags, multirun)
        outcomes = [
            JobOutcome.model_validate_json(path.read_bytes()) for path in Path(results).glob("*.json")
        ]
    # Hydra's --config-dir can bring in a file that sets the mode.
    return Launched(sorted(outcomes, key=lambda outcome: outcome.job), multirun or len(outcomes) > 1)


def _mode(overrides: list[str]) -> object:
    """Return `hydra.mode`, as the overrides or a file in conf/ set it."""
    with explained(), hydra.initialize_config_dir(str(CONF.resolve()), "launch", version_base=HYDRA_VERSION):
        app = GlobalHydra.instance().hydra
        assert app
        return app.get_mode("config", overrides)


def _call_hydra(
    job: Callable[[DictConfig], JobOutcome], overrides: list[str], flags: list[str], sweep: bool
) -> None:
    if flags:  # Hydra's own, such as --cfg and --info, which only its command line reads.
        sys.argv[1:] = [*(["--multirun"] if sweep else []), *flags, *overrides]
        os.environ["HYDRA_FULL_ERROR"] = "1"
        hydra.main(str(CONF.resolve()), "config", version_base=HYDRA_VERSION)(job)()
        return
    with hydra.initialize_config_dir(str(CONF.resolve()), "launch", version_base=HYDRA_VERSION):
        app = GlobalHydra.instance().hydra
        assert app
        if sweep:
            app.multirun("config", job, [*overrides, "hydra.mode=MULTIRUN"])
        else:
            app.run("config", job, [*overrides, "hydra.mode=RUN"])


def _attempt(job: int, name: str, entry: RunEntry, composed: DictConfig, settings: HydraConf) -> JobOutcome:
    """Run one job, and return any error as its outcome, so that the sweep's other jobs are logged."""
    try:
        config, executor = resolve(name, entry, composed, settings)
        return JobOutcome(job=job, folder=_execute(Plan.of(config), executor))
    except Exception as error:
        if queue.is_stop(error):
            return JobOutcome(job=job, error=queue.STOPPED, exit_code=InputError.exit_code)
        if refusal := bad_input(error):
            return JobOutcome(job=job, error=str(refusal), exit_code=refusal.exit_code)
        return JobOutcome(job=job, error=traceback.format_exc(), exit_code=OWN_FAULT)


def _execute(plan: Plan, executor: Executor) -> Path:
    slug = re.sub(r"[^\w.=-]+", "_", plan.config.title)[:60]
    run = RunFolder(OUTPUTS / plan.config.name / f"{slug}-{digest(plan.model_dump(mode='json'))[:8]}")
    folders = {role: _predicted(plan, role, tracked) for role, tracked in prediction_folders(plan).items()}
    score_run(plan, folders, run, executor)
    compare_run(plan, run, executor)
    return run.path


def _predicted(plan: Plan, role: str, tracked: Path) -> Path:
    """Return the folder of a model's predictions: DVC's if current, or else one that jobs share."""
    if not plan.config.systems[role].call or predictions.is_current(plan, role, tracked):
        return tracked
    folder = predictions.shared_folder(plan, role)
    with FileLock(folder.with_suffix(".lock")):
        if not predictions.is_current(plan, role, folder):
            predictions.predict(plan, role, folder)
            predictions.discard_progress(plan, role)
    return folder
