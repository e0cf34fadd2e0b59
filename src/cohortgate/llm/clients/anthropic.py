"""Anthropic's Messages API."""

from base64 import b64encode
from typing import Any

import anthropic
from anthropic.types import Message

from cohortgate.llm.failures import garbled_as_failure, http_failure, network_failure, unfinished
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.tools import MALFORMED, Offer, Round, Turn, Use, as_text

_TRUNCATED = ("max_tokens", "model_context_window_exceeded")


class AnthropicClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self._spec = spec
        self._sdk = anthropic.Anthropic(
            api_key=key,
            base_url=spec.base_url,
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(follow_redirects=False),
        )
        self._messages = self._sdk.messages

    def ask(self, question: Question, settings: dict[str, Any]) -> Reply:
        spec, content = self._spec, _content(question)
        rounds = [message for past in question.rounds for message in _round(past)]
        with garbled_as_failure():
            try:
                message = self._messages.create(
                    model=spec.model_id,
                    max_tokens=settings.get("max_tokens", anthropic.omit),
                    system=question.system or anthropic.omit,
                    messages=[{"role": "user", "content": content}, *rounds],
                    tools=[_tool(offer) for offer in question.tools] or anthropic.omit,
                    extra_body=settings,
                    # Without one, the SDK refuses a large max_tokens unless the reply is streamed.
                    timeout=spec.timeout_s,
                )
            except anthropic.APIStatusError as error:
                raise http_failure(error.status_code, error.body, error.response.headers) from None
            except anthropic.APIConnectionError as error:
                raise network_failure(error.__cause__ or error) from None
            return _reply(message, _turn(message) if question.tools else None)

    def close(self) -> None:
        self._sdk.close()


connect = AnthropicClient


def _content(question: Question) -> list[Any]:
    source = {"type": "base64", "media_type": "image/png"}
    images = [
        {"type": "image", "source": {**source, "data": b64encode(image).decode()}}
        for image in question.images
    ]
    return [*images, {"type": "text", "text": question.prompt}]


def _tool(offer: Offer) -> Any:
    return {"name": offer.name, "description": offer.description, "input_schema": offer.schema}


def _round(past: Round) -> list[Any]:
    """Return a past round's messages. All of its results must open the one message after the turn."""
    if not past.turn.uses:
        return [{"role": "user", "content": MALFORMED}]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": use.id,
            "content": as_text(result),
            "is_error": not result["ok"],
        }
        for use, result in past.answered()
    ]
    return [past.turn.message, {"role": "user", "content": results}]


def _turn(message: Message) -> Turn | None:
    uses = tuple(
        Use(id=block.id, name=block.name, arguments=block.input)
        for block in message.content
        if block.type == "tool_use"
    )
    if not uses:
        return None
    # The API writes blank text blocks, but refuses to read them.
    blocks = [block for block in message.content if block.type != "text" or block.text.strip()]
    content = [block.model_dump(exclude_none=True, warnings=False) for block in blocks]
    return Turn(uses=uses, message={"role": "assistant", "content": content})


def _reply(message: Message, turn: Turn | None) -> Reply:
    reason, usage = message.stop_reason, message.usage
    if reason not in ("end_turn", "stop_sequence", "refusal", *_TRUNCATED) and not turn:
        raise unfinished(reason)
    prompt_tokens = None
    if usage and usage.input_tokens is not None:
        apart = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        prompt_tokens = usage.input_tokens + apart
    return Reply(
        text="".join(block.text for block in message.content if block.type == "text"),
        truncated=reason in _TRUNCATED,
        refused=reason == "refusal",
        model_version=message.model or None,
        prompt_tokens=prompt_tokens,
        completion_tokens=usage.output_tokens if usage else None,
        turn=turn,
    )
