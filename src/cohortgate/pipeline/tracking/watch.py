"""Tell a dead tracking server from a slow one.

No timeout can do that: a healthy server may be silent for minutes while it stores a large bundle. So each
call runs in a thread that can be left behind, and while it lasts the server is asked a trivial question.
The call may take as long as it needs, provided that those are answered.
"""

import functools
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Generic, ParamSpec, TypeVar, cast

from mlflow.exceptions import MlflowException

from cohortgate.core.errors import InputError
from cohortgate.pipeline.tracking.address import shown_uri, tracking_uri, without_secrets

PATIENCE_VARIABLE = "COHORTGATE_TRACKING_PATIENCE_S"
BETWEEN_PROBES_S = 1
_PATIENCE_S = 10
_LONGEST_CAUSE = 300

silent_servers: set[str] = set()
"""Waited for once by this process, so that the jobs of a sweep do not each wait again."""

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class ServerDownError(InputError):
    """The server cannot be reached, is silent, or reports a fault of its own."""

    @classmethod
    def because(cls, cause: str) -> "ServerDownError":
        cause = " ".join(without_secrets(cause).split())[:_LONGEST_CAUSE].rstrip(".")
        return cls(
            f"The tracking server {shown_uri()} is not available: {cause}. "
            "Check it and MLFLOW_TRACKING_URI. Results on disk are unharmed."
        )


class Abandonable(Executor):
    """Python waits for the threads of an ordinary pool before it exits, and not for these."""

    def submit(
        self, function: Callable[Arguments, Value], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Value]:
        future: Future[Value] = Future()

        def work() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future


@dataclass(frozen=True)
class ServerWatch:
    probe: Callable[[], object]
    """The trivial question."""

    def call(self, function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Value:
        _refuse_silent()
        call = Abandonable().submit(function, *args, **kwargs)
        while not wait([call], BETWEEN_PROBES_S).done:
            self.check(unless=call)
        return _outcome(call)

    def check(self, *, unless: Future[Any] | None = None) -> None:
        """Raise if the server does not answer, unless that other call ends first."""
        _refuse_silent()
        probe = Abandonable().submit(self.probe)
        done = wait(filter(None, [probe, unless]), _patience_s(), FIRST_COMPLETED).done
        if not done:
            silent_servers.add(tracking_uri())
            _refuse_silent()
        if unless not in done:
            _outcome(probe)

    def over(self, client: Value) -> Value:
        """The client, with each of its methods watched."""
        return cast(Value, _Watched(client, self))


@dataclass(frozen=True)
class _Watched(Generic[Value]):
    _client: Value
    _watch: ServerWatch

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._client, name)
        return functools.partial(self._watch.call, found) if callable(found) else found


def _refuse_silent() -> None:
    if tracking_uri() in silent_servers:
        raise ServerDownError.because(f"it gave no answer in {_patience_s():g} s")


def _patience_s() -> float:
    text = os.environ.get(PATIENCE_VARIABLE) or _PATIENCE_S
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(f"{PATIENCE_VARIABLE} is {text!r}. Set it to a number of seconds above 0.")


def _outcome(call: Future[Value]) -> Value:
    try:
        return call.result()
    except (MlflowException, OSError) as error:
        status = _status(error)
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
            raise ServerDownError.because(_first_cause(error)) from None
        raise


def _status(error: MlflowException | OSError) -> int:
    """MLflow gives 500 for a failed connection. An error of the local disk has no status, and gets 0."""
    if isinstance(error, MlflowException):
        return int(error.get_http_status_code())
    if not hasattr(error, "response"):
        return 0
    return HTTPStatus.BAD_GATEWAY if error.response is None else int(error.response.status_code)


def _first_cause(error: BaseException) -> str:
    """`Connection refused`, without the four layers that wrap it."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return getattr(error, "strerror", None) or str(error)
