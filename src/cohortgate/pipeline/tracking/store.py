"""The MLflow store: the project's own SQLite file, or whatever `MLFLOW_TRACKING_URI` names."""

import logging
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.entities import PagedList

from cohortgate.core.errors import InputError
from cohortgate.pipeline.runs.plan import RunConfig
from cohortgate.pipeline.tracking.address import (
    is_http,
    is_own_store,
    is_remote,
    lock_file,
    project_root,
    tracking_uri,
    without_secrets,
)
from cohortgate.pipeline.tracking.watch import BETWEEN_PROBES_S, Abandonable, ServerDownError, ServerWatch
from cohortgate.results.result import Result

BUNDLE = "bundle"
"""The artifact folder that holds a run's result."""
CONFIG = "config.json"

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# The links that MLflow prints would show the server's password.
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
# What is not sent now is sent later, so there is no need for MLflow's minutes of retries.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_RESPECT_RETRY_AFTER_HEADER", "false")
logging.getLogger("mlflow").setLevel(logging.WARNING)

Item = TypeVar("Item")


@contextmanager
def open_store(*, create: bool = True, to_write: bool = False) -> Iterator["Store"]:
    """One process at a time for a file, which several would corrupt as they create it, and for the outbox."""
    if is_own_store() and not create and not (project_root() / "mlflow.db").exists():
        raise InputError(
            f"{project_root()} has no mlflow.db. Run `dvc repro` or `cohortgate run` here first, "
            "or set MLFLOW_TRACKING_URI to your team's server."
        )
    watch = ServerWatch(_ask_server if is_http() else _ask_database) if is_remote() else None
    with explained(), nullcontext() if is_http() and not to_write else _locked(watch):
        if watch:
            watch.check()
        client = _connect()
        if is_own_store():
            _follow_move(project_root())
        yield Store(watch.over(client) if watch else client, watch)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The MLflow store cannot be used: {without_secrets(str(error))}. "
            "Check its permissions and the free space. Results on disk are unharmed."
        ) from None
    except MlflowException as error:
        raise InputError(
            f"MLflow refused: {without_secrets(error.message)} Results on disk are unharmed."
        ) from None


@contextmanager
def _locked(watch: ServerWatch | None) -> Iterator[None]:
    """Those in the queue ask the server too, or each would wait for a silent one in its turn."""
    lock = FileLock(lock_file())
    while not lock.is_locked:
        try:
            lock.acquire(timeout=BETWEEN_PROBES_S)
        except Timeout:
            if watch:
                watch.check()
    try:
        yield
    finally:
        lock.release()


def _ask_server() -> None:
    """Its /health would answer while its database is down."""
    _connect().search_experiments(max_results=1)


def _ask_database() -> None:
    """MLflow's client would try for minutes."""
    from mlflow.store.db.utils import create_sqlalchemy_engine

    with _opening():
        engine = create_sqlalchemy_engine(tracking_uri())
    try:
        engine.connect().close()
    except Exception as error:  # Each driver has errors of its own.
        raise ServerDownError.because(str(error).splitlines()[0]) from None
    finally:
        engine.dispose()


def _connect() -> MlflowClient:
    with _opening():
        return MlflowClient(tracking_uri())


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each kind of store has errors of its own.
        cause = without_secrets(str(error)).strip().partition("\n")[0]
        raise InputError(
            f"The MLflow store cannot be opened: {cause}\nCheck MLFLOW_TRACKING_URI, "
            "or restore mlflow.db. Results on disk are unharmed."
        ) from None


def _follow_move(root: Path) -> None:
    """MLflow keeps absolute paths, so a moved or copied project would go on using the old folder."""
    with closing(sqlite3.connect(root / "mlflow.db")) as database, database:
        experiments = database.execute("SELECT experiment_id, name, artifact_location FROM experiments")
        for number, name, old in experiments.fetchall():
            new = _artifacts(name)
            if old != new and old.startswith("file:") and old.endswith(f"/mlruns/{new.rpartition('/')[2]}"):
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new, number)
                )
                database.execute(
                    "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE experiment_id = ?",
                    (old, new, number),
                )
                database.execute(
                    "UPDATE trace_tags SET value = replace(value, ?, ?) WHERE key = ?",
                    (f"{old}/", f"{new}/", "mlflow.artifactLocation"),
                )


def _artifacts(experiment: str) -> str:
    return (project_root() / "mlruns" / experiment).as_uri()


def _all_pages(search: Callable[..., PagedList[Item]]) -> list[Item]:
    found: list[Item] = []
    token = None
    while True:
        page = search(page_token=token)
        found += page
        if not (token := page.token):
            return found


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    watch: ServerWatch | None = None

    def check(self) -> None:
        """Raise if the store is a server that has gone down."""
        if self.watch:
            self.watch.check()

    def watched(self, client: Item) -> Item:
        return self.watch.over(client) if self.watch else client

    def experiments(self) -> list[Experiment]:
        return _all_pages(self.client.search_experiments)

    def experiment(self, name: str) -> str:
        """The id of a run name's experiment, which is created, or taken out of the bin, if need be."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            tags = {"mlflow.experimentKind": "custom_model_development"}
            try:
                return str(self.client.create_experiment(name, None if is_http() else _artifacts(name), tags))
            except MlflowException:
                # Someone in another folder may have been quicker.
                if (found := self.client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def finished(self, tags: Mapping[str, str]) -> list[Run]:
        """The runs with these tags, newest first. One that was killed stays RUNNING, and is never found."""
        return self.tagged(tags, "attributes.status = 'FINISHED'")

    def tagged(self, tags: Mapping[str, str], *conditions: str) -> list[Run]:
        experiments = [experiment.experiment_id for experiment in self.experiments()]
        query = " and ".join([*conditions, *(f"tags.`{k}` = '{v}'" for k, v in tags.items())])
        return _all_pages(partial(self.client.search_runs, experiments, query))

    def run(self, run_id: str) -> Run:
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise InputError(
                    f"MLflow has no run {run_id}. "
                    "Copy its id from `cohortgate ui` or from the output of its run."
                ) from None
            raise

    def result(self, run: Run) -> Result:
        """A finished run's bundle, checked against the hash that was logged with it."""
        name = f"The MLflow run {run.info.run_id}"
        if "result" not in run.data.tags:
            raise InputError(f"{name} has no result of its own. If it is a sweep, choose one of its runs.")
        if run.info.status != "FINISHED" or run.info.lifecycle_stage != "active":
            state = run.info.status if run.info.lifecycle_stage == "active" else "deleted"
            raise InputError(f"{name} is {state}. Choose a finished run, or restore this one.")
        with tempfile.TemporaryDirectory() as folder:
            try:
                result = Result.load(self._download(run, BUNDLE, folder))
            except ServerDownError:
                raise
            except (OSError, MlflowException, InputError):
                result = None
        if result is None or result.digest != run.data.tags["result"]:
            raise InputError(
                f"{name} has lost its bundle, or it was edited. "
                f"Restore {run.info.artifact_uri}, or run again."
            )
        return result

    def config(self, run: Run) -> RunConfig:
        with tempfile.TemporaryDirectory() as folder:
            return RunConfig.model_validate_json(self._download(run, CONFIG, folder).read_bytes())

    def _download(self, run: Run, artifact: str, folder: str) -> Path:
        repository = get_artifact_repository(run.info.artifact_uri, tracking_uri=self.client.tracking_uri)
        repository.thread_pool = Abandonable()
        return Path(self.watched(repository).download_artifacts(artifact, folder))
