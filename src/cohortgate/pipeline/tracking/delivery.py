"""Get each result into MLflow once: now, or with the next command that finds the store in order."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.errors import InputError, counted
from cohortgate.pipeline.baselines.promoted import candidates_judged
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.runs.steps import RunFolder, reproduced_runs
from cohortgate.pipeline.stages.training import has_training, read_recipe, seed_folders
from cohortgate.pipeline.tracking import outbox
from cohortgate.pipeline.tracking.address import is_own_store
from cohortgate.pipeline.tracking.outbox import RunRecord, Submission
from cohortgate.pipeline.tracking.publish import Logging, log_run
from cohortgate.pipeline.tracking.store import Store, explained, open_store
from cohortgate.pipeline.tracking.training import log_seed, seed_key
from cohortgate.pipeline.tracking.watch import ServerDownError
from cohortgate.report.terminal import say
from cohortgate.report.wording import judged_line


class Published(NamedTuple):
    run_ids: list[str]
    candidates_judged: int


class _Sent(NamedTuple):
    run_id: str
    is_new: bool


def publish_runs(
    runs: Sequence[RunFolder], origin: Provenance, *, sweep: str | None = None
) -> Published | None:
    """Log each run, under one parent called `sweep` if that is given. None if the server is down."""
    title = sweep or runs[0].plan.config.name
    submission = Submission.of("run", title, [run.path for run in runs], origin, is_sweep=bool(sweep))
    outbox.hold(submission, submission.slip.id)
    try:
        with open_store(to_write=True) as store:
            _send_held(store, quiet_on={submission.slip.id})
            return Published([sent.run_id for sent in _send(store, submission)], _judged(store, runs[-1]))
    except ServerDownError as error:
        _warn_held(error)
        return None


def publish_reproduced() -> None:
    """Log the stages' results that the store lacks: DVC may restore one from its cache and run no code."""
    unsent = {_key(own.slip, own.folders[0]): own for own in _reproduced()}
    try:
        with open_store(to_write=True) as store:
            late = _send_held(store, quiet_on=set(unsent))
            for key, own in list(unsent.items()):
                (sent,), run = _send(store, own), RunFolder(own.folders[0])
                del unsent[key]
                state = "logged to" if sent.is_new or sent.run_id in late else "already in"
                judged = f" {judged_line(_judged(store, run))}" if run.judgement else ""
                say(f"{own.slip.title}: {state} MLflow as run {sent.run_id}.{judged}")
    except ServerDownError as error:
        _warn_held(error)
    finally:
        for key, own in unsent.items():
            outbox.hold(own, key)


def _reproduced() -> list[Submission]:
    runs, origin = reproduced_runs(), Provenance.now()
    found = [Submission.of("stage", run.plan.config.name, [run.path], origin) for run in runs]
    if has_training():
        recipe = read_recipe()
        found += [
            Submission.of(
                "seed", f"{recipe.experiment} {seed.name}", [seed], origin, training_data=recipe.data
            )
            for seed in seed_folders(recipe)
        ]
    return found


def _send_held(store: Store, *, quiet_on: set[str]) -> set[str]:
    """The ids of the runs that this logs. The caller speaks of the entries `quiet_on` itself."""
    logged = set()
    for entry in outbox.entries():
        try:
            with explained():
                held = outbox.read(entry)
                new = [sent.run_id for sent in _send(store, held) if sent.is_new]
        except InputError as error:
            if entry.name in quiet_on:
                raise
            # A result that a working store refuses must not hold up the others.
            store.check()
            _warn(f"{entry} could not be sent, and is kept. Delete it to give up on it. {error}")
            continue
        # A shell that lacks MLFLOW_TRACKING_URI must not cost the team a result.
        if not (held.slip.for_shared_store and is_own_store()):
            outbox.discard(entry)
        if new and entry.name not in quiet_on:
            say(f"{held.slip.title}: logged {counted(len(new), 'earlier run')} to MLflow.")
        logged.update(new)
    return logged


def _send(store: Store, submission: Submission) -> list[_Sent]:
    slip, folders = submission.slip, submission.folders
    if not slip.is_sweep:
        return [_send_one(Logging(store, slip, 1), folders[0])]
    with Logging(store, slip, 0).started(RunFolder(folders[0]).plan.config.name, slip.title, {}) as parent:
        return [
            _send_one(Logging(store, slip, place, parent), folder) for place, folder in enumerate(folders, 1)
        ]


def _send_one(logging: Logging, folder: Path) -> _Sent:
    """Every `cohortgate run` is a run of its own, and a stage's result is the same one while its key is."""
    slip = logging.slip
    if found := logging.store.finished(logging.mark if slip.kind == "run" else {"key": _key(slip, folder)}):
        return _Sent(found[0].info.run_id, False)
    return _Sent(
        log_seed(logging, folder) if slip.kind == "seed" else log_run(logging, RunFolder(folder)), True
    )


def _key(slip: RunRecord, folder: Path) -> str:
    return seed_key(folder) if slip.kind == "seed" else RunFolder(folder).key


def _judged(store: Store, run: RunFolder) -> int:
    return len(candidates_judged(store, run.summary, run.plan.config.dataset_name))


def _warn_held(error: ServerDownError) -> None:
    _warn(
        f"{error} What MLflow lacks is kept in {outbox.UNSENT}, "
        "and the next `dvc repro`, `cohortgate run` or `cohortgate stage publish` sends it."
    )


def _warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)
