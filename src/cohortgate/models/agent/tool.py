"""A tool that an agent can call, and its error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cohortgate.core.validation import Settings

Arguments = TypeVar("Arguments", bound=Settings)


class ToolError(Exception):
    """The call cannot be served. The agent reads the message, and may try something else."""


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    name: str
    description: str
    arguments: type[Arguments]
    """Its JSON schema is shown to the model."""
    run: Callable[[Arguments], dict[str, Any]]
    """Gives small JSON values. Images and masks travel by handle."""
