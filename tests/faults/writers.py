"""Replace one bundle by another under a fault, in processes of their own, and print what is left.

Usage: python -m tests.faults.writers FAULT OLD NEW OUT
"""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from cohortgate import InputError, Result

FILE_EVENTS = ("open", "os.", "shutil.", "fcntl.")
REFUSED = 2


def forked(work):
    """Start `work` in a child. The function returned waits for its exit code."""
    if not (child := os.fork()):
        code = 4
        try:
            work()
            code = 0
        except InputError:
            code = REFUSED
        finally:
            os._exit(code)
    return lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def at_step(step, fault, events=FILE_EVENTS):
    """Strike just before the process's `step`th call on the file system."""
    seen = itertools.count()
    sys.addaudithook(
        lambda event, _: (
            fault() if event != "os.kill" and event.startswith(events) and next(seen) == step else None
        )
    )


def no_space():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def small_files(step):
    """The kernel itself refuses to write past this size, in whichever library."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000 * step, resource.RLIM_INFINITY))


FAULTS = {
    "kill": lambda step: at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL)),
    "no-space": lambda step: at_step(step, no_space, ("os.mkdir", "os.rename", "shutil.copyfile")),
    "size-limit": small_files,
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def main(fault, old, new, out):
    out, results, whole = Path(out), {"old": Result.load(old), "new": Result.load(new)}, {}
    for name, result in results.items():
        shutil.rmtree(out, ignore_errors=True)
        result.save(out)
        (out / "mine.txt").write_text("The user's own")
        whole[name] = contents(out)

    def state():
        Result.load(out)
        return next((name for name, files in whole.items() if contents(out) == files), "mixture")

    if fault == "race":
        for _ in range(8):
            writers = [forked(lambda own=own: [own.save(out) for _ in range(3)]) for own in results.values()]
            for _ in range(5):
                read = Result.load(out)
                assert any((read.digest, read.files) == (own.digest, own.files) for own in results.values())
            print(max(wait() for wait in writers), state())
        return
    for step in range(500):
        results["old"].save(out)
        code = forked(lambda step=step: (FAULTS[fault](step), results["new"].save(out)))()
        print(code, state())
        if code == 0 and (fault != "no-space" or step > 8):
            break
    results["new"].save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
