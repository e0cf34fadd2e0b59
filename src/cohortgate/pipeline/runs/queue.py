"""Let a sweep outlive jobs that die under Hydra's submitit launchers.

The launcher waits for each job in turn and raises at the first that left no result, while later ones are
still running. It has no hook for this, so submitit is made to hand it jobs that report their own end. Without
that, `test_a_job_that_dies_under_submitit_loses_no_other` fails.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from hydra.core.utils import JobReturn, JobStatus

from cohortgate.core.errors import InputError

STOPPED = (
    "The job was stopped before it finished, as by its limit on time or memory. "
    "Raise hydra.launcher.timeout_min or hydra.launcher.mem_gb, and run the sweep again."
)
_POLL_S, _ABSENT_POLLS = 5, 3


@contextmanager
def watched(on_return: Callable[[Any], None], on_death: Callable[[int, str], None]) -> Iterator[None]:
    """Report how each of a sweep's submitit jobs ends.

    `on_return` gets what a job returned, and `on_death` a job's number and what became of it.
    """
    import submitit

    submit = submitit.Executor.map_array

    def map_array(executor: Any, launcher: Any, *columns: Any) -> list[_Job]:
        _overrides, _folder_key, numbers, *_ = columns
        try:
            jobs = submit(executor, launcher, *columns)
        except submitit.core.utils.FailedJobError as error:
            raise InputError(
                f"Slurm refused the sweep. Correct hydra.launcher's settings.\n{error}"
            ) from None
        return [_Job(job, number, on_return, on_death) for job, number in zip(jobs, numbers, strict=True)]

    submitit.Executor.map_array = map_array  # type: ignore[method-assign, assignment]
    try:
        yield
    except RuntimeError as error:
        if "srun" not in str(error):
            raise
        raise InputError(
            "Slurm's srun is not on PATH. Start the sweep on the cluster's login node, or use "
            "hydra/launcher=submitit_local."
        ) from None
    finally:
        submitit.Executor.map_array = submit  # type: ignore[method-assign]


def is_stop(error: BaseException | None) -> bool:
    """Return whether an error began as the one that submitit raises in a job near its time limit."""
    if error is None or (submitit := sys.modules.get("submitit.core.utils")) is None:
        return False
    return isinstance(error, submitit.UncompletedJobError) or is_stop(error.__context__)


@dataclass(frozen=True)
class _Job:
    job: Any
    number: int
    on_return: Callable[[Any], None]
    on_death: Callable[[int, str], None]

    def results(self) -> list[JobReturn]:
        from submitit.core.utils import UncompletedJobError

        with suppress(UncompletedJobError):
            if self._wait():
                self.on_return(self.job.results()[0].return_value)
                return [JobReturn(status=JobStatus.COMPLETED)]
        state = "" if self.job.state == "UNKNOWN" else f" Its state is {self.job.state}."
        self.on_death(self.number, f"{STOPPED}{state} Its logs are in {self.job.paths.folder}.")
        return [JobReturn(status=JobStatus.COMPLETED)]

    def _wait(self) -> bool:
        """Wait for a Slurm job, and return False if it left the queue without a result.

        Where Slurm keeps no accounts, submitit would wait for ever.
        """
        from submitit import SlurmJob

        absences = 0
        while isinstance(self.job, SlurmJob) and not self.job.done():
            time.sleep(_POLL_S)
            absences = absences + 1 if self.job.state == "UNKNOWN" and _has_left(self.job.job_id) else 0
            if absences == _ABSENT_POLLS:  # By now a network file system would show its result.
                return bool(self.job.done())
        return True


def _has_left(job_id: str) -> bool:
    listed = subprocess.run(["squeue", "--noheader", "--jobs", job_id], capture_output=True, text=True)
    return "Invalid job id" in listed.stderr if listed.returncode else not listed.stdout.strip()
