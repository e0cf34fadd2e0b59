"""Hash cohortgate's own source, since its version number does not change with every commit."""

import os
from collections.abc import Iterator
from pathlib import Path

from cohortgate.core.hashing import digest, file_digest

_PACKAGE = Path(__file__).parents[1]
_NOT_SCORING = ("cli/", "demo/", "models/", "review/", "training/")


def source_digest(task: str | None = None) -> str:
    """Return the hash of the Python files: all of them, or those that can change a task's scores.

    Those are the task's folder and the spine. A plug-in has no folder here, and may use any built-in task.
    """
    names = list(_python_files())
    if task:
        own = f"tasks/{task}/"
        others = (*_NOT_SCORING, "tasks/") if (_PACKAGE / own).is_dir() else _NOT_SCORING
        names = [name for name in names if name.startswith(own) or not name.startswith(others)]
    return digest({name: file_digest(_PACKAGE / name) for name in names})


def _python_files() -> Iterator[str]:
    """Yield each Python file's path within the package. Every command needs them, and `rglob` is slow."""
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        within = "".join(f"{part}/" for part in Path(folder).relative_to(_PACKAGE).parts)
        yield from (within + name for name in names if name.endswith(".py") and not name.startswith("."))
