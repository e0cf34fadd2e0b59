"""A JSON Lines file that grows as costly work finishes, and that a kill cannot spoil."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.ownership import check_ours


@contextmanager
def journal(path: Path) -> Iterator[Callable[[str], None]]:
    """Lock a journal, drop the half line that a kill may have left, and yield a function that appends."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0), path.open("a+b") as file:

            def append(lines: str) -> None:
                file.write(lines.encode())
                file.flush()
                os.fsync(file.fileno())

            file.seek(0)
            content = file.read()
            last = content.rpartition(b"\n")[2]
            if _is_whole(last):
                append("\n")
            elif last:
                check_ours(path, lambda _: _is_cut_short(content))
                file.truncate(len(content) - len(last))
            yield append
    except Timeout:
        raise InputError(f"Another run is writing {path}. Wait for it, or name another folder.") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or path} cannot be used: {error.strerror}. "
            "Check the permissions and the free space."
        ) from None


def _is_cut_short(content: bytes) -> bool:
    """Return whether these are lines of JSON, of which the last began as an object."""
    *whole, last = content.split(b"\n")
    # A crash of the machine may leave zeros where the last bytes were to go.
    return b'{"'.startswith(last.strip(b" \t\r\0")[:2]) and all(map(_is_whole, filter(bytes.strip, whole)))


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
