"""A progress bar for long work, shown only to a person at a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from cohortgate.core.printable import printable

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, drawing a bar on standard error that disappears at the end."""
    if not sys.stderr.isatty():
        yield from items
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield from progress.track(items, total=total, description=escape(printable(description)))
