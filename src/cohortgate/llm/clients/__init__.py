"""One client for each provider. Each module imports its SDK, so it is imported only when it is used."""

import os
from importlib import import_module
from typing import Any, Protocol

from cohortgate.core.errors import InputError
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec

# With these an SDK would go to a server that neither the result nor the cache's key records.
_REDIRECTING = {
    "openai": ("OPENAI_BASE_URL",),
    "anthropic": ("ANTHROPIC_BASE_URL",),
    "google": ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"),
}


class Client(Protocol):
    def ask(self, question: Question, settings: dict[str, Any]) -> Reply:
        """Make one call with these `sent_settings`, and raise CallError if it fails."""

    def close(self) -> None: ...


def connect(spec: ModelSpec, key: str) -> Client:
    _check_environment(spec)
    if spec.provider == "local":
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        module = import_module(f"{__name__}.{spec.provider}")
    except ImportError as error:
        raise InputError(
            f"{spec.model_id} needs {error.name or 'a package'}, which cannot be imported. "
            f"Install it with: pip install 'cohortgate[{spec.provider}]'"
        ) from None
    client: Client = module.connect(spec, key)
    return client


def _check_environment(spec: ModelSpec) -> None:
    headers = f"{spec.provider.upper()}_CUSTOM_HEADERS"
    if spec.base_url and os.environ.get(headers):
        raise InputError(f"{headers} may hold a key, and the SDK would send it to {spec.base_url}. Unset it.")
    for name in () if spec.base_url else _REDIRECTING.get(spec.provider, ()):
        if os.environ.get(name, "").lower() not in ("", "0", "false"):
            raise InputError(
                f"{name} is set, so it is unclear where {spec.model_id} should be asked. "
                "Give the server as the model's base_url, or unset the variable."
            )
