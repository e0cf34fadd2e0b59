"""Find a task by name: a built-in one, or an installed plug-in's.

`cohortgate --help` reads `NAMES`, so the functions import what they need when they are called.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cohortgate.core.errors import InputError

if TYPE_CHECKING:
    from cohortgate.core.task import Task

NAMES = (
    "segmentation",
    "boxes",
    "findings",
    "classification",
    "measurement",
    "report_text",
    "table",
    "vlm",
    "vqa",
    "agent",
    "retrieval",
)
"""The built-in tasks. No plug-in can take one of these names."""


def load_task(name: str) -> "Task[Any]":
    """Import one task, and so only the libraries that it needs."""
    if name not in NAMES:
        from cohortgate.execution.plugins import find_plugin, load_entry

        return load_entry(find_plugin(name, built_in=NAMES), "task", lambda task: checked_task(task, name))
    task: Task[Any] = import_module(f"cohortgate.tasks.{name}.task").TASK
    return task


def checked_task(task: object, name: str) -> "Task[Any]":
    """Return the task, or raise the reason why it cannot be one of this name."""
    from cohortgate.core.options import Options, Role
    from cohortgate.core.task import Task

    if not isinstance(task, Task):
        raise InputError(f"it is a {type(task).__name__}, and not a cohortgate.plugin.Task")
    # The name goes into the definition fingerprint, and names files and DVC's stages.
    if task.name != name:
        raise InputError(f"it calls itself {task.name!r}, and must have the name of its entry point")
    if not re.fullmatch("[a-z][a-z0-9_-]*", name):
        raise InputError("a name starts with a letter, and has only a-z, 0-9, _ and -")
    if not (isinstance(task.options, type) and issubclass(task.options, Options)):
        raise InputError("its options are not a subclass of cohortgate.plugin.Options")
    for option, field in task.options.model_fields.items():
        if sum(isinstance(mark, Role) for mark in field.metadata) != 1:
            raise InputError(f"its option {option} needs one Role, as in Annotated[float, Role.DEFINITION]")
    return task
