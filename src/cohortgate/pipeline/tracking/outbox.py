"""Copies of the results that MLflow did not receive, for the next command to send.

MLflow's client keeps nothing once it gives up, and the next `dvc repro` replaces a stage's result. Without a
copy, results made while the server is down never reach it: see `test_a_dead_server_loses_nothing`.
"""

import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from cohortgate.core.errors import InputError
from cohortgate.core.record import Record
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.pipeline.runs.project import UNSENT
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.tracking.address import is_own_store, project_root
from cohortgate.results.stored import read_stored

_RECORD = "submission.json"


class RunRecord(Record):
    """What MLflow is told of a result, beyond what the result's own files say."""

    schema_version: int = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    kind: Literal["run", "stage", "seed"]
    """Made by `cohortgate run`, or by the scoring or the training stages of `dvc repro`."""
    title: str
    """A sweep's is the name of its parent run."""
    is_sweep: bool = False
    origin: Provenance
    ended_ms: int = Field(default_factory=lambda: time.time_ns() // 10**6)
    for_shared_store: bool = Field(default_factory=lambda: not is_own_store())
    training_data: str | None = None


class Submission(NamedTuple):
    """One result, or those of one sweep, to be logged."""

    record: RunRecord
    folders: Sequence[Path]


@contextmanager
def held(submission: Submission, name: str) -> Iterator[None]:
    """Keep a copy while the block sends a submission, so that the next command finishes what a kill cut off.

    The caller holds the store's lock, as whoever sends the outbox does: a live process keeps its run.
    """
    entry = project_root() / UNSENT / name
    is_new = not (entry / _RECORD).is_file()
    with suppress(InputError):  # A full disk is no reason to keep a result from a server.
        keep(submission, name)
    yield
    if is_new and (entry / _RECORD).is_file():
        discard(entry)


def keep(submission: Submission, name: str) -> None:
    """Copy a submission into the outbox. An earlier copy of that name stays, with its time and commit."""
    entry = project_root() / UNSENT / name
    if (entry / _RECORD).is_file():
        return
    with replace_folder(entry) as draft:
        for number, folder in enumerate(submission.folders):
            for part in ["."] if submission.record.kind == "seed" else ["results", "comparison"]:
                shutil.copytree(folder / part, draft / str(number) / part, copy_function=shutil.copyfile)
        write_file(draft / _RECORD, json_text(submission.record.model_dump(mode="json")))


def entries() -> list[Path]:
    """Return the outbox's folders, oldest first. A hidden one is still being written."""
    records = (project_root() / UNSENT).glob(f"[!.]*/{_RECORD}")
    return [record.parent for record in sorted(records, key=lambda record: record.stat().st_mtime_ns)]


def read(entry: Path) -> Submission:
    record = read_stored(entry / _RECORD, RunRecord, remedy="Run it again.")
    return Submission(record, sorted(entry.glob("[0-9]*"), key=lambda folder: int(folder.name)))


def discard(entry: Path) -> None:
    (entry / _RECORD).unlink()
    shutil.rmtree(entry, ignore_errors=True)
