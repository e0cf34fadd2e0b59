"""The decorator for compiled loops, and the processor instructions that they need and numba lacks.

numba refreshes a cached function only when that function's own file changes. Compiled functions
therefore call no compiled code from another module, apart from the instructions below; after editing
those, delete the `__pycache__` folders.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file

P = ParamSpec("P")
R = TypeVar("R")

Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(OSError, RuntimeError, InputError):  # With nowhere to write, each process compiles.
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            with _caching_in(_scratch_folder().name):
                dispatcher.enable_caching()
        _copy_installed_code(function, Path(str(dispatcher.stats.cache_path)))
    return cast(Callable[P, R], dispatcher)


def keeps_code() -> bool:
    """Return whether the machine code of the loops that are imported so far will outlast this process."""
    return not _scratch_folder.cache_info().currsize


def _copy_installed_code(function: Callable[..., object], folder: Path) -> None:
    """Start a cache with what `cohortgate compile` left in the install. numba reads only where it writes."""
    source = Path(function.__code__.co_filename)
    installed, name = source.parent / "__pycache__", f"{source.stem}.{function.__name__}-*"
    if folder != installed and not any(folder.glob(name)):
        for path in sorted(installed.glob(name)):  # The index sorts after the files that it lists.
            write_file(folder / path.name, path.read_bytes())


@cache
def _scratch_folder() -> TemporaryDirectory[str]:
    """Return a private folder, which goes when the process ends."""
    return TemporaryDirectory(prefix="cohortgate-")


@contextmanager
def _caching_in(folder: str) -> Iterator[None]:
    """Act as NUMBA_CACHE_DIR does, but leave the setting as it was for the user's own functions."""
    config: Any = numba.config  # numba adds its settings at run time.
    before, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        yield
    finally:
        config.CACHE_DIR = before


if TYPE_CHECKING:

    def count_ones(word: np.uint64) -> int: ...
    def trailing_zeros(word: np.uint64) -> int: ...
    def leading_zeros(word: np.uint64) -> int: ...
    def word_at(array: Words, byte: int) -> np.uint64: ...
    def unequal_bytes(array: NDArray[np.uint8], byte: int, other_byte: int) -> np.uint64: ...

else:

    @intrinsic
    def count_ones(_, word):
        """Return the number of set bits."""
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])

    @intrinsic
    def trailing_zeros(_, word):
        """Return the number of clear bits below the lowest set one; 64 if none is set."""
        return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], _FALSE)

    @intrinsic
    def leading_zeros(_, word):
        """Return the number of clear bits above the highest set one; 64 if none is set."""
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctlz(args[0], _FALSE)

    @intrinsic
    def word_at(_, array, byte):
        """Return the 64 bits that start at any byte of a contiguous array. Bounds are not checked."""

        def generate(context, builder, _, args):
            data = context.make_array(array)(context, builder, args[0]).data
            return _load(builder, data, args[1], ir.IntType(64))

        return types.uint64(array, types.int64), generate

    @intrinsic
    def unequal_bytes(_, array, byte, other_byte):
        """Compare two stretches of 64 bytes: bit i is set where they differ. Bounds are not checked."""

        def generate(context, builder, _, args):
            data = context.make_array(array)(context, builder, args[0]).data
            one, other = (_load(builder, data, at, ir.VectorType(ir.IntType(8), 64)) for at in args[1:])
            return builder.bitcast(builder.icmp_unsigned("!=", one, other), ir.IntType(64))

        return types.uint64(array, types.int64, types.int64), generate


_FALSE = ir.Constant(ir.IntType(1), 0)


def _load(builder: Any, data: Any, byte: Any, kind: Any) -> Any:
    address = builder.gep(builder.bitcast(data, ir.IntType(8).as_pointer()), [byte])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)
