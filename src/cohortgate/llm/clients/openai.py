"""OpenAI's Chat Completions, which Groq, vLLM and Ollama also speak."""

import json
from base64 import b64encode
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from cohortgate.llm.failures import garbled_as_failure, http_failure, network_failure, unfinished
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.tools import MALFORMED, Offer, Round, Turn, Use, as_text

# Compatible servers that reason between calls want these back. Some refuse any other field.
_SENT_BACK = ("content", "reasoning", "reasoning_content", "reasoning_details")


class OpenAIClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self._sdk = openai.OpenAI(
            api_key=key,
            base_url=spec.base_url,
            max_retries=0,
            timeout=spec.timeout_s,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        if spec.base_url:
            self._sdk.organization = self._sdk.project = None
        self._completions = self._sdk.chat.completions
        self._model_id = spec.model_id

    def ask(self, question: Question, settings: dict[str, Any]) -> Reply:
        messages = _messages(question)
        tools = [_tool(offer) for offer in question.tools] or openai.omit
        with garbled_as_failure():
            try:
                completion = self._completions.create(
                    model=self._model_id, messages=messages, tools=tools, extra_body=settings
                )
                return _reply(completion, question)
            except openai.APIStatusError as error:
                raise http_failure(error.status_code, error.body, error.response.headers) from None
            except openai.APIConnectionError as error:
                raise network_failure(error.__cause__ or error) from None

    def close(self) -> None:
        self._sdk.close()


connect = OpenAIClient


def _messages(question: Question) -> list[Any]:
    images = [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(image).decode()}"}}
        for image in question.images
    ]
    # Servers of text-only models may take nothing but a string.
    content = [*images, {"type": "text", "text": question.prompt}] if images else question.prompt
    system = [{"role": "system", "content": question.system}] if question.system else []
    rounds = [message for past in question.rounds for message in _round(past)]
    return [*system, {"role": "user", "content": content}, *rounds]


def _tool(offer: Offer) -> Any:
    function = {"name": offer.name, "description": offer.description, "parameters": offer.schema}
    return {"type": "function", "function": function}


def _round(past: Round) -> list[Any]:
    if not past.turn.uses:
        return [{"role": "user", "content": MALFORMED}]
    results = [
        {"role": "tool", "tool_call_id": use.id, "content": as_text(result)}
        for use, result in past.answered()
    ]
    return [past.turn.message, *results]


def _turn(message: dict[str, Any], round_number: int) -> Turn:
    uses, calls = [], []
    for number, call in enumerate(message["tool_calls"]):
        use = Use(
            id=call.get("id") or f"call_{round_number}_{number}",
            name=call["function"].get("name") or "",
            arguments=_arguments(call["function"].get("arguments")),
        )
        # Servers that parse the history would refuse it for holding the model's own broken JSON.
        arguments = as_text(use.arguments if isinstance(use.arguments, dict) else {})
        function = {"name": use.name or "unnamed", "arguments": arguments}
        uses.append(use)
        calls.append({**call, "id": use.id, "type": "function", "function": function})
    kept = {key: message[key] for key in _SENT_BACK if key in message}
    return Turn(uses=tuple(uses), message={"role": "assistant", **kept, "tool_calls": calls})


def _arguments(written: object) -> object:
    if not isinstance(written, str):
        return written or {}
    try:
        parsed = json.loads(written.strip() or "{}")
        json.dumps(parsed, allow_nan=False)  # Python reads NaN, which no cache or trace could keep.
    except (ValueError, RecursionError):
        return written
    return parsed


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """Return the text of a message. Mistral's is a list of chunks, with its thoughts among them."""
    if not isinstance(content, list):
        return content or ""
    return "".join(chunk["text"] for chunk in content if chunk["type"] in ("text", "output_text"))


def _reply(completion: ChatCompletion, question: Question) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    message = choice.message
    reason: str | None = choice.finish_reason
    turn = None
    if question.tools and message.tool_calls:
        turn = _turn(message.model_dump(exclude_none=True, warnings=False), len(question.rounds))
    if reason in ("error", "abort", "insufficient_system_resource") or not (
        reason or message.content or turn
    ):
        raise unfinished(reason)
    prompt_tokens = usage.prompt_tokens if usage else None
    completion_tokens = usage.completion_tokens if usage else None
    if usage and usage.total_tokens and prompt_tokens is not None and completion_tokens is not None:
        # Some servers count reasoning in the total only.
        completion_tokens = max(completion_tokens, usage.total_tokens - prompt_tokens)
    return Reply(
        text=_text(message.content) or message.refusal or "",
        truncated=reason in ("length", "model_length"),
        refused=reason == "content_filter" or bool(message.refusal),
        model_version=completion.model or None,
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
        turn=turn,
    )
