"""Read `option=value` words with Hydra's own grammar, so that `score` and `run` take the same spelling."""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import NESTING

_SHELL = "in quotes if it holds braces, which the shell would otherwise expand: 'labels={1:heart,2:aorta}'."
_LITERAL = re.compile(r"""\\.|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_PLAIN_TEXT = re.compile(r"""([\w.]+)=((?:[^][{},'"]|\{case\})+)""")
_INNERMOST = re.compile(r"\{([^][{}]*)\}|\[[^][{}]*\]")


def parse_assignments(words: Sequence[str]) -> dict[str, Any]:
    """Return the options as a nested dict. `bins.age=[40,60]` is the same as `bins={age:[40,60]}`."""
    options: dict[str, Any] = {}
    for word in words:
        key, value = _parse(word)
        *parents, last = key.split(".")
        node = options
        for parent in parents:
            node = node.setdefault(parent, {}) if isinstance(node, dict) else node
        if not isinstance(node, dict) or last in node:
            raise InputError(f"The option {key} is given twice. Give it once, and {_SHELL}")
        node[last] = value
    return options


def check_nesting(word: str) -> None:
    """Refuse an option that is nested too deeply, on which Hydra's parser is slow to give up."""
    key, _, value = _LITERAL.sub("", word).partition("=")
    levels = accumulate(((mark in "[{(") - (mark in "]})") for mark in value), initial=key.count("."))
    NESTING.check(max(levels), f"The option {word[:40]}… has")


def _parse(word: str) -> tuple[str, Any]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    check_nesting(word)
    try:
        (override,) = OverridesParser.create().parse_overrides([word])
    except RecursionError:
        raise InputError(f"The option {word[:40]}… is nested too deeply for Hydra. Flatten it.") from None
    except HydraException as error:
        if plain := _PLAIN_TEXT.fullmatch(word):  # Hydra takes no accents or {case}, which paths may have.
            return plain[1], plain[2]
        raise InputError(
            f"The option {word} cannot be read: {str(error).splitlines()[0]}. Write values as in Hydra: "
            "0.5, [1,2,3] or {1:heart,2:'left lung'}, with other text in quotes. "
            f"Put the whole option {_SHELL}"
        ) from None
    if override.is_sweep_override():
        raise InputError(
            f"The option {word} has several values. Write a list in brackets, as in [1,2], "
            "or sweep with `cohortgate run NAME -m`."
        )
    if override.package is not None:
        raise InputError(f"The option {word} has an @ in its name. Write it as key=value.")
    _refuse_repeated_keys(word)
    return override.key_or_group, override.value()


def _refuse_repeated_keys(word: str) -> None:
    """Refuse `{2:heart,2:aorta}`. Hydra would keep the last, and so misname a class."""
    rest = _LITERAL.sub(lambda literal: f"<{literal.start()}>", word)
    while inner := _INNERMOST.search(rest):
        keys = [entry.partition(":")[0].strip() for entry in (inner[1] or "").split(",")]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise InputError(f"The option {word} has the key {repeated[0]} twice. Give each key once.")
        rest = rest[: inner.start()] + rest[inner.end() :]
