"""A loopback server that speaks the wire formats of OpenAI, Anthropic and Google, from a script.

    with LlmServer(lambda request: f"You said {request.prompt}") as server:
        spec = ModelSpec(**server.settings("anthropic"))
        ...
    assert server.requests[0].images == (png,)

The script is a function of the `Request`, or one fixed outcome: a text, `ToolCalls`, `Truncated`,
`Refused`, `HttpError` or `Raw`. `in_turn` makes one of a sequence. Scripts run in the server's threads,
several at a time. Like the providers, the server refuses a history whose calls and results do not pair up.
"""

import base64
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROVIDERS = ("openai", "anthropic", "google")
PROMPT_TOKENS, COMPLETION_TOKENS = 100, 20
SIGNATURE = b"\xfb\xff\x00signed"
THINKING = {"type": "thinking", "thinking": "Which tool?", "signature": "signed"}


@dataclass(frozen=True)
class Request:
    provider: str
    model: str
    prompt: str
    system: str
    images: tuple[bytes, ...]
    headers: dict
    """With names in lower case."""
    body: dict
    tools: dict
    """The schema of each offered tool, by name."""
    results: tuple[dict, ...]
    """Of every tool call so far."""


class ToolCalls:
    """`ToolCalls((name, arguments), ...)`. Arguments that are text go unparsed, as only OpenAI's can."""

    def __init__(self, *calls, truncated=False):
        self.calls, self.truncated = calls, truncated


@dataclass(frozen=True)
class Truncated:
    text: str


@dataclass(frozen=True)
class Refused:
    """A refusal or safety block, as the provider marks it."""


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "scripted error"
    headers: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    """More of the error object, such as OpenAI's `code` or Google's `details`."""


@dataclass(frozen=True)
class Raw:
    """A body to send as it is, with status 200. None hangs up instead."""

    body: dict | str | None


