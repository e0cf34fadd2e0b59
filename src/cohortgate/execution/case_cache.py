"""Each case's outcome on disk, under a hash of everything that it was computed from.

An entry is a checksum and JSON. One that is torn, damaged or misplaced fails its checksum and is computed
again, so writers need neither locks nor a flush.
"""

import hashlib
import os
import re
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest, file_digest
from cohortgate.formats import limits

Work = TypeVar("Work")
Outcome = TypeVar("Outcome")

VARIABLE = "COHORTGATE_CACHE"
_SHARDS, _BLOCK_BYTES = 256, 4096
_ENTRY = re.compile(r"[0-9a-f]{64}")


class CaseInputs(NamedTuple):
    """All that one case's outcome depends on, apart from what every case shares."""

    files: Sequence[Path]
    """The files that are read. The key covers their bytes."""
    facts: object
    """Everything else, as a JSON value."""


@dataclass(frozen=True)
class CacheRecipe(Generic[Work, Outcome]):
    """What the cache needs to keep a function's outcomes: their type, and all that they depend on."""

    outcome: Any
    """The type of an outcome, which JSON must hold without loss."""
    settings: object
    """What every case shares, as a JSON value."""
    inputs: Callable[[Work], CaseInputs | None]
    """Returns a case's inputs, or None if they cannot all be named: it is then computed every time."""


@dataclass(frozen=True)
class CaseCache:
    folder: str
    """An absolute path, as text: a Dask worker must see every `Path`, but can do without the cache."""
    most_bytes: int = 4_000_000_000

    @classmethod
    def at(cls, folder: Path | str) -> "CaseCache":
        return cls(str(Path(os.path.expanduser(folder), "cases").absolute()))  # noqa: PTH111 (never raises)

    @classmethod
    def of_user(cls) -> "CaseCache | None":
        named = os.environ.get(VARIABLE, "").strip()
        if named.lower() in ("off", "false", "no", "0"):
            return None
        return cls.at(named or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "cohortgate"))

    def read(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return content if checksum == _checksum(key, content) else None

    def write(self, key: str, content: bytes) -> None:
        path = self._path(key)
        with suppress(OSError):
            Path(self.folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(_checksum(key, content) + b"\n" + content)
            if key.endswith("0"):  # One write in sixteen pays for the tidying.
                self._trim(path.parent)

    def _trim(self, shard: Path) -> None:
        """Keep the entries that were used last, as far as the shard's share of the space goes."""
        entries = [(path.stat(), path) for path in shard.iterdir() if _ENTRY.fullmatch(path.name)]
        room = self.most_bytes // _SHARDS
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            room -= -(-status.st_size // _BLOCK_BYTES) * _BLOCK_BYTES
            if room < 0:
                path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return Path(self.folder, key[:2], key)


class Cached(Generic[Work, Outcome]):
    """A function that looks in the cache first, wherever it runs, and says whether it found the case."""

    def __init__(
        self,
        function: Callable[[Work], Outcome],
        recipe: CacheRecipe[Work, Outcome],
        store: CaseCache,
        code: object,
    ) -> None:
        self._function, self._recipe, self._store = function, recipe, store
        # The limits count too: a file that is refused must not get in because it once was allowed.
        self._shared = digest([code, limits.settings(), repr(recipe.outcome), recipe.settings])

    def __call__(self, item: Work) -> tuple[Outcome, bool]:
        if (before := self._snapshot(item)) is None:
            return self._function(item), False
        codec = _codec(self._recipe.outcome)
        if (stored := self._store.read(before[0])) is not None:
            with suppress(ValidationError):
                return codec.validate_json(stored)[0], True
        outcome = self._function(item)
        if self._snapshot(item) == before:
            with suppress(ValueError):  # A name that is not valid Unicode has no JSON.
                self._store.write(before[0], codec.dump_json([outcome]))
        return outcome, False

    def _snapshot(self, item: Work) -> tuple[str, object] | None:
        """Return a case's key, and its files' times, which show a change that was undone meanwhile."""
        try:
            if (inputs := self._recipe.inputs(item)) is None:
                return None
            statuses = [path.stat() for path in inputs.files]
            if not all(
                stat.S_ISREG(own.st_mode) and own.st_size <= limits.FILE_BYTES.most for own in statuses
            ):
                return None
            contents = list(map(file_digest, inputs.files))
        except (OSError, InputError):
            return None  # The function itself says what is wrong with the file.
        marks = [(own.st_ino, own.st_mtime_ns, own.st_ctime_ns) for own in statuses]
        return digest([self._shared, inputs.facts, contents]), marks


@cache
def _codec(outcome: Any) -> TypeAdapter[list[Any]]:
    # A list, because a dataclass by itself takes no settings from outside.
    return TypeAdapter(list[outcome], config=ConfigDict(ser_json_inf_nan="constants"))


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).hexdigest().encode()
