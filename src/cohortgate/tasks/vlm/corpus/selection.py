"""The tasks that a command is asked to work on."""

from collections.abc import Sequence
from pathlib import Path

from cohortgate.core.errors import InputError, suggestion
from cohortgate.tasks.vlm.specs import TaskSpec, read_specs


def selected(tasks: Path, ids: Sequence[str]) -> list[TaskSpec]:
    """Return the tasks with these ids, or all of them if none is given."""
    specs = read_specs(tasks)
    for task in ids:
        if task not in specs:
            raise InputError(f"{tasks} has no task {task!r}. {suggestion(task, specs)}")
    return [spec for task, spec in specs.items() if not ids or task in ids]
