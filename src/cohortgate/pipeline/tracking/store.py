"""The MLflow store: the project's own SQLite file, or whatever `MLFLOW_TRACKING_URI` names."""

import json
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.entities import PagedList
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from cohortgate.core.errors import InputError
from cohortgate.pipeline.runs.plan import RunConfig
from cohortgate.pipeline.tracking.address import (
    is_http,
    is_own_store,
    is_remote,
    lock_file,
    project_root,
    shown_uri,
    tracking_uri,
    without_secrets,
)
from cohortgate.results.result import Result

BUNDLE = "bundle"
"""The artifact folder that holds a run's result."""
CONFIG = "config.json"
PATIENCE_VARIABLE = "COHORTGATE_TRACKING_PATIENCE_S"
VIEW = "verdicts"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
"""An experiment's saved view. MLflow's list shows no tag unless a view asks for it."""
_WIDTHS = {"tags.`verdict`": 110, "tags.`cause`": 600}
_VIEW_STATE = json.dumps({"selectedColumns": [*_WIDTHS], "columnOrder": [*_WIDTHS], "columnWidths": _WIDTHS})
_PATIENCE_S = 10
_LONGEST_CAUSE = 300

os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
# The links that MLflow prints would show the server's password.
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
# What is not sent now is sent later, so there is no need for MLflow's minutes of retries.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_RESPECT_RETRY_AFTER_HEADER", "false")
logging.getLogger("mlflow").setLevel(logging.WARNING)

Item = TypeVar("Item")


class ServerDownError(InputError):
    """The server cannot be reached, is silent, or reports a fault of its own."""


@contextmanager
def open_store(*, create: bool = True, to_write: bool = False) -> Iterator["Store"]:
    """Open the store, with a lock unless a server is only read.

    Several processes would corrupt a SQLite file as they create it, and would each send the outbox.
    """
    if is_own_store() and not create and not (project_root() / "mlflow.db").exists():
        raise InputError(
            f"{project_root()} has no mlflow.db. Run `dvc repro` or `cohortgate run` here first, "
            "or set MLFLOW_TRACKING_URI to your team's server."
        )
    check_server()
    with explained(), nullcontext() if is_http() and not to_write else FileLock(lock_file()):
        with _opening():
            store = Store(MlflowClient(tracking_uri()))
        if is_own_store():
            _follow_move(store)
        yield store


def check_server() -> None:
    """Raise ServerDownError if a remote store does not answer a query. MLflow would wait for minutes."""
    if is_http():
        # /health would answer while the server's database is down.
        query = "/api/2.0/mlflow/experiments/search?max_results=1"
        with explained():
            http_request(
                get_default_host_creds(tracking_uri()), query, "GET", max_retries=0, timeout=_patience_s()
            )
    elif is_remote():
        from mlflow.store.db.utils import create_sqlalchemy_engine

        os.environ.setdefault("PGCONNECT_TIMEOUT", str(math.ceil(_patience_s())))
        with _opening():
            engine = create_sqlalchemy_engine(tracking_uri())
        try:
            engine.connect().close()
        except Exception as error:  # Each driver has errors of its own.
            raise _server_down(error) from None
        finally:
            engine.dispose()


@contextmanager
def explained() -> Iterator[None]:
    """Turn the errors of MLflow and of the disk into InputError, or ServerDownError for an outage."""
    try:
        yield
    except (MlflowException, OSError) as error:
        if is_outage(error):
            raise _server_down(error) from None
        cause = without_secrets(str(error))
        cause, is_of_database, _ = cause.partition("\n[SQL: ")  # The statement is of no use to a user.
        if isinstance(error, MlflowException) and not is_of_database:
            raise InputError(f"MLflow refused: {cause} Results on disk are unharmed.") from None
        raise InputError(
            f"The MLflow store cannot be used: {cause}. "
            "Check its permissions and the free space. Results on disk are unharmed."
        ) from None


