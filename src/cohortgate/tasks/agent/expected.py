"""A call that a gold case names: a tool, and perhaps some of its arguments."""

import json
from typing import Any

from pydantic import Field, JsonValue, model_serializer, model_validator

from cohortgate.core.validation import Settings, Text
from cohortgate.tasks.agent.calls import ToolCall, decoded


class NamedCall(Settings):
    tool: Text
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """A call may have others besides."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, values: Any) -> Any:
        return {"tool": values} if isinstance(values, str | int | float) else values

    @model_serializer
    def _as_written(self) -> str | dict[str, Any]:
        """Keep a plain name plain, since gold cases are hashed."""
        return {"tool": self.tool, "arguments": self.arguments} if self.arguments else self.tool

    def __str__(self) -> str:
        arguments = json.dumps(self.arguments, ensure_ascii=False, sort_keys=True)
        return f"{self.tool} {arguments}" if self.arguments else self.tool

    def __hash__(self) -> int:
        return hash(self.tool)

    def fits(self, call: ToolCall) -> bool:
        sent = decoded(call.arguments)
        given = sent if isinstance(sent, dict) else {}
        return call.tool == self.tool and all(
            name in given and _same(value, given[name]) for name, value in self.arguments.items()
        )


def _same(wanted: object, given: object) -> bool:
    """Compare two JSON values. Models send 7 for "7" and the reverse, but "007" is another id."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return wanted.keys() == given.keys() and all(_same(wanted[key], given[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_same, wanted, given))
    kinds = {type(wanted), type(given)}
    if kinds in ({str, int}, {str, float}):
        return str(wanted) == str(given)
    return wanted == given and (bool not in kinds or len(kinds) == 1)
