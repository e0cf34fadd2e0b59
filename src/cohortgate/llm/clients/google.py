"""Google's Gemini API, through google-genai."""

import json
import math
from typing import Any

import google.genai as genai
import httpx
from google.genai import errors, types

from cohortgate.llm.failures import (
    CallError,
    Cause,
    garbled_as_failure,
    http_failure,
    network_failure,
    unfinished,
)
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.tools import MALFORMED, Offer, Round, Turn, Use

_BLOCKED = {
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "MODEL_ARMOR",
    "ESCALATION",
}
_TRUNCATED = {"MAX_TOKENS", "CONTINUATION"}
_BAD_CALL = {"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"}


class GoogleClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self._spec = spec
        trust = httpx.create_ssl_context()  # Slow to build, and the SDK would build more that go unused.
        unlimited = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        # The SDK lets its transport's errors through, and has two transports. This settles which.
        self._http = httpx.Client(verify=trust, limits=unlimited)
        options = types.HttpOptions(
            base_url=spec.base_url,
            timeout=math.ceil(spec.timeout_s * 1000),
            retry_options=types.HttpRetryOptions(attempts=1),
            httpx_client=self._http,
            client_args={"verify": trust},
            async_client_args={"verify": trust, "ssl": trust},
        )
        self._sdk = genai.Client(vertexai=False, api_key=key, http_options=options)
        self._models = self._sdk.models

    def ask(self, question: Question, settings: dict[str, Any]) -> Reply:
        parts = [types.Part.from_bytes(data=image, mime_type="image/png") for image in question.images]
        content = types.Content(role="user", parts=[*parts, types.Part(text=question.prompt)])
        contents: list[Any] = [content, *(each for past in question.rounds for each in _round(past))]
        config = types.GenerateContentConfig(
            system_instruction=question.system or None,
            http_options=types.HttpOptions(extra_body=settings),
            tools=[_tools(question.tools)] if question.tools else None,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        with garbled_as_failure():
            try:
                return _reply(
                    self._models.generate_content(
                        model=self._spec.model_id, contents=contents, config=config
                    ),
                    question,
                )
            except errors.APIError as error:
                raise http_failure(error.code, error.details, error.response.headers or {}) from None
            except httpx.RequestError as error:
                raise network_failure(error) from None

    def close(self) -> None:
        self._sdk.close()
        self._http.close()


connect = GoogleClient


def _tools(offers: tuple[Offer, ...]) -> types.Tool:
    # `parameters` takes only a subset of JSON schema, without pydantic's `$ref`.
    declarations = [
        types.FunctionDeclaration(
            name=offer.name, description=offer.description, parameters_json_schema=offer.schema
        )
        for offer in offers
    ]
    return types.Tool(function_declarations=declarations)


def _round(past: Round) -> list[types.Content]:
    """Return a past round's messages, whole: Gemini 3 refuses a call without its thought signature."""
    if not past.turn.uses:
        return [types.Content(role="user", parts=[types.Part(text=MALFORMED)])]
    results = [
        types.Part(function_response=types.FunctionResponse(id=use.id, name=use.name, response=result))
        for use, result in past.answered()
    ]
    asked = types.Content.model_validate_json(json.dumps(past.turn.message))
    return [asked, types.Content(role="user", parts=results)]


def _turn(parts: list[types.Part]) -> Turn | None:
    calls = [part.function_call for part in parts if part.function_call]
    uses = tuple(Use(id=call.id, name=call.name or "", arguments=call.args or {}) for call in calls)
    message = types.Content(role="model", parts=parts).model_dump(mode="json", exclude_none=True)
    return Turn(uses=uses, message=message) if uses else None


def _reply(response: types.GenerateContentResponse, question: Question) -> Reply:
    candidate = response.candidates[0] if response.candidates else types.Candidate()
    reason = candidate.finish_reason.value if candidate.finish_reason else None
    if reason == "PUP_LIMITED_DISABLED":
        raise CallError(Cause.ACCOUNT, f"Google has limited the account under its use policy ({reason})")
    refused = reason in _BLOCKED or bool(response.prompt_feedback and response.prompt_feedback.block_reason)
    malformed = bool(question.tools) and reason in _BAD_CALL
    if not (refused or malformed or reason == "STOP" or reason in _TRUNCATED):
        raise unfinished(reason)
    parts = (candidate.content.parts if candidate.content else None) or []
    turn = _turn(parts) if question.tools else None
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    # Counts of zero are left out, and thoughts are billed as output but counted apart from it.
    written = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Reply(
        text="".join(part.text for part in parts if part.text and not part.thought),
        truncated=reason in _TRUNCATED,
        refused=refused,
        model_version=response.model_version,
        prompt_tokens=usage.prompt_token_count,
        completion_tokens=None if usage.prompt_token_count is None else written,
        turn=turn or (Turn() if malformed else None),
    )
