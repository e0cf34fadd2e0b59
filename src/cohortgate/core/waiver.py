"""A difference between two results' definitions that a user may choose to accept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Waiver:
    """A task's offer to compare results although one definition setting differs. `--waive` takes its name."""

    name: str
    setting: str
    caveat: Callable[[Any, Any], str | None]
    """Gives the verdict's warning for the baseline's and the candidate's value, or None to refuse them."""
    rescoring: Callable[[str, str], list[str]]
    """Gives the command that scores two named results alike and compares them. It takes --rules and --on."""