NO_TEMPERATURE = HttpError(400, "`temperature` is deprecated for this model.")
NO_TOOLS_WHILE_REASONING = HttpError(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


def in_turn(*outcomes):
    """A script that gives each outcome once, and then repeats the last."""
    remaining = iter(outcomes)
    return lambda request: next(remaining, outcomes[-1])


class LlmServer(ThreadingHTTPServer):
    """Reports the version `<model>-001` for every model."""

    request_queue_size = 128

    def __init__(self, script="ok"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def settings(self, provider="openai", model_id="scripted", **more):
        """The keys of a ModelSpec that reaches this server."""
        base_url = f"{self.url}/v1" if provider == "openai" else self.url
        return {"provider": provider, "model_id": model_id, "base_url": base_url, **more}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # The client timed out or was killed.

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        provider, model, prompt, system, images = _parse(self.path, body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        pngs = tuple(base64.urlsafe_b64decode(image) for image in images)
        try:
            results = tuple(_RESULTS[provider](body))
        except (AssertionError, LookupError, ValueError) as error:
            self._send(400, _error(provider, HttpError(400, f"bad history: {error!r}")), {})
            return
        request = Request(
            provider, model, prompt, system, pngs, headers, body, _tools(provider, body), results
        )
        self.server.requests.append(request)
        script = self.server.script
        outcome = script(request) if callable(script) else script
        if isinstance(outcome, HttpError):
            self._send(outcome.status, _error(provider, outcome), outcome.headers)
        elif isinstance(outcome, ToolCalls):
            self._send(200, _calling(request, outcome), {})
        elif not isinstance(outcome, Raw):
            self._send(200, _answer(request, outcome), {})
        elif outcome.body is None:
            self.close_connection = True
        else:
            self._send(200, outcome.body, {})

    def _send(self, status, body, headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *message):
        pass


def _text(parts):
    return parts if isinstance(parts, str) else "".join(part.get("text", "") for part in parts)


def _parse(path, body):
    if path.endswith(":generateContent"):
        parts = body["contents"][0]["parts"]
        model = path.removesuffix(":generateContent").rpartition("models/")[2]
        images = [part["inlineData"]["data"] for part in parts if "inlineData" in part]
        return (
            "google",
            model,
            _text(parts),
            _text(body.get("systemInstruction", {}).get("parts", "")),
            images,
        )
    content = next(turn["content"] for turn in body["messages"] if turn["role"] == "user")
    parts = [] if isinstance(content, str) else content
    if path == "/v1/messages":
        images = [part["source"]["data"] for part in parts if part["type"] == "image"]
        return "anthropic", body["model"], _text(content), _text(body.get("system", "")), images
    assert path == "/v1/chat/completions", path
    images = [part["image_url"]["url"].partition(",")[2] for part in parts if part["type"] == "image_url"]
    system = "".join(_text(turn["content"]) for turn in body["messages"] if turn["role"] == "system")
    return "openai", body["model"], _text(content), system, images


def _answer(request, outcome):
    text = outcome if isinstance(outcome, str) else getattr(outcome, "text", "")
    version = f"{request.model}-001"
    if request.provider == "openai":
        reason = {Truncated: "length", Refused: "content_filter"}.get(type(outcome), "stop")
        message = {"role": "assistant", "content": text or None}
        usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": version,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }
    if request.provider == "anthropic":
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": version,
            "content": [{"type": "text", "text": text}] if text else [],
            "stop_reason": {Truncated: "max_tokens", Refused: "refusal"}.get(type(outcome), "end_turn"),
            "usage": {"input_tokens": PROMPT_TOKENS, "output_tokens": COMPLETION_TOKENS},
        }
    reason = {Truncated: "MAX_TOKENS", Refused: "SAFETY"}.get(type(outcome), "STOP")
    content = {"content": {"role": "model", "parts": [{"text": text}]}} if text else {}
    return {
        "candidates": [{**content, "finishReason": reason}],
        "modelVersion": version,
        "usageMetadata": {"promptTokenCount": PROMPT_TOKENS, "candidatesTokenCount": COMPLETION_TOKENS},
    }


def _calling(request, outcome):
    body = _answer(request, Truncated("") if outcome.truncated else "")
    calls = [(f"id{number}", *call) for number, call in enumerate(outcome.calls, len(request.results))]
    if request.provider == "openai":
        [ending], key, reason = body["choices"], "finish_reason", "tool_calls"
        ending["message"]["tool_calls"] = [
            {
                "id": id_,
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": given if isinstance(given, str) else json.dumps(given),
                },
            }
            for id_, name, given in calls
        ]
    elif request.provider == "anthropic":
        ending, key, reason = body, "stop_reason", "tool_use"
        uses = [{"type": "tool_use", "id": id_, "name": name, "input": given} for id_, name, given in calls]
        body["content"] = [THINKING, {"type": "text", "text": ""}, *uses]
    else:
        [ending], key, reason = body["candidates"], "finishReason", "STOP"
        parts = [{"functionCall": {"id": id_, "name": name, "args": given}} for id_, name, given in calls]
        parts[0]["thoughtSignature"] = base64.b64encode(SIGNATURE).decode()
        ending["content"] = {"role": "model", "parts": parts}
    if not outcome.truncated:
        ending[key] = reason
    return body


def _tools(provider, body):
    tools = body.get("tools", [])
    if provider == "openai":
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    if provider == "anthropic":
        return {tool["name"]: tool["input_schema"] for tool in tools}
    # Google's JSON takes a field under either spelling.
    return {
        each["name"]: each.get("parametersJsonSchema") or each["parameters_json_schema"]
        for tool in tools
        for each in tool["functionDeclarations"]
    }


def _openai_results(body):
    turns = body["messages"]
    for place, turn in enumerate(turns):
        for offset, call in enumerate(turn.get("tool_calls", []), 1):
            result = turns[place + offset]
            assert (result["role"], result["tool_call_id"]) == ("tool", call["id"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            yield json.loads(result["content"])


def _anthropic_results(body):
    for place, turn in enumerate(body["messages"]):
        if turn["role"] == "assistant":
            blocks, following = turn["content"], body["messages"][place + 1]
            assert blocks[0] == THINKING
            assert all(block.get("text") != "" for block in blocks)
            assert following["role"] == "user"
            for number, use in enumerate(block for block in blocks if block["type"] == "tool_use"):
                result = following["content"][number]
                assert (result["type"], result["tool_use_id"]) == ("tool_result", use["id"])
                yield json.loads(result["content"])


def _google_results(body):
    for place, turn in enumerate(body["contents"]):
        if turn["role"] == "model":
            assert base64.urlsafe_b64decode(turn["parts"][0]["thoughtSignature"]) == SIGNATURE
            for asked, given in zip(turn["parts"], body["contents"][place + 1]["parts"], strict=True):
                call, result = asked["functionCall"], given["functionResponse"]
                assert (call["id"], call["name"]) == (result["id"], result["name"])
                yield result["response"]


_RESULTS = {"openai": _openai_results, "anthropic": _anthropic_results, "google": _google_results}


def _error(provider, outcome):
    error = {"message": outcome.message, **outcome.fields}
    if provider == "google":
        return {"error": {"code": outcome.status, "status": "UNKNOWN", **error}}
    if provider == "anthropic":
        return {"type": "error", "error": {"type": "api_error", **error}}
    return {"error": {"type": "api_error", "param": None, "code": None, **error}}
