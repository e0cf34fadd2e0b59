"""Find a task by name: a built-in one, or an installed plug-in's."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cohortgate.core.task import Task

NAMES = ("segmentation", "boxes", "findings", "classification", "table", "vlm", "agent", "retrieval")
"""The built-in tasks. No plug-in can take one of these names."""


def load_task(name: str) -> "Task[Any]":
    """Import one task, and so only the libraries that it needs."""
    if name not in NAMES:
        from cohortgate.core.plugins import load_plugin

        return load_plugin(name, built_in=NAMES)
    task: Task[Any] = import_module(f"cohortgate.tasks.{name}.task").TASK
    return task
