"""Make any text safe to show: users' names and values may hold control characters, and be of any length."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
"""What moves a cursor, rings a bell, starts a line or changes the direction of writing."""
_LONG_WORD = re.compile(r"(?<!\S)(\S{150})\S{50,}(\S{150})")
_MOST_CHARACTERS, _MOST_LINES = 2000, 30


def printable(text: str, *, keep: str = "") -> str:
    """Write each control character out as Python does, except those in `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def clipped(text: str) -> str:
    """Fit a message on a screen by cutting its middle. It starts with the cause and ends with the remedy."""
    if len(text) > _MOST_CHARACTERS:
        text = _LONG_WORD.sub(r"\1[…]\2", text)
    if len(lines := text.split("\n")) > _MOST_LINES:
        half = _MOST_LINES // 2 - 1
        text = "\n".join([*lines[:half], f"[… {len(lines) - 2 * half:,} lines …]", *lines[-half:]])
    if len(text) > _MOST_CHARACTERS:
        half = _MOST_CHARACTERS // 2 - 3
        text = f"{text[:half]} […] {text[-half:]}"
    return text


def message(text: str) -> str:
    """Return an error or a warning as it is shown. Later lines are indented, so none can pose as another."""
    return re.sub(r"\n(?! )", "\n  ", clipped(printable(text.rstrip("\n"), keep="\n")))


def complain(text: str) -> None:
    """Print an error or a warning on standard error."""
    print(message(text), file=sys.stderr)


def traceback_text(text: str) -> str:
    """Return a traceback with all of its frames, which a bug report needs, and each line clipped."""
    return "\n".join(clipped(printable(line)) for line in text.rstrip("\n").split("\n"))
