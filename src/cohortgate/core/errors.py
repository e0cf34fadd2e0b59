"""The errors that users are meant to see, and helpers that word them."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

OWN_FAULT = 4
"""The exit code for an exception that is not the user's doing."""


class InputError(ValueError):
    """A file, option or rule cannot be used. This `ValueError` names it, the cause and the remedy."""

    exit_code = 2

    def __init__(self, *args: object, mend: Mapping[str, Any] | None = None) -> None:
        super().__init__(*args)
        self.mend = mend or {}
        """Options that would probably remove the fault, from which `score` builds a command to try."""


class NothingScoredError(InputError):
    """The input is well formed, but no case in it could be scored."""

    exit_code = 3


@contextmanager
def about(source: object) -> Iterator[None]:
    """Put a file's name before any bad input that the block finds in it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}", mend=error.mend) from None


def listing(names: Iterable[object], *, limit: int = 10) -> str:
    """Join names for a message, counting the ones past `limit`."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(number: int, noun: str) -> str:
    """Return a count with its noun, such as `1 case` or `2 cases`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def as_typed(value: object) -> str:
    """Return an option's value as it is typed on the command line, such as `{case:"Image Index"}`."""
    if isinstance(value, Mapping):
        keys = (re.sub(r"([][{}():=,\\])", r"\\\1", str(key)) for key in value)
        return "{" + ",".join(map("{}:{}".format, keys, map(as_typed, value.values()))) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    is_word = re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z_][\w./-]*", value, re.ASCII | re.IGNORECASE)
    return value if is_word else '"' + value.replace('"', '\\"') + '"'


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or lists them when none is near."""
    names = sorted(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(names, limit=30)}." if names else "There are none to choose from."
