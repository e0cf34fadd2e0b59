"""The little Markdown that the generated pages need."""

import re
from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([_cell(text) for text in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def prose(text: str) -> str:
    """Keep a docstring's `code`, and stop Markdown from reading the rest as HTML or emphasis."""
    return re.sub(r"(`[^`]*`)|([<*])", lambda found: found[1] or {"<": "&lt;", "*": r"\*"}[found[2]], text)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
