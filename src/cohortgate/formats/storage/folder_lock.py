"""Lock a folder itself, so that no lock file is left in users' folders, and a kill releases it."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def locked(
    folder: Path, *, shared: bool = False, patience_s: float = 20, insist: bool = False
) -> Iterator[bool]:
    """Yield whether the lock is held. Windows and some network file systems have none to give.

    Any program may lock a folder for as long as it likes, so the wait has an end: an error, if you `insist`.
    """
    held = False
    with ExitStack() as stack:
        try:
            held = _acquire(folder, shared, time.monotonic() + patience_s, stack)
        except BlockingIOError:
            if insist:
                raise OSError(errno.EBUSY, f"another process keeps {folder} locked") from None
        except OSError:
            pass
        yield held


def _acquire(folder: Path, shared: bool, deadline: float, stack: ExitStack) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.01)
        else:
            # A process forked meanwhile has the descriptor too, so closing it would not be enough.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
            return True
