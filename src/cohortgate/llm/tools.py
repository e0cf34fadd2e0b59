"""Tools as a model meets them: what it is offered, what it asks for, and what it is told in return."""

import json
from dataclasses import dataclass
from typing import Any

from cohortgate.core.record import Record

MALFORMED = "Your last tool call could not be read. Call one of the listed tools, with a JSON object."


@dataclass(frozen=True)
class Offer:
    name: str
    description: str
    schema: dict[str, Any]
    """The JSON schema of the arguments."""


class Use(Record):
    id: str | None
    name: str
    arguments: Any
    """The text as it came, where that is not JSON."""


class Turn(Record):
    """A reply that asks for tools. Without uses, it is one that the provider could not read."""

    uses: tuple[Use, ...] = ()
    message: Any = None
    """In the provider's own format, which holds signed reasoning that must go back unchanged."""


class Round(Record):
    turn: Turn
    results: tuple[dict[str, Any], ...]
    """One for each use, in order. `ok` is false in that of a failed call."""

    def answered(self) -> list[tuple[Use, dict[str, Any]]]:
        return list(zip(self.turn.uses, self.results, strict=True))


def as_text(value: object) -> str:
    """Return a value as JSON without escapes for letters, which a model would copy into its quotes."""
    return json.dumps(value, ensure_ascii=False)
