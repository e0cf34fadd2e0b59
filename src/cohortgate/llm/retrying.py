"""Retry calls to one model from many threads.

tenacity does the backoff. The SDKs' own retries know of one call only, so they would neither pause the other
threads at a rate limit nor stop them when the quota is spent.
"""

import json
import re
import threading
import time
from typing import Any

import tenacity

from cohortgate.core.errors import InputError
from cohortgate.llm.clients import Client
from cohortgate.llm.failures import CallError, Cause
from cohortgate.llm.keys import key_variables, without_key
from cohortgate.llm.messages import ProviderError, Question, QuotaError, Reply
from cohortgate.llm.parameters import named_in, sent_settings
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.tools import Turn, as_text

FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 120.0
"""A server that asks for more is taken to be out of quota."""
UNREACHABLE_LIMIT = 10
"""After this many questions in a row could not reach the server, the rest are not tried."""

_SHORTEST_REAL_KEY = 16
_LONGEST_MESSAGE = 400


class Halt:
    """The first reason to make no more calls, shared by all threads."""

    def __init__(self) -> None:
        self._reasons: list[Exception] = []
        self._event = threading.Event()

    def set(self, reason: Exception) -> Exception:
        self._reasons.append(reason)
        self._event.set()
        return reason

    def check(self, *, wait_s: float = 0.0) -> None:
        """Raise the reason, if there is one or one comes within `wait_s`."""
        if self._event.wait(wait_s):
            # A copy, since an exception that is raised again and again grows its traceback.
            raise type(self._reasons[0])(*self._reasons[0].args)


