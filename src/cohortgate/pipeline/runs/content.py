"""Hash what a configuration points to: files, folders and path patterns."""

import glob
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.execution.progress import track
from cohortgate.formats.case_files import expanded

PLACEHOLDER = re.compile(r"(\{\w+\}|\*+)")


class AbsentError(InputError):
    """A path that the configuration names does not exist."""


def content_digest(location: str, *, source: str) -> str:
    """Return the hash of the files' bytes and their names within `location`, wherever that is."""
    path = expanded(location)
    root = next(folder for folder in (path, *path.parents) if not PLACEHOLDER.search(str(folder)))
    files = files_at(location, source=source)
    try:
        return digest(
            {file.relative_to(root).as_posix(): file_digest(file) for file in track(files, "Hashing files")}
        )
    except OSError as error:
        raise InputError(
            f"{error.filename} cannot be read: {error.strerror}. Restore the file or remove it."
        ) from None


def files_at(location: str, *, source: str) -> list[Path]:
    """Return the files of a path or a pattern, sorted."""
    if not (found := matches(location)):
        raise AbsentError(
            f"{source}: {location} does not exist. "
            "Correct the path, or get the data with `dvc repro` or `dvc pull`."
        )
    return sorted({file for match in found for file in files_under(Path(match))})


def named_paths(value: object) -> Iterator[str]:
    """Yield the strings anywhere in a configuration that name something on disk."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from named_paths(item)
    elif isinstance(value, str) and _may_be_path(value) and matches(value):
        yield value


def _may_be_path(text: str) -> bool:
    """Return whether text could be a path. A bare `*` or `{question}` would match everything."""
    literal = PLACEHOLDER.sub("", text)
    return (
        bool(literal.strip("./"))
        and "\0" not in text
        and (literal == text or bool({".", "/"} & set(literal)))
    )


def matches(location: str) -> list[str]:
    """Return the paths on disk that match a path or a pattern."""
    parts = PLACEHOLDER.split(str(expanded(location)))
    pattern = "".join(
        glob.escape(part) if index % 2 == 0 else part if "*" in part else "*"
        for index, part in enumerate(parts)
    )
    return glob.glob(pattern, recursive=True)  # noqa: PTH207 (may be absolute)


def files_under(path: Path) -> Iterator[Path]:
    """Yield the file itself, or a folder's files without the hidden ones and Python's caches."""
    if not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        if not entry.name.startswith(".") and entry.name != "__pycache__":
            yield from files_under(entry)
