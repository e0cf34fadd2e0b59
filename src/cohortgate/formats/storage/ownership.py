"""Tell cohortgate's earlier outputs from a user's files, so that only the former are ever replaced.

A name proves nothing, so each kind of output is known by its content. This also serves for outputs that
were written by any release, moved, or restored by DVC.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, listing

_OPENING_BYTES = 1 << 14


@dataclass(frozen=True)
class Output:
    """A kind of folder that cohortgate writes."""

    name: str
    """As in a sentence, such as `a comparison`."""
    marker: str
    """The file whose content shows that a folder is one."""
    written: Callable[[Path, Collection[str]], Collection[str] | None]
    """Returns the relative paths that cohortgate wrote in a folder, or None if it is not of this kind.

    It also gets the paths about to be written, for an output that does not list its own.
    """

    def within(self, folder: Path, place: str) -> list[str]:
        """Return what cohortgate wrote in an output of this kind at `place`, as paths within `folder`."""
        return [f"{place}/{name}" for name in self.written(folder / place, ()) or ()]

    def users_files(self, folder: Path, new: Collection[str]) -> list[str]:
        """Return what to keep of a folder. Refuse one in which writing `new` would lose anything."""
        if not (folder.is_dir() and any(folder.iterdir())):
            return []
        if (written := self.written(folder, new)) is None:
            cause = (
                f"its {self.marker} was not written by cohortgate for {self.name}"
                if (folder / self.marker).exists()
                else f"it is not empty and has no {self.marker}"
            )
            raise InputError(
                f"{folder} is not an earlier output of this command, so it will not be replaced: {cause}. "
                "Name a new or empty folder."
            )
        ours = {name for name in written if not (folder / name).is_dir()}
        kept = [name for name in entries(folder) if name not in ours]
        _refuse([folder / name for name in _colliding(folder, kept, new)])
        return kept


def entries(folder: Path) -> list[str]:
    """Return the relative paths of a folder's files, links and empty folders, at any depth."""
    found = []
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        inner = [] if entry.is_symlink() else entries(entry)
        found += [f"{entry.name}/{name}" for name in inner] or [entry.name]
    return found


def opens_with(path: Path, pattern: str) -> bool:
    """Return whether a file's first bytes match a regular expression."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES).decode("utf-8-sig", "replace")
    return bool(re.match(pattern, opening.replace("\r\n", "\n")))


def document(path: Path, *keys: str) -> dict[str, Any] | None:
    """Return the JSON object in a file, if it has these keys."""
    with suppress(ValueError, RecursionError):
        found = json.loads(path.read_bytes()) if path.is_file() else None
        if isinstance(found, dict) and found.keys() >= set(keys):
            return found
    return None


def is_damaged(path: Path) -> bool:
    """Return whether there is a file that cannot be parsed as JSON."""
    try:
        if path.is_file():
            json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return True
    return False


def check_ours(path: Path, is_ours: Callable[[Path], object]) -> None:
    """Refuse to write a file, under a name that the user did not choose, over one that is not ours."""
    if path.exists() and not is_ours(path):
        _refuse([path])


def check_not_an_input(out: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse to write a file that the user named over an input. A folder stands for all that is in it."""
    if not (out and out.is_file()):
        return
    for source in inputs:
        if source and source.exists() and any(map(source.samefile, [out, *out.resolve().parents])):
            raise InputError(
                f"The output {out} would overwrite one of the inputs, {source}. Name another file."
            )


def _colliding(folder: Path, kept: Iterable[str], new: Collection[str]) -> list[str]:
    """Return the kept paths that share a name with a new file or folder, or lie below a new file."""
    files = {name.casefold() for name in new}  # As macOS and Windows compare names.
    folders = {parent.as_posix() for name in files for parent in Path(name).parents}
    found = []
    for name in kept:
        own = Path(name.casefold())
        is_empty_folder = (folder / name).is_dir() and not (folder / name).is_symlink()
        if files & {path.as_posix() for path in (own, *own.parents)} or (
            own.as_posix() in folders and not is_empty_folder
        ):
            found.append(name)
    return found


def _refuse(paths: Collection[Path]) -> None:
    if paths:
        raise InputError(
            f"This would overwrite {listing(paths, limit=5)}, which cohortgate did not write, so nothing "
            "was changed. Move what is yours, or name another place for the output."
        )
