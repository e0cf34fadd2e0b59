"""Find and load other packages' entry points, and hash their code for the case cache and Dask's workers."""

import sys
import time
from collections.abc import Callable, Collection
from functools import cache, partial
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.hashing import digest, file_digest

GROUP, ESTIMATOR_GROUP = "cohortgate.tasks", "cohortgate.estimators"
_STARTED = time.time()
Loaded = TypeVar("Loaded")


def find_plugin(name: str, *, built_in: Collection[str] = ()) -> EntryPoint:
    """Return a task's entry point. None is imported, so that a broken plug-in harms no other task."""
    known = entry_points(group=GROUP)
    found = list(known.select(name=name))
    if not found:
        raise InputError(f"There is no task {name!r}. {suggestion(name, {*built_in, *known.names})}")
    if len(found) > 1:
        packages = listing(sorted(map(package_of, found)))
        raise InputError(f"Several packages add the task {name!r}: {packages}. Uninstall all but one.")
    return found[0]


def package_of(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def load_entry(entry: EntryPoint, kind: str, checked: Callable[[object], Loaded]) -> Loaded:
    """Import and check what an entry point names, and blame its package for any failure."""
    try:
        return checked(entry.load())
    except (Exception, SystemExit) as error:  # A plug-in that exits with 0 must not read as a pass.
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(
            f"The {kind} {entry.name!r} ({entry.value}) cannot be loaded: {cause}. "
            f"Correct or reinstall the package {package_of(entry)}."
        ) from None


def cache_key(entry: EntryPoint) -> str | None:
    """Return a hash of all that a plug-in may run, or None if the code on disk may not be what is loaded.

    That is its package, the modules beside it, and the name and version of everything installed.
    """
    files = _package_files(entry.module)
    beside = sorted(files[0].parent.glob("[!.]*.py")) if len(files) == 1 else []
    installed = sorted({path.name for folder in sys.path for path in Path(folder).glob("*.dist-info")})
    source = _source_hash([*files, *beside])
    return source and digest([entry.name, source, installed])


def on_same_code(entry: EntryPoint, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return `function` with a check, for a Dask worker, that its copy of the plug-in is this process's."""
    return partial(_call_checked, entry.module, _source_hash(_package_files(entry.module)), function)


def _call_checked(module: str, expected: str | None, function: Callable[[Any], Any], item: Any) -> Any:
    if expected is None or _loaded_hash(module) != expected:
        raise InputError(
            f"A Dask worker may have other code for {module} than this process. Install the same version "
            "here and on the workers, and restart both."
        )
    return function(item)


@cache
def _loaded_hash(module: str) -> str | None:
    return _source_hash(_package_files(module))


def _package_files(module: str) -> list[Path]:
    top = import_module(module.partition(".")[0])
    found = sorted(file for folder in getattr(top, "__path__", ()) for file in Path(folder).rglob("[!.]*.py"))
    return found or [Path(str(top.__file__))]


def _source_hash(files: list[Path]) -> str | None:
    """Hash source files, unless one has changed since this process began to import."""
    hashes = list(map(file_digest, files))
    return None if any(file.stat().st_ctime > _STARTED for file in files) else digest(hashes)
