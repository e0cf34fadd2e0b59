"""Run cases on Dask's workers, a few batches at a time. Dask is imported when the first one is sent."""

import logging
import math
import pickle
import re
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeAlias

from cohortgate.core.errors import InputError, listing
from cohortgate.execution import software
from cohortgate.execution.worker import Parcel, run_batch
from cohortgate.formats import limits

if TYPE_CHECKING:
    from distributed import Client

Where: TypeAlias = "str | Client"

LOCAL, OWN_CLUSTER = "local", "dask"
_ADDRESS = re.compile(r"(\w+://)?(\[[0-9a-fA-F:]+\]|[\w.-]+):\d{1,5}")
_LARGEST_BATCH, _BATCHES_PER_THREAD = 32, 2
_POLL_S = 0.5
_RESUME = "Run the command again: cases that reached the cache are not scored twice."


class Cluster:
    """Dask's workers: new processes for `dask`, or those of a scheduler's address or the caller's client."""

    def __init__(self, where: Where, processes: int) -> None:
        is_named = isinstance(where, str) and (where == OWN_CLUSTER or _ADDRESS.fullmatch(where))
        if not is_named and not hasattr(where, "scheduler_info"):
            raise InputError(
                f"executor is {where!r}. Give {LOCAL}, {OWN_CLUSTER}, or a Dask scheduler's address, "
                "such as tcp://head-node:8786."
            )
        self._where, self._processes = where, processes
        self._client: Any = None if isinstance(where, str) else where
        self._opened = ExitStack()

    def run(
        self, function: Callable[[Any], Any], work: Mapping[str, Any]
    ) -> Generator[tuple[str, Any], None, None]:
        """Yield each case with its outcome, as they finish."""
        if not work:
            return
        self._client = self._client or self._connect()
        run = _Run(self._client, function, work)
        try:
            yield from run.outcomes()
        finally:
            run.cancel()

    def close(self) -> None:
        """Close what this object opened. The caller's own client stays open."""
        self._opened.close()
        if isinstance(self._where, str):
            self._client = None

    def _connect(self) -> Any:
        try:
            from distributed import Client, LocalCluster
        except ImportError:
            raise InputError(
                f"executor={self._where} needs Dask. Install the `dask` extra: "
                "pip install 'cohortgate[dask]'."
            ) from None
        import dask.config

        address = self._where
        if address == OWN_CLUSTER:
            # Or else Dask gives up a worker that is still restarting 15 s after a death.
            self._opened.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "1 day"}))
            address = self._opened.enter_context(
                LocalCluster(  # type: ignore[no-untyped-call]
                    host="127.0.0.1",
                    n_workers=self._processes,
                    threads_per_worker=1,
                    # Dask would give each worker an equal share, which one large case may exceed.
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                )
            )
        try:
            client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self._where} ({error}). "
                "Start one there, or correct the address."
            ) from None
        self._opened.callback(client.close)
        return client


@dataclass(frozen=True)
class _Call:
    """A batch that runs when it is unpickled, so that the scheduler sees bytes and needs no cohortgate."""

    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return run_batch, self.arguments


class _Run:
    """One function over many cases. Dask itself runs a lost worker's batches again."""

    def __init__(self, client: Any, function: Callable[[Any], Any], work: Mapping[str, Any]) -> None:
        import dask.config
        from dask.utils import parse_timedelta

        self._client, self._work = client, work
        self._shared = software.versions(), limits.settings(), secrets.token_hex(), tuple(Parcel.of(function))
        self._timeout_s = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        self._sent: dict[Any, Sequence[str]] = {}
        self._finished: SimpleQueue[Any] = SimpleQueue()
        self._threads, self._counted_at = 0, -math.inf

    def outcomes(self) -> Iterator[tuple[str, Any]]:
        from distributed import KilledWorker

        waiting, suspects = deque(self._work), deque[str]()
        while waiting or suspects or self._sent:
            room = self._count_threads() * _BATCHES_PER_THREAD
            # Dask blames whatever a dead worker held, so each suspect runs with nothing beside it.
            is_trial = bool(suspects) and not self._sent
            if is_trial:
                self._send([suspects.popleft()])
            while waiting and not (suspects or is_trial) and len(self._sent) < room:
                size = min(_LARGEST_BATCH, math.ceil(len(waiting) / (2 * room)))
                self._send([waiting.popleft() for _ in range(size)])
            future = self._next_finished()
            cases = self._sent.pop(future)
            try:
                yield from zip(cases, self._result(future), strict=True)
            except KilledWorker:
                if is_trial:
                    raise InputError(
                        f"The case {cases[0]} killed each Dask worker that tried it, most likely by using up "
                        "its memory. Check its files, or give the workers more memory."
                    ) from None
                suspects += cases

    def cancel(self) -> None:
        """Release the pending batches, so that Dask drops them."""
        for future in self._sent:
            future.release()

    def _send(self, cases: Sequence[str]) -> None:
        call = _Call((*self._shared, tuple(Parcel.of([self._work[case] for case in cases]))))
        try:
            future = self._client.submit(
                pickle.loads, pickle.dumps(call), key=f"score-{secrets.token_hex(16)}"
            )
        except Exception:
            self._refuse_closed()
            raise
        self._sent[future] = cases
        future.add_done_callback(self._finished.put)

    def _next_finished(self) -> Any:
        while True:
            with suppress(Empty):
                return self._finished.get(timeout=_POLL_S)
            self._count_threads()

    def _result(self, future: Any) -> Any:
        """Fetch a batch's outcomes, and wait again if its worker died before they arrived."""
        while True:
            try:
                return future.result(timeout=self._timeout_s)
            except TimeoutError:
                if future.status == "error":
                    raise
                self._count_threads()
            except CancelledError:
                raise self._lost() from None
            except ModuleNotFoundError as error:
                raise InputError(
                    f"A Dask worker cannot import {error.name}. Install this version of cohortgate, with "
                    "the same extras, for every worker."
                ) from None
            except OSError:
                if future.status == "error":
                    raise
                raise self._lost() from None

    def _count_threads(self) -> int:
        """Return the cluster's threads, after waiting for a first worker if it has none yet."""
        start = time.monotonic()
        while time.monotonic() - self._counted_at > _POLL_S:
            self._refuse_closed()
            try:
                self._threads = sum(self._client.nthreads(callback_timeout=self._timeout_s).values())
            except (OSError, AttributeError):  # A client that has lost its scheduler sets it to None.
                raise self._lost() from None
            if self._threads:
                self._counted_at = time.monotonic()
            elif time.monotonic() - start > self._timeout_s:
                raise self._no_workers()
            else:
                time.sleep(_POLL_S / 5)
        return self._threads

    def _refuse_closed(self) -> None:
        if self._client.status != "running":
            raise self._lost() from None

    def _lost(self) -> InputError:
        return InputError(f"The connection to the Dask scheduler is lost. {_RESUME}")

    def _no_workers(self) -> InputError:
        held = [case for cases in self._sent.values() for case in cases]
        cause = f" The last ones stopped while they held {listing(held)}." if held else ""
        return InputError(
            f"The Dask scheduler has had no workers for {self._timeout_s:g} s.{cause} Start some with "
            f"`dask worker {self._client.scheduler.address}`. {_RESUME}"
        )
