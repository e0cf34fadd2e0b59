"""The errors that users are meant to see, and helpers that word them."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

OWN_FAULT = 4
"""The exit code for an exception that is not the user's doing."""


class InputError(ValueError):
    """A file, option or rule cannot be used. The message names it, the cause and the remedy."""

    exit_code = 2


class NothingScoredError(InputError):
    """The input is well formed, but no case in it could be scored."""

    exit_code = 3


@contextmanager
def about(source: object) -> Iterator[None]:
    """Put a file's name before any bad input that the block finds in it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def listing(names: Iterable[object], *, limit: int = 10) -> str:
    """Join names for a message, counting the ones past `limit`."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return shown if len(texts) <= limit else f"{shown} and {len(texts) - limit:,} more"


def counted(number: int, noun: str) -> str:
    """Return a count with its noun, such as `1 case` or `2 cases`."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or lists them when none is near."""
    names = sorted(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(names, limit=30)}." if names else "There are none to choose from."
