"""A model's settings as they are sent: under the provider's names, with the user's `parameters` on top."""

import re
from collections.abc import Mapping
from typing import Any

from cohortgate.llm.spec import ModelSpec

_GEMINI = "generationConfig"
_OWN_NAMES = {
    "temperature": "temperature",
    "seed": "seed",
    "max_tokens": "max_?(?:completion_|output_?|new_)?tokens",
}


def sent_settings(spec: ModelSpec) -> dict[str, Any]:
    """Return all of a request's body but the model's id and the question."""
    own = {"temperature": spec.temperature, "seed": spec.seed, token_limit_name(spec): spec.max_tokens}
    given = _merged({}, {_GEMINI: own} if spec.provider == "google" else own)
    return _merged(given, spec.parameters or {})


def token_limit_name(spec: ModelSpec) -> str:
    """Return the token limit's name. Reasoning models reject the old one, and Ollama ignores the new."""
    if spec.provider != "openai":
        return {"google": "maxOutputTokens", "local": "max_new_tokens"}.get(spec.provider, "max_tokens")
    hosted = spec.base_url is None or re.match(r"gpt-\d|o\d|chatgpt", spec.model_id)
    return spec.token_limit_name or ("max_completion_tokens" if hosted else "max_tokens")


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return nested settings under dotted names."""
    found: dict[str, Any] = {}
    for name, value in settings.items():
        inner = flattened(value) if isinstance(value, Mapping) else {}
        found |= {f"{name}.{key}": own for key, own in inner.items()} or {name: value}
    return found


def named_in(complaint: str, spec: ModelSpec) -> list[str]:
    """Return the settings that a server's complaint names, as the user writes them."""
    parameters = spec.parameters or {}
    names = {
        f"parameters.{path}": "|".join(
            _either_spelling(part)
            for depth, part in enumerate(path.split("."))
            # A nested name such as `type` is in every error.
            if _plain(part) not in ("generationconfig", "type", "mode") or (depth == 0 and part == path)
        )
        for path, value in flattened(parameters).items()
        if value is not None
    }
    names |= {name: words for name, words in _OWN_NAMES.items() if getattr(spec, name) is not None}
    return [
        name
        for name, words in names.items()
        if words and re.search(rf"(?<!\w)(?:{words})(?!\w)", complaint, re.IGNORECASE)
    ]


def _either_spelling(name: str) -> str:
    return "_?".join(map(re.escape, re.split(r"_|(?<=[a-z])(?=[A-Z])", name)))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge at every depth. A null removes its key, and `top_k` replaces `topK`, as Gemini reads both."""
    merged, spelled = dict(settings), {_plain(name): name for name in settings}
    for written, value in changes.items():
        name = spelled.get(_plain(written), written)
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, Mapping) and isinstance(inner := merged.get(name, {}), Mapping):
            merged[name] = _merged(inner, value)
        else:
            merged[name] = value
    return merged
