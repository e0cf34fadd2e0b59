"""Hash cohortgate's own source, since its version number does not change with every commit."""

from pathlib import Path

from cohortgate.core.hashing import digest, file_digest

_PACKAGE = Path(__file__).parents[1]
_NOT_SCORING = ("cli", "demo", "models", "review", "training")


def source_digest(task: str | None = None) -> str:
    """Return the hash of the Python files: all of them, or those that can change a task's scores.

    Those are the task's folder and the spine. A plug-in has no folder here, and may use any built-in task.
    """
    files = [path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("[!.]*.py")]
    if task:
        own = Path("tasks", task)
        others = (*_NOT_SCORING, "tasks") if (_PACKAGE / own).is_dir() else _NOT_SCORING
        files = [path for path in files if path.parts[0] not in others or path.is_relative_to(own)]
    return digest({path.as_posix(): file_digest(_PACKAGE / path) for path in files})
