"""Find a provider's key, and keep it out of whatever is shown or stored."""

import os
import re
from pathlib import Path

from dotenv import dotenv_values

from cohortgate.core.errors import InputError
from cohortgate.llm.spec import ModelSpec

NO_KEY = "no-key"
"""Sent to a server that needs none. Given nothing, the SDKs would look for the provider's own key."""

_DEFAULT_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}


def key_variables(spec: ModelSpec) -> tuple[str, ...]:
    """Return the variables that may hold the key. A `base_url` gets none unless one is named."""
    if spec.api_key_env:
        return (spec.api_key_env,)
    return () if spec.base_url else _DEFAULT_VARIABLES.get(spec.provider, ())


def find_key(spec: ModelSpec) -> str:
    names = key_variables(spec)
    if not names:
        return NO_KEY
    return read_key(names, needed_by=spec.model_id)


def read_key(names: tuple[str, ...], *, needed_by: str) -> str:
    for read in (os.environ.get, _in_dotenv):
        for name in names:
            if key := (read(name) or "").strip():
                if not re.fullmatch(r"[!-~]+", key):
                    raise InputError(f"{name} holds a space or a character that no key has. Copy it again.")
                return key
    raise InputError(
        f"{needed_by} needs a key, but {' or '.join(names)} is not set. Export it, or put it in .env."
    )


def without_key(text: str, key: str) -> str:
    return text if key == NO_KEY else text.replace(key, "[key]")


def _in_dotenv(name: str) -> str | None:
    try:
        return dotenv_values(Path(".env"), encoding="utf-8-sig").get(name)
    except (OSError, UnicodeError):
        raise InputError(f".env cannot be read as UTF-8 text. Save it again, or export {name}.") from None
