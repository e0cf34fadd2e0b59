"""One use of a tool, as a trace records it."""

import json
from contextlib import suppress
from typing import Any

from pydantic import Field, model_validator

from cohortgate.core.validation import Lenient, Text


def decoded(value: object) -> object:
    """Return the object or list that a text holds, since providers and MCP servers pass JSON as text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


class ToolCall(Lenient):
    tool: Text
    arguments: Any = Field(default_factory=dict)
    ok: bool = True
    error: str | None = None
    latency_s: float | None = None
    result: Any = None

    @model_validator(mode="before")
    @classmethod
    def _result_may_say_it_failed(cls, values: Any) -> Any:
        result = values.get("result") if isinstance(values, dict) else None
        return values | {"ok": False} if isinstance(result, dict) and result.get("ok") is False else values
