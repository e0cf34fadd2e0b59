"""Read a command's words: paths, `option=value` and models."""

import os
import re
from pathlib import Path

_OPTION = re.compile(r"\+*[A-Za-z_][^=/\\]*=")


def split_words(words: list[str] | None) -> tuple[list[str], list[str]]:
    # Path.exists raises on a word too long to be a file's name, as a list of many labels is.
    assignments = [word for word in words or [] if _OPTION.match(word) and not os.path.lexists(word)]
    return [word for word in words or [] if word not in assignments], assignments


def model_settings(word: str) -> object:
    """Return `provider:model_id` as it is, or the content of the YAML file that the word names."""
    from cohortgate.formats.documents import read_yaml

    return (read_yaml(Path(word)) or {}) if word.lower().endswith((".yaml", ".yml")) else word