class Caller:
    def __init__(self, spec: ModelSpec, client: Client, key: str, halt: Halt) -> None:
        self._spec, self._client, self._key, self._halt = spec, client, key, halt
        self._lock = threading.Lock()
        self._paused_until = 0.0
        self._unreachable = 0
        self._rejected: set[str] = set()
        self._backoff = tenacity.wait_exponential_jitter(FIRST_WAIT_S, max=64, jitter=FIRST_WAIT_S)

    def ask(self, question: Question) -> Reply:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_retryable),
            stop=tenacity.stop_after_attempt(self._spec.max_retries + 1),
            wait=self._wait_s,
            sleep=lambda wait_s: self._halt.check(wait_s=wait_s),
            reraise=True,
        )
        try:
            return retrying(self._call, question)
        except CallError as failure:
            error = self._final_error(failure)
        raise error  # Outside the handler, so that the server's words are not attached to it.

    def close(self) -> None:
        self._client.close()

    def _wait_s(self, state: Any) -> float:
        """Return the backoff, or 0 if the server named a wait, which `_call` makes every thread keep."""
        return self._backoff(state) if state.outcome.exception().retry_after_s is None else 0

    def _call(self, question: Question) -> Reply:
        while (pause_s := self._paused_until - time.monotonic()) > 0:
            self._halt.check(wait_s=pause_s)
        self._halt.check()
        start = time.perf_counter()
        try:
            reply = self._as_accepted(question)
        except CallError as failure:
            if failure.cause is Cause.BLOCKED:
                reply = Reply(text="", refused=True)
            elif failure.cause is Cause.TRUNCATED:
                reply = Reply(text="", truncated=True)
            elif failure.cause is Cause.MALFORMED and question.tools:
                reply = Reply(text="", turn=Turn())
            else:
                if failure.retry_after_s and _is_retryable(failure):
                    with self._lock:  # The limit is the account's, so every thread waits.
                        self._paused_until = max(self._paused_until, time.monotonic() + failure.retry_after_s)
                raise
        latency_ms = round((time.perf_counter() - start) * 1000, 1)
        with self._lock:
            self._unreachable = 0
        turn = reply.turn and Turn(**json.loads(self._sanitise(as_text(reply.turn.model_dump()))))
        text = self._sanitise(reply.text)
        return reply.model_copy(
            update={"text": text, "turn": turn, "latency_ms": latency_ms}
        ).without_thoughts()

    def _as_accepted(self, question: Question) -> Reply:
        """Ask, and ask again without any of the model's `if_accepted` that the server rejects."""
        with self._lock:
            rejected = set(self._rejected)
        while True:
            spec = self._spec.without(rejected)
            try:
                reply = self._client.ask(question, sent_settings(spec))
            except CallError as failure:
                named = ["max_tokens"] if failure.cause is Cause.CONTEXT else self._named(failure)
                if not (more := set(named) & set(spec.if_accepted or ()) - rejected):
                    raise
                rejected |= more
                if failure.cause is not Cause.CONTEXT:  # A shorter question may fit.
                    with self._lock:
                        self._rejected |= more
            else:
                return reply.model_copy(update={"rejected": tuple(sorted(rejected))})

    def _named(self, failure: CallError) -> list[str]:
        """Return the settings that the server complains of."""
        is_complaint = failure.cause in (Cause.SETTING, Cause.QUESTION)
        return named_in(failure.complaint, self._spec) if is_complaint else []

    def _sanitise(self, text: str) -> str:
        # A stand-in key, such as "none", may be a word of the answer.
        text = without_key(text, self._key) if len(self._key) >= _SHORTEST_REAL_KEY else text
        # JSON can carry half of a surrogate pair, which no UTF-8 file can.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _final_error(self, failure: CallError) -> Exception:
        """Return the error for a question's last failure, and halt the other threads if it concerns them."""
        cause = failure.cause
        words = " ".join(without_key(str(failure), self._key).split())[:_LONGEST_MESSAGE].rstrip(".")
        found = f"{self._spec.model_id}: {words}."
        if remedy := self._remedy(failure):
            return self._halt.set(InputError(f"{found} {remedy}"))
        if cause in (Cause.QUESTION, Cause.CONTEXT, Cause.MALFORMED):
            return ProviderError(found)
        if (asked_s := failure.retry_after_s or 0) > LONGEST_WAIT_S:
            return self._halt.set(QuotaError(f"{found} Run again in {asked_s:,.0f} s, as the server asks."))
        if cause in (Cause.QUOTA, Cause.RATE):
            return self._halt.set(QuotaError(f"{found} Run again when the quota allows."))
        with self._lock:
            self._unreachable = self._unreachable + 1 if cause is Cause.UNREACHABLE else 0
            if self._unreachable >= UNREACHABLE_LIMIT:
                self._halt.set(ProviderError(f"{found} Not asked, since the server seems to be down."))
        return ProviderError(found)

    def _remedy(self, failure: CallError) -> str | None:
        cause = failure.cause
        if cause is Cause.KEY:
            if names := key_variables(self._spec):
                return f"The key in {' or '.join(names)} was rejected. Check it, and its access to the model."
            return "The server wants a key. Name the variable that holds it in api_key_env."
        if cause is Cause.MODEL:
            return "Check model_id and base_url." if self._spec.base_url else "Check model_id."
        if cause is Cause.ACCOUNT:
            return "No call from this account will be answered. Take it up with the provider."
        if cause is Cause.UNABLE:
            return "Give a model_id that can do this, or change how it is served."
        named = self._named(failure)
        if named or cause is Cause.SETTING:
            return _change(named, failure.complaint)
        return None


def _change(named: list[str], complaint: str) -> str:
    """Return how to change the settings that a server rejects."""
    if wanted := re.search(r"set (\w+) to ['\"`](\w+)", complaint):
        return f"Add to this model's settings: parameters: {{{wanted[1]}: {wanted[2]}}}"
    if not named:
        return "Change this model's settings. Any of the provider's own can be given under parameters."
    if named != ["max_tokens"]:
        name = next(own for own in named if own != "max_tokens")
        return f"Change {' or '.join(named)} in this model's settings. With `{name}: null` it is not sent."
    return "Change max_tokens in this model's settings, or token_limit_name if the name is what it rejects."


def _is_retryable(error: BaseException) -> bool:
    return (
        isinstance(error, CallError)
        and error.cause in (Cause.UNREACHABLE, Cause.TRANSIENT, Cause.RATE)
        and (error.retry_after_s or 0) <= LONGEST_WAIT_S
    )
