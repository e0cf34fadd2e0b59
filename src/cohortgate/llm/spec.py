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
        raise ValueError(
            "the address must not hold a password or a query (the part after ?). Name the key's variable in "
            "api_key_env"
        )
    return url.rstrip("/")


KeyVariable = Annotated[str, AfterValidator(_names_a_variable)]
Address = Annotated[str, AfterValidator(_plain_address)]


class ModelSpec(Settings):
    # A key pasted into the wrong field must not come back in the error.
    model_config = ConfigDict(hide_input_in_errors=True)

    provider: Literal["openai", "anthropic", "google", "local"]
    """One of `openai`, `anthropic`, `google` and `local`."""
    model_id: Annotated[File, Field(min_length=1)]
    """The provider's name for the model, such as `gpt-4o-2024-11-20`. For a local model it is a name on the
    Hugging Face hub, or a folder."""
    base_url: Address | None = None
    """Another server that speaks the provider's protocol, such as `http://127.0.0.1:8000/v1`. Redirects are
    not followed. It is sent no key unless `api_key_env` names one."""
    api_key_env: KeyVariable | None = None
    """The variable that holds the key, such as `GROQ_API_KEY`. By default it is `OPENAI_API_KEY`,
    `ANTHROPIC_API_KEY`, or for Google `GOOGLE_API_KEY` or `GEMINI_API_KEY`."""
    temperature: NonNegative | None = None
    """The sampling temperature, such as `0`. By default none is sent, since many reasoning models reject it,
    and a local model decodes greedily. Give `null` to keep a judge's default of 0 from being sent."""
    max_tokens: Annotated[_Count, Field(ge=1)] = 2048
    """The most tokens that a reply may have, reasoning included, such as `4096`."""
    price_in: NonNegative | None = None
    """The price of a million prompt tokens in US dollars, such as `3`. Without both prices the cost is
    unknown. Discounts for cached prompts are not applied."""
    price_out: NonNegative | None = None
    """The price of a million reply tokens in US dollars, such as `15`."""
    allow_floating: bool = False
    """With `true`, an id that ends in `-latest` or `:latest` is accepted, although it may name another model
    tomorrow. Other aliases cannot be told from fixed names."""
    max_retries: _Count = 4
    """How often a question is tried again after a passing fault, such as `8`. The waits double from 1 s to 64
    s, with up to a second more at random. When the server names a wait, all requests pause for that long."""
    timeout_s: Positive = 300.0
    """How many seconds one call may take, such as `60`."""
    vendor: str | None = None
    """Who made the model, such as `meta`. By default it is the provider, or with `base_url` or `local`
    whatever the id shows."""
    token_limit_name: Literal["max_tokens", "max_completion_tokens"] | None = None
    """What an OpenAI-compatible server calls the limit on tokens. By default it is `max_completion_tokens`
    for OpenAI and its model names. Elsewhere it is `max_tokens`, since Ollama ignores the former."""
    revision: str | None = None
    """The commit, tag or branch of a local model on the hub. By default it is `main`."""
    device: str = "cpu"
    """Where a local model runs, such as `cuda`."""
    split_images: bool = False
    """With `true`, a local model cuts each image into tiles, which is sharper and many times slower."""
    seed: Annotated[int, BeforeValidator(not_boolean)] | None = stored_if_set()
    """A seed for `openai` or `google`, such as `42`. By default none is sent. Every trial gets the same one,
    so sampled trials may repeat one another."""
    parameters: Annotated[dict[str, JsonValue], AfterValidator(_only_settings)] | None = stored_if_set()
    """Any other settings under the names of the provider's HTTP API, such as `{reasoning_effort: none}`. They
    are merged into the request at every depth, or for a local model passed to `generate`, and a null removes
    what would be sent. The model's id, the messages, the tools and `stream` cannot be set here."""
    if_accepted: (
        Annotated[list[Literal["temperature", "seed", "max_tokens"]], BeforeValidator(as_list)] | None
    ) = stored_if_set()
    """Those of `temperature`, `seed` and `max_tokens` that go back to their defaults if the server rejects
    them, such as `[seed]`. Any other rejected setting stops the run."""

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
