"""Keep matrix products on one thread. Ours are many and small, and each would wait for any busy core."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit NumPy to one thread while a block or a decorated function runs."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
