"""Read a command's words: paths, `option=value` and models. Write them back as a command."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortgate.core.errors import as_typed

_OPTION = re.compile(r"\+*[A-Za-z_][^=/\\]*=")


def split_words(words: list[str] | None) -> tuple[list[str], list[str]]:
    # Path.exists raises on a word too long to be a file's name, as a list of many labels is.
    assignments = [word for word in words or [] if _OPTION.match(word) and not os.path.lexists(word)]
    return [word for word in words or [] if word not in assignments], assignments


def flag_words(flags: Mapping[str, object]) -> list[str]:
    """Return flags and their values as words. Those that are None or False are left out."""
    return [word for flag, value in flags.items() if value for word in (f"--{flag}", str(value))]


def command_line(words: Sequence[str], flags: Mapping[str, object], options: Mapping[str, object]) -> str:
    """Return a command as a shell takes it."""
    given = flag_words(flags)
    return shlex.join(["cohortgate", *words, *given, *(f"{k}={as_typed(v)}" for k, v in options.items())])


def model_settings(word: str) -> object:
    """Return `provider:model_id` as it is, or the content of the YAML file that the word names."""
    from cohortgate.formats.documents import read_yaml

    return (read_yaml(Path(word)) or {}) if word.lower().endswith((".yaml", ".yml")) else word
