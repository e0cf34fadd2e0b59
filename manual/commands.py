"""The page of commands, from their `--help`."""

import re
from collections.abc import Iterator
from typing import Any

import typer

from cohortgate.cli import app
from manual.markdown import prose, table

_OPENING = """# Commands

`cohortgate COMMAND --help` prints the same. Words of the form `option=value` are [a task's
options](options.md).

| Exit code | Meaning |
|--:|---|
| 0 | The command is done, or the verdict is a pass. |
| 1 | The verdict is a fail. |
| 2 | The input or the command is wrong, or a file cannot be used for want of permission or space. |
| 3 | The verdict is inconclusive, or no case could be scored. |
| 4 | cohortgate has a fault of its own, and prints a traceback to report. |"""


def page() -> str:
    return "\n\n".join([_OPENING, *_sections(typer.main.get_command(app), [])])


def _sections(command: Any, words: list[str]) -> Iterator[str]:
    if words:
        yield f"{'#' * (len(words) + 1)} {' '.join(words)}"
        yield prose(command.help)
    if not hasattr(command, "commands"):
        context = command.make_context(words[-1], [], resilient_parsing=True)
        usage = " ".join(["cohortgate", *words, *command.collect_usage_pieces(context)])
        yield f"```text\n{re.sub('[{}]', '', usage)}\n```"
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        if rows := [(_argument(name), prose(text)) for name, text in records]:
            yield table(["Argument", "Meaning"], rows)
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from _sections(inner, [*words, name])


def _argument(name: str) -> str:
    """Drop a positional argument's type. A bar would end the table's cell, so choices are joined by "or"."""
    shown = name if name.startswith("-") else name.partition(" <")[0]
    return f"`{shown.replace('|', ' or ')}`"
