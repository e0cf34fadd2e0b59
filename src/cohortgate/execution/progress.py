"""Progress bars for long work, shown only to a person at a terminal."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from cohortgate.core.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")
_LOCK = threading.RLock()


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, and count them on a bar."""
    with step(description, len(items) if total is None and isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def step(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar and a clock on standard error while a block or a decorated function runs.

    Yields the function that counts one item of `total`. Steps inside a step are listed under it.
    """
    # While bars are shown, standard error is a stand-in that rich made.
    if not (sys.stderr.isatty() or _bars.cache_info().currsize):
        yield lambda: None
        return

    with _LOCK:
        bars = _bars()
        task = bars.add_task(printable(description), total=total)
        bars.start()
    try:
        yield lambda: bars.advance(task)
    finally:
        with _LOCK:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()
                _bars.cache_clear()


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn("{task.completed:,.0f} of {task.total:,.0f}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        # What is printed meanwhile goes above the bars, unless it is meant for a file.
        redirect_stdout=sys.stdout.isatty(),
    )
