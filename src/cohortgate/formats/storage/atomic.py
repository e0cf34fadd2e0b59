"""The one writer: a reader sees the old file or folder, or the new one, and never a mixture."""

import ctypes
import glob
import json
import os
import platform
import secrets
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.formats.storage.folder_lock import locked

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_DRAFT, _ASIDE = "draft", "replaced"
_MACHINE = digest(platform.node())[:6]


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def jsonl_text(values: Iterable[object]) -> str:
    return "".join(json.dumps(value, allow_nan=False) + "\n" for value in values)


def write_file(path: Path, content: str | bytes) -> None:
    """Replace one file, creating its folder if need be."""
    data = content.encode() if isinstance(content, str) else content
    with _explained(path):
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or device, such as /dev/stdout, cannot be replaced.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = _sibling(target)
        try:
            draft.write_bytes(data)
            _flush(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_replaceable(folder: Path, marker: str) -> None:
    """Refuse a folder that holds other things than an earlier output, which `marker` identifies."""
    with _explained(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a folder for the output.")
        if Path.cwd().is_relative_to(folder.resolve()):
            raise InputError(
                f"{folder} is or holds the working folder, so it cannot be replaced. Name one inside it."
            )
        if os.path.ismount(folder.resolve()):
            raise InputError(f"{folder} is a mount point, so it cannot be replaced. Name a folder inside it.")
        if folder.is_dir() and any(folder.iterdir()) and not (folder / marker).is_file():
            raise InputError(
                f"{folder} is not empty and has no {marker}, so it is not an earlier output to replace. "
                "Name a new or empty folder."
            )


@contextmanager
def replace_folder(
    folder: Path, *, outdated: Callable[[Path], Collection[str]] | None = None
) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    `outdated` names the entries of the old folder that go with it; the user put the others there,
    and they are kept. Without it everything goes.
    """
    with _explained(folder), ExitStack() as stack:
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        # The claim is two levels up, since an output in the draft, or in its place, locks those below.
        claim = _sibling(target)
        draft = claim / _DRAFT / target.name
        with locked(target.parent):
            _put_back(target)
            _clear_up(target)
            stack.callback(shutil.rmtree, claim, ignore_errors=True)
            draft.mkdir(parents=True)
            stack.enter_context(locked(claim, shared=True))
        yield draft
        for path in draft.iterdir():
            _flush(path)
        # Another writer's files must not be taken for the user's.
        with locked(target.parent, insist=True):
            _put_back(target)
            if outdated and target.is_dir():
                _carry_over(target, draft, outdated(target))
            _swap_in(draft, target)


@contextmanager
def steady(folder: Path) -> Iterator[None]:
    """Keep writers from replacing a folder while the block reads it."""
    target = folder.resolve()
    with locked(target.parent, shared=True):
        with suppress(OSError):
            _put_back(target)
        yield


def _clear_up(target: Path) -> None:
    """Remove the drafts of this machine's writers that were killed. A live one holds its draft's lock."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{_MACHINE}-*.tmp"):
        with locked(draft, patience_s=0) as abandoned:
            if abandoned:
                shutil.rmtree(draft, ignore_errors=True)


def _put_back(target: Path) -> None:
    """Undo a swap that was killed between its two renames, and so left both folders in its claim."""
    for aside in () if target.exists() else target.parent.glob(f".{glob.escape(target.name)}.*.tmp/{_ASIDE}"):
        if (aside.parent / _DRAFT / target.name).exists():
            aside.rename(target)
            return


def _carry_over(old: Path, new: Path, outdated: Collection[str]) -> None:
    for entry in old.iterdir():
        if entry.name in outdated or (new / entry.name).exists():
            continue
        if entry.is_dir() and not entry.is_symlink():
            shutil.copytree(entry, new / entry.name, symlinks=True)
        else:
            shutil.copy2(entry, new / entry.name, follow_symlinks=False)


def _swap_in(draft: Path, target: Path) -> None:
    """Move `draft` to `target`, leaving what was there, if anything, in the draft's claim."""
    try:
        draft.rename(target)
        return
    except OSError:
        if not target.is_dir():
            raise
    if _exchange(draft, target):
        return
    aside = target.rename(draft.parents[1] / _ASIDE)
    try:
        draft.rename(target)
    except OSError:
        aside.rename(target)
        raise


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system and the file system can."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if rename is None:
        return False
    return bool(rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)


def _sibling(path: Path) -> Path:
    return path.with_name(f".{path.name}.{_MACHINE}-{secrets.token_hex(4)}.tmp")


def _flush(path: Path) -> None:
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error
