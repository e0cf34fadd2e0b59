"""What is asked of a model, and what comes back, whoever provides it."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from cohortgate.core.scorecard import Record
from cohortgate.llm.tools import Offer, Round, Turn


@dataclass(frozen=True)
class Question:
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

    @model_serializer(mode="wrap")
    def _turn_only_if_set(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out `turn` unless it is set, so that a plain reply's stored form says nothing of tools."""
        return {key: value for key, value in dump(self).items() if key != "turn" or value is not None}


class ProviderError(Exception):
    """No reply came, through no fault of the model. The message holds no key."""


class QuotaError(ProviderError):
    """The account can ask nothing more for now."""


def without_reasoning(text: str) -> str:
    """Drop the `<think>` block that open reasoning models put first, so that it is not graded.

    Where the chat template opened the block, the reply only closes it.
    """
    return re.sub(r"\A(?:.*?</think>\s*|\s*<think>.*)", "", text, flags=re.DOTALL)
