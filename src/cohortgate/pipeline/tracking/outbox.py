"""Results that MLflow has yet to receive, copied aside so that no later run replaces them."""

import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from cohortgate.core.scorecard import Record
from cohortgate.formats.storage.atomic import json_text, replace_folder, write_file
from cohortgate.pipeline.runs.project import OUTPUTS
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.tracking.address import is_own_store, project_root
from cohortgate.results.stored import read_stored

UNSENT = OUTPUTS / ".unsent"
_SLIP = "submission.json"

Kind: TypeAlias = Literal["run", "stage", "seed"]
"""Made by `cohortgate run`, or by the scoring or the training stages of `dvc repro`."""


class RunRecord(Record):
    """What cannot be read from a result's own files."""

    schema_version: int = 1
    id: str
    kind: Kind
    title: str
    """A sweep's is the name of its parent run."""
    is_sweep: bool
    origin: Provenance
    ended_ms: int
    for_shared_store: bool
    training_data: str | None = None


@dataclass(frozen=True)
class Submission:
    """One result, or those of one sweep."""

    slip: RunRecord
    folders: Sequence[Path]

    @classmethod
    def of(
        cls,
        kind: Kind,
        title: str,
        folders: Sequence[Path],
        origin: Provenance,
        *,
        is_sweep: bool = False,
        training_data: str | None = None,
    ) -> "Submission":
        slip = RunRecord(
            id=uuid.uuid4().hex,
            kind=kind,
            title=title,
            is_sweep=is_sweep,
            origin=origin,
            ended_ms=time.time_ns() // 10**6,
            for_shared_store=not is_own_store(),
            training_data=training_data,
        )
        return cls(slip, folders)


def hold(submission: Submission, name: str) -> None:
    """What is held under that name already stays, since it knows when the result was first made."""
    entry = project_root() / UNSENT / name
    if (entry / _SLIP).is_file():
        return
    parts = ["."] if submission.slip.kind == "seed" else ["results", "comparison"]
    with replace_folder(entry) as draft:
        for number, folder in enumerate(submission.folders):
            for part in parts:
                shutil.copytree(folder / part, draft / str(number) / part, copy_function=shutil.copyfile)
        write_file(draft / _SLIP, json_text(submission.slip.model_dump(mode="json")))


def entries() -> list[Path]:
    """Oldest first. A hidden folder is still being written."""
    slips = (project_root() / UNSENT).glob(f"[!.]*/{_SLIP}")
    return [slip.parent for slip in sorted(slips, key=lambda slip: slip.stat().st_mtime_ns)]


def read(entry: Path) -> Submission:
    slip = read_stored(entry / _SLIP, RunRecord, remedy="Run it again.")
    return Submission(slip, sorted(entry.glob("[0-9]*"), key=lambda folder: int(folder.name)))


def discard(entry: Path) -> None:
    (entry / _SLIP).unlink()
    shutil.rmtree(entry, ignore_errors=True)
