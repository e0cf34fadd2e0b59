"""Pack a batch of cases for another machine, and run it there only if it would give the same numbers."""

import io
import os
import pickle
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from cohortgate.core.errors import InputError, listing
from cohortgate.execution import software

_FileState: TypeAlias = tuple[int, int] | str | None


class Parcel(NamedTuple):
    """A pickled value, with every path in it made absolute, since a worker has its own working folder."""

    content: bytes
    states: dict[str, _FileState]
    """The size and modification time that the sender sees at each of those paths."""

    @classmethod
    def of(cls, value: object) -> "Parcel":
        import cloudpickle

        states = {}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, part: object) -> Any:
                if not isinstance(part, Path):
                    return super().reducer_override(part)
                path = str(part.absolute())
                states[path] = _file_state(path)
                return Path, (path,)

        content = io.BytesIO()
        Pickler(content).dump(value)
        return cls(content.getvalue(), states)


def run_batch(
    versions: Mapping[str, str],
    limits: Mapping[str, str],
    run: str,
    function: tuple[Any, ...],
    items: tuple[Any, ...],
) -> list[Any]:
    """Run a batch on a worker. Parcels come as tuples, so that any release reaches the version check."""
    _refuse_other_software(versions)
    os.environ.update(limits)
    shared, own = Parcel(*function), Parcel(*items)
    _refuse_other_files(shared.states | own.states)
    work: Sequence[Any] = pickle.loads(own.content)
    return list(map(_unpacked(run, shared.content), work))


@lru_cache(maxsize=2)
def _unpacked(run: str, content: bytes) -> Callable[[Any], Any]:
    """Unpickle the function once for each run, so that only that run's batches share its state."""
    if not software.is_as_imported():
        raise InputError(
            "A Dask worker's software has changed on disk since it started. Restart the workers."
        )
    function: Callable[[Any], Any] = pickle.loads(content)
    return function


def _refuse_other_software(wanted: Mapping[str, str]) -> None:
    own = software.versions()
    if others := [
        f"{name} {own.get(name)}, not {wanted[name]}" for name in wanted if own.get(name) != wanted[name]
    ]:
        raise InputError(
            "A Dask worker has other versions than this process, and might give other numbers: "
            f"{'; '.join(others)}. Install the same versions here and on the workers, and restart the "
            "workers."
        )


def _refuse_other_files(states: Mapping[str, _FileState]) -> None:
    if others := [path for path, state in states.items() if _file_state(path) != state]:
        raise InputError(
            "A Dask worker cannot see these files, or sees different files at their paths: "
            f"{listing(others, limit=3)}. Keep the data on storage that every machine mounts at the same "
            "path, and leave it unchanged while it is scored."
        )


def _file_state(path: str) -> _FileState:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return "folder" if Path(path).is_dir() else (status.st_size, int(status.st_mtime))
