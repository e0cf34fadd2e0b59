"""Which model to ask, where, and with which settings."""

import json
import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from cohortgate.core.options import stored_if_set
from cohortgate.core.validation import File, NonNegative, Positive, Settings, as_list, not_boolean

_Count = Annotated[int, Field(ge=0), BeforeValidator(not_boolean)]

_FAMILIES = {
    "openai": r"gpt(?!q)|chatgpt|o[134](?![a-z0-9])",
    "anthropic": r"claude",
    "google": r"gemini|(?:med|pali)?gemma",
    "meta": r"llama",
    "mistral": r"mistral|mixtral|pixtral",
    "alibaba": r"qwen",
    "deepseek": r"deepseek",
    "xai": r"grok",
    "microsoft": r"phi(?![a-z])",
    "huggingface": r"smol(?:vlm|lm)",
}
_ORGANISATIONS = {
    "meta-llama": "meta",
    "facebook": "meta",
    "mistralai": "mistral",
    "qwen": "alibaba",
    "deepseek-ai": "deepseek",
    "x-ai": "xai",
    "huggingfacetb": "huggingface",
}
_ONLY_FOR = {
    "base_url": ("openai", "anthropic", "google"),
    "api_key_env": ("openai", "anthropic", "google"),
    "token_limit_name": ("openai",),
    "seed": ("openai", "google"),
    "revision": ("local",),
    "device": ("local",),
    "split_images": ("local",),
}
_THE_QUESTION = {"model", "messages", "contents", "system", "systeminstruction", "tools", "stream"}
_CREDENTIAL = re.compile(
    r"(?:(?:api|access|secret|subscription)key|(?:api|access|auth|bearer|session|hf)token"
    r"|authorization|password|secret|credentials?|headers|^key|^token)$"
)


def _refuse_credentials(settings: dict[str, JsonValue]) -> None:
    for name in settings:
        if _CREDENTIAL.search(re.sub("[_-]", "", name).lower()):
            raise ValueError(
                f"{name} may hold a key, and parameters are written into results. "
                "Remove it, and name the key's variable in api_key_env"
            )


def _only_settings(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name in parameters:
        if name.replace("_", "").lower() in _THE_QUESTION:
            raise ValueError(f"{name} is part of the question, which cohortgate writes. Remove it")
    json.loads(json.dumps(parameters, allow_nan=False), object_hook=_refuse_credentials)
    return parameters


def _names_a_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the upper-case name of a variable, such as GROQ_API_KEY, never the key")
    return name


def _plain_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("an address that starts with http:// or https:// is needed")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("it may hold no password or query. Name the key's variable in api_key_env")
    return url.rstrip("/")


KeyVariable = Annotated[str, AfterValidator(_names_a_variable)]
Address = Annotated[str, AfterValidator(_plain_address)]


class ModelSpec(Settings):
    # A key pasted into the wrong field must not come back in the error.
    model_config = ConfigDict(hide_input_in_errors=True)

    provider: Literal["openai", "anthropic", "google", "local"]
    model_id: Annotated[File, Field(min_length=1)]
    """The provider's name for it; for a local model, its name on the hub or its folder."""
    base_url: Address | None = None
    """Another server that speaks the provider's wire format."""
    api_key_env: KeyVariable | None = None
    """The variable that holds the key."""
    temperature: NonNegative | None = None
    """None is not sent, since many reasoning models reject it."""
    max_tokens: Annotated[_Count, Field(ge=1)] = 2048
    price_in: NonNegative | None = None
    """US dollars for a million prompt tokens."""
    price_out: NonNegative | None = None
    allow_floating: bool = False
    max_retries: _Count = 4
    timeout_s: Positive = 300.0
    vendor: str | None = None
    """Who made the model."""
    token_limit_name: Literal["max_tokens", "max_completion_tokens"] | None = None
    """What an OpenAI-compatible server calls the limit, where the usual choice is wrong."""
    revision: str | None = None
    """The commit, tag or branch of a model on the hub."""
    device: str = "cpu"
    split_images: bool = False
    """Let a local model's processor cut images into tiles: sharper, and many times slower."""
    seed: Annotated[int, BeforeValidator(not_boolean)] | None = stored_if_set()
    parameters: Annotated[dict[str, JsonValue], AfterValidator(_only_settings)] | None = stored_if_set()
    """More of the request's body, in the provider's own words. A null removes what would be sent."""
    if_accepted: (
        Annotated[list[Literal["temperature", "seed", "max_tokens"]], BeforeValidator(as_list)] | None
    ) = stored_if_set()
    """Settings that go back to their defaults if the server rejects them, where others stop the run."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if re.search(r"[-:@]latest$", self.model_id, re.IGNORECASE) and not self.allow_floating:
            raise ValueError(
                f"{self.model_id} is an alias that can name another model tomorrow. "
                "Give a fixed version, or set allow_floating: true"
            )
        if (self.price_in is None) != (self.price_out is None):
            raise ValueError("price_in and price_out go together. Give both or neither")
        for name, providers in _ONLY_FOR.items():
            if self.provider not in providers and getattr(self, name) != ModelSpec.model_fields[name].default:
                raise ValueError(f"{name} has no meaning for provider {self.provider}. Remove it")
        return self

    @property
    def maker(self) -> str | None:
        """Return who made the model, in lower case, if the settings or its name show it."""
        if self.vendor:
            vendor = self.vendor.strip().lower()
            return _ORGANISATIONS.get(vendor, vendor)
        if self.provider != "local" and self.base_url is None:
            return self.provider
        name = self.model_id.lower().rstrip("/").rpartition("/")[2]
        # The family comes before the organisation, which may only have repackaged the model.
        named = [
            (found.start(), maker)
            for maker, family in _FAMILIES.items()
            if (found := re.search(rf"(?<![a-z0-9])(?:{family})", name))
        ]
        if named:
            return min(named)[1]
        if found := re.fullmatch(r"(\w[\w.-]*)/[^/]+", self.model_id.lower()):
            return None if found[1] == "models" else _ORGANISATIONS.get(found[1], found[1])
        return None

    @property
    def answer_settings(self) -> dict[str, JsonValue]:
        """The settings that every model has and that shape its answers."""
        shaping = {"provider", "model_id", "temperature", "max_tokens", "revision", "split_images"}
        return self.model_dump(mode="json", include=shaping)

    @property
    def further_settings(self) -> dict[str, JsonValue]:
        """Return those of `seed`, `parameters` and `if_accepted` that are given, for a hash to include."""
        return self.model_dump(mode="json", include={"seed", "parameters", "if_accepted"})

    def without(self, names: Iterable[str]) -> Self:
        """Return the model with these settings at their defaults."""
        return self.model_copy(update={name: ModelSpec.model_fields[name].default for name in names})

    def cost_usd(self, prompt_tokens: int | None, completion_tokens: int | None) -> float | None:
        if self.price_in is None or self.price_out is None:
            return None
        if prompt_tokens is None or completion_tokens is None:
            return None
        return (prompt_tokens * self.price_in + completion_tokens * self.price_out) / 1e6
