"""Ask a model many questions, several at a time, through the cache."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from cohortgate.core.errors import InputError
from cohortgate.llm.cache import ReplyCache
from cohortgate.llm.clients import connect
from cohortgate.llm.keys import find_key
from cohortgate.llm.messages import ProviderError, Question, Reply
from cohortgate.llm.retrying import Caller, Halt
from cohortgate.llm.spec import ModelSpec

K = TypeVar("K")

DEFAULT_CACHE = Path("outputs/.cache/llm")


def ask_all(
    spec: ModelSpec,
    questions: Mapping[K, Question | Callable[[], Question]],
    *,
    cache: Path | None,
    concurrency: int = 5,
) -> Iterator[tuple[K, Reply | ProviderError]]:
    """Yield each key once, with its reply or the reason for none, in the order of completion.

    A callable is called in the thread that asks, and what it raises is raised here. After a quota wall,
    the questions that the cache cannot answer yield QuotaError. A missing SDK, a missing or rejected key,
    an unknown model and a rejected setting raise InputError. However it ends, calls under way are
    finished and cached.
    """
    if concurrency < 1:
        raise InputError(f"concurrency is {concurrency}, but it must be 1 or more.")
    asker = _Asker(spec, None if cache is None else ReplyCache(cache, spec))
    pool = ThreadPoolExecutor(1 if spec.provider == "local" else concurrency)
    try:
        keys = {pool.submit(asker.outcome, question): key for key, question in questions.items()}
        for future in as_completed(keys):
            if (outcome := future.result()) is not None:
                yield keys[future], outcome
    finally:
        asker.abandon()
        pool.shutdown(cancel_futures=True)
        asker.close()


@contextmanager
def conversation(
    spec: ModelSpec, *, cache: Path | None, halt: Halt | None = None
) -> Iterator[Callable[[Question], Reply]]:
    """Ask one question after another through one client. As `ask_all`, but a ProviderError is raised."""
    asker = _Asker(spec, None if cache is None else ReplyCache(cache, spec), halt)

    def ask(question: Question) -> Reply:
        outcome = asker.outcome(question)
        if isinstance(outcome, Reply):
            return outcome
        raise outcome or ProviderError(f"{spec.model_id} was not asked, since an earlier question failed.")

    try:
        yield ask
    finally:
        asker.close()


class _AbandonedError(Exception):
    """Nobody waits for this answer any more."""


class _Asker:
    def __init__(self, spec: ModelSpec, cache: ReplyCache | None, halt: Halt | None = None) -> None:
        self._spec, self._cache = spec, cache
        self._halt = halt or Halt()
        self._connecting = threading.Lock()
        self._caller: Caller | None = None
        self._entry_locks: dict[Path, threading.Lock] = {}

    def outcome(self, source: Question | Callable[[], Question]) -> Reply | ProviderError | None:
        """Return the reply or its error, or None if another question's exception is ending the run."""
        try:
            reply = self._reply(source if isinstance(source, Question) else source())
        except ProviderError as error:
            return error.with_traceback(None)  # Its frames would keep the images in memory.
        except _AbandonedError:
            return None
        except BaseException:
            self.abandon()
            raise
        cost_usd = self._spec.cost_usd(reply.prompt_tokens, reply.completion_tokens)
        return reply.model_copy(update={"cost_usd": cost_usd})

    def abandon(self) -> None:
        self._halt.set(_AbandonedError())

    def close(self) -> None:
        if self._caller:
            self._caller.close()

    def _reply(self, question: Question) -> Reply:
        if question.tools and self._spec.provider == "local":
            raise InputError(
                f"{self._spec.model_id}: provider local cannot call tools. "
                "Serve the model with vLLM or Ollama, and give provider openai with its base_url."
            )
        if self._cache is None:
            return self._connected().ask(question)
        entry = self._cache.entry(question)
        # Twin questions share one answer, as they will when the run is replayed.
        with self._entry_locks.setdefault(entry, threading.Lock()):
            reply = self._cache.read(entry)
            if reply is None:
                reply = self._connected().ask(question)
                self._cache.write(entry, reply)
            return reply

    def _connected(self) -> Caller:
        with self._connecting:
            self._halt.check()
            if self._caller is None:
                try:
                    key = find_key(self._spec)
                    if self._cache:
                        self._cache.check_writable()
                    self._caller = Caller(self._spec, connect(self._spec, key), key, self._halt)
                except BaseException:
                    self.abandon()
                    raise
            return self._caller
