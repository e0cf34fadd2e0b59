"""What is asked of a model, and what comes back, whoever provides it."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from cohortgate.core.record import Record
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.llm.tools import Offer, Round, Turn


@dataclass(frozen=True)
class Question:
    """One request to a language model: a `prompt`, with any `system` prompt, images and tools."""

    prompt: str
    system: str = ""
    images: tuple[bytes, ...] = ()
    """PNG files, which hold pixels and nothing else."""
    trial: int = 0
    """Part of the cache's key, so that a repeat is asked anew."""
    tools: tuple[Offer, ...] = ()
    rounds: tuple[Round, ...] = ()
    """The calls that have followed the prompt so far, with their results."""


class Reply(Record):
    text: str
    truncated: bool = False
    """It stopped at the limit on tokens."""
    refused: bool = False
    """The provider marked it as declined or blocked. `text` is whatever came, often nothing."""
    model_version: str | None = None
    """As the provider reports it."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    """With the tokens spent on reasoning, which are billed but not shown."""
    cost_usd: float | None = None
    """None where the model has no price."""
    latency_ms: float = 0.0
    cached: bool = False
    turn: Turn | None = None
    """Set when the model asks for tools instead of answering."""
    rejected: tuple[str, ...] = Field((), exclude_if=lambda names: not names)
    """Those of the model's `if_accepted` that the server rejected, and that were left at their defaults."""

    @property
    def is_blank(self) -> bool:
        """Whether it holds nothing, and gives no reason for that."""
        return not (self.text.strip() or self.turn or self.truncated or self.refused)

    def without_thoughts(self) -> Self:
        answer, unfinished = split_thoughts(self.text)
        # A model may go from its thoughts to a tool call without closing them.
        truncated = self.truncated or (unfinished and not self.turn)
        return self.model_copy(update={"text": answer, "truncated": truncated})

    @model_serializer(mode="wrap")
    def _turn_only_if_set(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out `turn` unless it is set, so that a plain reply's stored form says nothing of tools."""
        return {key: value for key, value in dump(self).items() if key != "turn" or value is not None}


class ProviderError(Exception):
    """No reply came, through no fault of the model. The message holds no key."""


class QuotaError(ProviderError):
    """The account can ask nothing more for now."""
