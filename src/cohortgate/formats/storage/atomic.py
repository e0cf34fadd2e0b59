"""Write files and folders atomically: a reader sees the old one or the new one, and never a mixture."""

import glob
import json
import os
import platform
import secrets
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.storage.ownership import Output, entries

_DRAFT, _OLD = "draft", "replaced"
_MACHINE = digest(platform.node())[:6]


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def jsonl_text(values: Iterable[object]) -> str:
    return "".join(json.dumps(value, allow_nan=False) + "\n" for value in values)


def write_file(path: Path, content: str | bytes) -> None:
    """Replace one file, creating its folder if need be."""
    data = content.encode() if isinstance(content, str) else content
    with _as_input_error(path):
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or device, such as /dev/stdout, cannot be replaced.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = _temporary_beside(target)
        try:
            draft.write_bytes(data)
            _flush(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_replaceable(folder: Path, kind: Output, new: Collection[str] = ()) -> None:
    """Refuse, before the long work, a folder that cannot take an output with the files `new`."""
    with _as_input_error(folder), steady(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder for the output.")
        if Path.cwd().is_relative_to(folder.resolve()):
            raise InputError(
                f"{folder} is or holds the working folder, so it cannot be replaced. Name one inside it."
            )
        if os.path.ismount(folder.resolve()):
            raise InputError(f"{folder} is a mount point, so it cannot be replaced. Name a folder inside it.")
        kind.users_files(folder, new)
        above = next(parent for parent in folder.resolve().parents if parent.exists())
        for place in (above, folder):
            if place.exists() and not os.access(place, os.W_OK):
                raise PermissionError(f"{place} is read-only")


@contextmanager
def replace_folder(folder: Path, kind: Output | None = None) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    Only what cohortgate wrote in an earlier output of this `kind` goes. The user's files are kept, and one
    that is in the way is an error. Without a kind everything goes, which is for DVC's folders and caches.
    """
    with _as_input_error(folder), ExitStack() as stack:
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        # The lock is two levels up, since an output in the draft, or in its place, locks those below.
        scratch = _temporary_beside(target)
        draft = scratch / _DRAFT / target.name
        with _locked(target.parent):
            _undo_killed_swap(target)
            _remove_abandoned_drafts(target)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            draft.mkdir(parents=True)
            stack.enter_context(_locked(scratch))
        yield draft
        for path in draft.iterdir():
            _flush(path)
        # Another writer's files must not be taken for the user's.
        with _locked(target.parent, required=True):
            _undo_killed_swap(target)
            if kind:
                _copy(kind.users_files(folder, entries(draft)), target, draft)
            _swap_in(draft, target)


def destination(path: Path) -> Path:
    """Return where a path in a draft of `replace_folder` will be after the swap. Others stay as they are."""
    for parent in path.parents:
        if parent.name == _DRAFT and parent.parent.match(f".*.{_MACHINE}-*.tmp"):
            return destination(parent.parents[1] / path.relative_to(parent))
    return path


@contextmanager
def steady(folder: Path) -> Iterator[None]:
    """Keep writers from replacing a folder while the block reads it."""
    target = folder.resolve()
    with _locked(target.parent):
        with suppress(OSError):
            _undo_killed_swap(target)
        yield


def _remove_abandoned_drafts(target: Path) -> None:
    """Remove the drafts of this machine's writers that were killed. A live one holds its draft's lock."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{_MACHINE}-*.tmp"):
        with _locked(draft, timeout_s=0) as abandoned:
            if abandoned:
                shutil.rmtree(draft, ignore_errors=True)


def _undo_killed_swap(target: Path) -> None:
    """Put back the old folder if a writer was killed between its two renames."""
    for old in () if target.exists() else target.parent.glob(f".{glob.escape(target.name)}.*.tmp/{_OLD}"):
        if (old.parent / _DRAFT / target.name).exists():
            old.rename(target)
            return


def _copy(names: Iterable[str], old: Path, new: Path) -> None:
    for name in names:
        if (old / name).is_dir() and not (old / name).is_symlink():
            (new / name).mkdir(parents=True, exist_ok=True)
        else:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(old / name, new / name, follow_symlinks=False)


def _swap_in(draft: Path, target: Path) -> None:
    """Move `draft` to `target`, and what was there, if anything, into the draft's scratch folder."""
    try:
        draft.rename(target)
        return
    except OSError:
        if not target.is_dir():
            raise
    old = target.rename(draft.parents[1] / _OLD)
    try:
        draft.rename(target)
    except OSError:
        old.rename(target)
        raise


@contextmanager
def _locked(folder: Path, *, timeout_s: float = 20, required: bool = False) -> Iterator[bool]:
    """Lock a folder itself, so that no lock file is left in it, and yield whether the lock is held.

    Windows and some network file systems cannot lock one. A timeout is an error if the lock is `required`.
    """
    held, timed_out, deadline = False, False, time.monotonic() + timeout_s
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            while not (held := lock_descriptor(descriptor, blocking=False)) and time.monotonic() < deadline:
                time.sleep(0.01)
            timed_out = not held
        if held:  # A process forked meanwhile has the descriptor too, so closing it would not unlock it.
            stack.callback(unlock_descriptor, descriptor)
        if timed_out and required:
            raise OSError(f"another process keeps {folder} locked")
        yield held


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{_MACHINE}-{secrets.token_hex(4)}.tmp")


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error
