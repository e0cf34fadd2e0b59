"""Ask DVC whether files still are what its lock and pointer files record."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from cohortgate.core.errors import InputError, listing
from cohortgate.pipeline.runs.project import METRICS, STAGE_RUNS


def changed_since_lock(name: str) -> list[str]:
    """Return the run's dependencies and files under metrics/ that differ from dvc.lock."""
    with _stages() as known:
        stages = [stage for stage in known if stage.addressing.endswith(f"@{name}")]
        recorded = [out for stage in stages for out in stage.outs if not out.use_cache]
        if not recorded or not all(out.hash_info for out in recorded):
            raise InputError(
                f"dvc.lock has no record of the run {name}, so its verdict may be out of date. "
                f"Run `dvc repro`, and commit dvc.lock with {METRICS}/."
            )
        # `corpus` lists every run's data, so that DVC builds it first. The plan says which is this run's.
        stages = [stage for stage in stages if stage.addressing != f"corpus@{name}"]
        needed = [dep for stage in stages for dep in stage.deps if dep not in stage.params]
        return sorted(
            {
                entry.def_path
                for entry in [*needed, *recorded]
                if not entry.def_path.startswith(STAGE_RUNS.as_posix()) and _has_changed(entry)
            }
        )


def refuse_unrecorded_data(inputs: Collection[str]) -> None:
    """Refuse data that differs from its `.dvc` pointer, since a clone sees only the pointer."""
    if not (pointers := {name for name in inputs if name.endswith(".dvc")}):
        return
    with _stages() as known:
        outs = [
            out for stage in known if stage.addressing.replace("\\", "/") in pointers for out in stage.outs
        ]
        if changed := [str(out) for out in outs if _has_changed(out)]:
            raise InputError(
                f"{listing(changed)} differs from what `dvc add` recorded. Keep the change with "
                f"`dvc add {changed[0]}`, or undo it with `dvc checkout --force {changed[0]}`."
            )


def _has_changed(entry: Any) -> bool:
    return bool(entry.hash_info and entry.exists and entry.changed_checksum())


@contextmanager
def _stages() -> Iterator[list[Any]]:
    # Most stages never come here, and should not wait for DVC to load.
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            yield list(repo.index.stages)
    except DvcException as error:
        raise InputError(f"DVC cannot read the pipeline: {error}. Correct it, and run `dvc repro`.") from None
