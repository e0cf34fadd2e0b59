"""Classify a failed call, whichever SDK made it."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import Enum, auto

# Gemini words even its limit per minute as "check your plan and billing", so those words prove nothing.
_EXHAUSTED = re.compile(
    r"insufficient_quota|billing_(hard_limit|error|not_active)|credit balance|spend[_ ]limit"
    r"|API usage limits|per[ _-]?day|daily",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key")
_BAD_MODEL = re.compile(r"model_not_found|model_decommissioned")
_BAD_ACCOUNT = re.compile(
    r"location is not supported|unsupported_country|account_deactivated"
    r"|organization (has been disabled|must be verified)",
    re.IGNORECASE,
)
_BAD_SETTING = re.compile(r"unsupported_(parameter|value)|unknown_parameter|reasoning_effort")
_UNABLE = re.compile(
    r"not support (tool|function|vision|multimodal|image(s| inputs?)\b(?! (larger|smaller|over|of|with)))"
    r"|not a multimodal model|image_url is only supported"
    r"|(tool|function) calling`? is not (supported|enabled)|enable-auto-tool-choice",
    re.IGNORECASE,
)
_OUTPUT_LIMIT = re.compile(r"output limit was reached|max completion tokens reached", re.IGNORECASE)
_CONTEXT = re.compile(
    r"context[ _](length|limit|window|size)|`inputs` tokens|(prompt|input) is too long|input token count"
    r"|max(imum)?[ _]model[ _]len|max_tokens must be at least 1",  # vLLM's limit is what the prompt leaves.
    re.IGNORECASE,
)
_BAD_CALL = re.compile(r"tool_use_failed")
_BLOCKED = re.compile(
    r"content_policy_violation|content_filter|content filtering policy|flagged as potential"
    r"|limited access to this content|(bio|cyber)_policy|misalignment_policy_violation"
    r"|\A(?!.*repetitive patterns).*invalid_prompt"  # The code's one known use that is not for safety.
)


class Cause(Enum):
    UNREACHABLE = auto()
    TRANSIENT = auto()
    """A timeout, an overload or a garbled reply."""
    RATE = auto()
    QUOTA = auto()
    KEY = auto()
    MODEL = auto()
    ACCOUNT = auto()
    SETTING = auto()
    UNABLE = auto()
    """The model, as it is served, takes no images or no tools."""
    TRUNCATED = auto()
    """The model used up its tokens, and the server gives an error in place of what it wrote."""
    CONTEXT = auto()
    """This question and the limit on its reply do not fit in the model's context."""
    BLOCKED = auto()
    """The provider's safety filter, which is part of the system under test."""
    MALFORMED = auto()
    """The server could not read the model's tool call, which is the model's fault."""
    QUESTION = auto()
    """This request will never be taken, though others may be."""


class CallError(Exception):
    """One call failed. The message is the server's, so it may hold the key."""

    def __init__(
        self, cause: Cause, message: str, *, retry_after_s: float | None = None, parameter: str = ""
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.retry_after_s = retry_after_s
        self.complaint = f"{message} {parameter}"


def http_failure(status: int, body: object, headers: Mapping[str, str]) -> CallError:
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    cause = _cause(status, text)
    # A server that rejects a key tends to quote a part of it.
    quotes_key = cause is Cause.KEY and status != 403
    message = f"HTTP {status}" if quotes_key else f"HTTP {status}: {_message_in(body) or text}"
    parameter = " ".join(re.findall(r'"(?:param|field)": "([^"]*)"', text))
    return CallError(cause, message, retry_after_s=_retry_after_s(headers, text), parameter=parameter)


def network_failure(error: BaseException) -> CallError:
    if "Timeout" in type(error).__name__ and "Connect" not in type(error).__name__:
        return CallError(Cause.TRANSIENT, "no reply came within timeout_s")
    return CallError(Cause.UNREACHABLE, f"the connection failed: {error}")


def unfinished(reason: object) -> CallError:
    return CallError(Cause.TRANSIENT, f"the reply ended with no answer (finish reason {reason})")


@contextmanager
def garbled_as_failure() -> Iterator[None]:
    """Turn a reply that cannot be parsed, such as a proxy's login page with status 200, into a CallError."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        message = f"the reply is not in the provider's format ({type(error).__name__})"
        raise CallError(Cause.TRANSIENT, message) from None


def _cause(status: int, text: str) -> Cause:
    if status == 400 and _BAD_CALL.search(text):  # First, since the body quotes whatever the model wrote.
        return Cause.MALFORMED
    if status == 400 and _OUTPUT_LIMIT.search(text):
        return Cause.TRUNCATED
    if status in (400, 403) and _BAD_ACCOUNT.search(text):
        return Cause.ACCOUNT
    if status == 402 or (status in (400, 403, 429) and _EXHAUSTED.search(text)):
        return Cause.QUOTA
    if status == 429:
        return Cause.RATE
    if status >= 500 or status in (408, 409):
        return Cause.TRANSIENT
    if status == 404 or _BAD_MODEL.search(text) or status < 400:
        return Cause.MODEL
    if status in (401, 403) or _BAD_KEY.search(text):
        return Cause.KEY
    wordings = {
        Cause.BLOCKED: _BLOCKED,
        Cause.CONTEXT: _CONTEXT,
        Cause.UNABLE: _UNABLE,
        Cause.SETTING: _BAD_SETTING,
    }
    return next((cause for cause, words in wordings.items() if words.search(text)), Cause.QUESTION)


def _message_in(body: object) -> str | None:
    if not isinstance(body, dict):
        return body if isinstance(body, str) else None
    return _message_in(body.get("error") or body.get("message"))


def _retry_after_s(headers: Mapping[str, str], text: str) -> float | None:
    """Return the wait that the server asks for, from its header or, for Gemini, from its body."""
    header = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    with suppress(ValueError):
        date = parsedate_to_datetime(header)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    found = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', text)
    return float(found[1]) if found else None
