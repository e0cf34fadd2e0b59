"""Get each result into MLflow once: now, or with the next command that finds the store in order."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.errors import InputError, counted
from cohortgate.core.printable import complain
from cohortgate.execution.progress import step
from cohortgate.pipeline.baselines.promoted import candidates_judged
from cohortgate.pipeline.runs.project import UNSENT, logs_baselines
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.runs.steps import RunFolder, reproduced_runs
from cohortgate.pipeline.stages.training import has_training, read_recipe, seed_folders
from cohortgate.pipeline.tracking import outbox
from cohortgate.pipeline.tracking.address import is_own_store, is_sqlite
from cohortgate.pipeline.tracking.baseline import log_baseline
from cohortgate.pipeline.tracking.outbox import RunRecord, Submission
from cohortgate.pipeline.tracking.publish import RunLogger, log_run
from cohortgate.pipeline.tracking.store import ServerDownError, Store, check_server, explained, open_store
from cohortgate.pipeline.tracking.sweep import log_sweep, sweep_tags
from cohortgate.pipeline.tracking.training import log_seed, seed_key
from cohortgate.report.terminal import say
from cohortgate.report.wording import judged_line


class Published(NamedTuple):
    run_ids: list[str]
    candidates_judged: int


class _Sent(NamedTuple):
    run_id: str
    is_new: bool


@step("Logging to MLflow")
def publish_runs(
    runs: Sequence[RunFolder], origin: Provenance, *, sweep: str | None = None
) -> Published | None:
    """Log each run, under one parent called `sweep` if that is given. Return None if the server is down."""
    record = RunRecord(
        kind="run", title=sweep or runs[0].plan.config.name, origin=origin, is_sweep=bool(sweep)
    )
    unsent = {record.id: Submission(record, [run.path for run in runs])}
    with _kept_on_failure(unsent), open_store(to_write=True) as store:
        _send_outbox(store)
        with outbox.held(unsent[record.id], record.id):
            run_ids = [sent.run_id for sent in _send(store, unsent[record.id])]
        unsent.clear()
        return Published(run_ids, _judged(store, runs[-1]))
    return None


@step("Logging to MLflow")
def publish_reproduced() -> bool:
    """Log the stages' results that the store lacks: DVC may restore one from its cache and run no code.

    Return whether the store now has them all.
    """
    unsent = {_key(own.record, own.folders[0]): own for own in _reproduced()}
    with _kept_on_failure(unsent), open_store(to_write=True) as store:
        _send_outbox(store)
        for key, own in list(unsent.items()):
            with nullcontext() if store.finished({"key": key}) else outbox.held(own, key):
                (sent,), run = _send(store, own), RunFolder(own.folders[0])
            del unsent[key]
            if own.record.kind == "stage" and logs_baselines():
                log_baseline(store, run, own.record.origin)
            state = "logged to" if sent.is_new else "already in"
            judged = f" {judged_line(_judged(store, run))}" if run.judgement else ""
            say(f"{own.record.title}: {state} MLflow as run {sent.run_id}.{judged}")
    return not unsent


@contextmanager
def _kept_on_failure(unsent: dict[str, Submission]) -> Iterator[None]:
    """Put in the outbox what the block leaves in `unsent`. A server that is down is only a warning."""
    # A cancelled CI job sends SIGTERM, which would otherwise skip `finally`.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except ServerDownError as error:
        _warn(
            f"{error} What MLflow lacks is kept in {UNSENT}, "
            "and the next `dvc repro`, `cohortgate run` or `cohortgate stage publish` sends it."
        )
    finally:
        signal.signal(signal.SIGTERM, earlier)
        for name, submission in unsent.items():
            outbox.keep(submission, name)


def _reproduced() -> Iterator[Submission]:
    origin = Provenance.now()
    for run in reproduced_runs():
        yield Submission(RunRecord(kind="stage", title=run.plan.config.name, origin=origin), [run.path])
    if has_training():
        for seed in seed_folders(recipe := read_recipe()):
            title = f"{recipe.experiment} {seed.name}"
            yield Submission(
                RunRecord(kind="seed", title=title, origin=origin, training_data=recipe.data), [seed]
            )


def _send_outbox(store: Store) -> None:
    for entry in outbox.entries():
        try:
            with explained():
                kept = outbox.read(entry)
                new = sum(sent.is_new for sent in _send(store, kept))
        except InputError as error:
            # A result that a working store refuses must not hold up the others.
            check_server()
            _warn(f"{entry} could not be sent, and is kept. Delete it to give up on it. {error}")
            continue
        # A shell that lacks MLFLOW_TRACKING_URI must not cost the team a result.
        if not (kept.record.for_shared_store and is_own_store()):
            outbox.discard(entry)
        if new:
            say(f"{kept.record.title}: logged {counted(new, 'earlier run')} to MLflow.")


def _send(store: Store, submission: Submission) -> list[_Sent]:
    record, folders = submission
    if not record.is_sweep:
        return [_send_one(RunLogger(store, record, 1), folders[0])]
    runs = [RunFolder(folder) for folder in folders]
    with RunLogger(store, record, 0).started(
        runs[0].plan.config.name, record.title, sweep_tags(runs)
    ) as parent:
        sent = [_send_one(RunLogger(store, record, job, parent), own) for job, own in enumerate(folders, 1)]
        log_sweep(store, parent, record.title, runs, [own.run_id for own in sent])
    return sent


def _send_one(logger: RunLogger, folder: Path) -> _Sent:
    """Log a result unless the store has it. A stage's is known by its key, and each `run` is a new one."""
    record = logger.record
    if found := logger.store.finished(
        logger.id_tag if record.kind == "run" else {"key": _key(record, folder)}
    ):
        return _Sent(found[0].info.run_id, False)
    if record.kind != "run" and is_sqlite():
        # Every writer of a SQLite file takes the lock that is held here, so a running run has been abandoned.
        running = logger.store.tagged({"key": _key(record, folder)}, "attributes.status = 'RUNNING'")
        logger = next((logger.resuming(run) for run in running if "submission" in run.data.tags), logger)
    run_id = log_seed(logger, folder) if record.kind == "seed" else log_run(logger, RunFolder(folder))
    return _Sent(run_id, True)


def _key(record: RunRecord, folder: Path) -> str:
    return seed_key(folder) if record.kind == "seed" else RunFolder(folder).key


def _judged(store: Store, run: RunFolder) -> int:
    return len(candidates_judged(store, run.summary, run.plan.config.dataset_name))


def _warn(text: str) -> None:
    complain(f"Warning: {text}")
