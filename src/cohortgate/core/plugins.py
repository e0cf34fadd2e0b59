"""Tasks that other installed packages add through an entry point."""

import re
from collections.abc import Callable, Collection
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.options import Options, Role
from cohortgate.core.task import Task

GROUP = "cohortgate.tasks"
_NAME = re.compile(r"[a-z][a-z0-9_-]*")
Loaded = TypeVar("Loaded")


def find_plugin(name: str, *, built_in: Collection[str] = ()) -> EntryPoint:
    """Without importing any, so that a broken plug-in harms no other task."""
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


def load_plugin(name: str, *, built_in: Collection[str]) -> Task[Any]:
    return load_entry(find_plugin(name, built_in=built_in), "task", lambda task: checked_task(task, name))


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


def checked_task(task: object, name: str) -> Task[Any]:
    """Return the task, or raise the reason why it cannot be one of this name."""
    if not isinstance(task, Task):
        raise InputError(f"it is a {type(task).__name__}, and not a cohortgate.plugin.Task")
    # The name goes into the definition fingerprint, and names files and DVC's stages.
    if task.name != name:
        raise InputError(f"it calls itself {task.name!r}, and must have the name of its entry point")
    if not _NAME.fullmatch(name):
        raise InputError("a name starts with a letter, and has only a-z, 0-9, _ and -")
    if not (isinstance(task.options, type) and issubclass(task.options, Options)):
        raise InputError("its options are not a subclass of cohortgate.plugin.Options")
    for option, field in task.options.model_fields.items():
        if sum(isinstance(mark, Role) for mark in field.metadata) != 1:
            raise InputError(f"its option {option} needs one Role, as in Annotated[float, Role.DEFINITION]")
    if task.options.model_fields["statistics"].annotation != Options.model_fields["statistics"].annotation:
        raise InputError("every task has the option statistics, so its own needs another name")
    return task