def is_outage(error: Exception) -> bool:
    """Return whether a remote store gave no answer, a 5xx or a 429."""
    if isinstance(error, MlflowException):
        status = error.get_http_status_code()  # 500 for a failed connection.
    elif hasattr(error, "response"):
        status = getattr(error.response, "status_code", HTTPStatus.BAD_GATEWAY)
    else:
        return isinstance(error, ServerDownError)
    return is_remote() and bool(
        status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    )


def _server_down(error: BaseException) -> ServerDownError:
    """Return the error to raise, with only its first cause, such as `Connection refused`."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    cause = " ".join(without_secrets(getattr(error, "strerror", None) or str(error)).split())
    return ServerDownError(
        f"The tracking server {shown_uri()} is not available: {cause[:_LONGEST_CAUSE].rstrip('.')}. "
        "Check it and MLFLOW_TRACKING_URI. Results on disk are unharmed."
    )


def _patience_s() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or _PATIENCE_S
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(f"{PATIENCE_VARIABLE} is {text!r}. Set it to a number of seconds above 0.")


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


def _follow_move(store: "Store") -> None:
    """Point the artifacts of a moved or copied project at its own mlruns/.

    MLflow keeps absolute paths, and its client cannot change them, so this edits its records. Otherwise old
    runs lose their files, and new ones go to the old folder: see
    `test_a_moved_project_keeps_its_artifacts`.
    """
    from mlflow.store.tracking.dbmodels.models import SqlExperiment, SqlRun, SqlTraceTag
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    paths: list[Any] = [SqlExperiment.artifact_location, SqlRun.artifact_uri, SqlTraceTag.value]
    for experiment in _all_pages(partial(store.client.search_experiments, ViewType.ALL)):
        old, new = experiment.artifact_location, _artifacts(experiment.name)
        if old != new and old.startswith("file:") and old.endswith(f"/mlruns/{new.rpartition('/')[2]}"):
            with SqlAlchemyStore(tracking_uri(), new).ManagedSessionMaker(read_only=False) as session:
                for column in paths:
                    below = (column == old) | column.startswith(f"{old}/", autoescape=True)
                    for row in session.query(column.class_).filter(below):
                        setattr(row, column.key, getattr(row, column.key).replace(old, new, 1))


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

    def experiments(self) -> list[Experiment]:
        return _all_pages(self.client.search_experiments)

    def experiment(self, name: str) -> str:
        """Return an experiment's id, after creating or restoring it if need be."""
        found = self.client.get_experiment_by_name(name)
        if found is None:
            tags = {"mlflow.experimentKind": "custom_model_development", VIEW_TAG: _VIEW_STATE}
            try:
                return str(self.client.create_experiment(name, None if is_http() else _artifacts(name), tags))
            except MlflowException:
                # Someone in another folder may have been quicker.
                if (found := self.client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        if VIEW_TAG not in found.tags:
            with suppress(MlflowException):  # One may be allowed to add runs, and not to edit the experiment.
                self.client.set_experiment_tag(found.experiment_id, VIEW_TAG, _VIEW_STATE)
        return str(found.experiment_id)

    def finished(self, tags: Mapping[str, str]) -> list[Run]:
        """Return the finished runs with these tags, newest first. One that was killed is not among them."""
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
        """Download a finished run's bundle, and check it against the hash that was logged with it."""
        name = f"The MLflow run {run.info.run_id}"
        if "result" not in run.data.tags:
            raise InputError(f"{name} has no result of its own. If it is a sweep, choose one of its runs.")
        if run.info.status != "FINISHED" or run.info.lifecycle_stage != "active":
            state = run.info.status if run.info.lifecycle_stage == "active" else "deleted"
            raise InputError(f"{name} is {state}. Choose a finished run, or restore this one.")
        with tempfile.TemporaryDirectory() as folder:
            try:
                with explained():
                    result = Result.load(self._download(run, BUNDLE, folder))
            except ServerDownError:
                raise
            except InputError:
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
        return Path(repository.download_artifacts(artifact, folder))
