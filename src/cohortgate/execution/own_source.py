"""Hash cohortgate's own source, since its version number does not change with every commit."""

import hashlib
import os
from pathlib import Path

from cohortgate.core.hashing import digest

_PACKAGE = Path(__file__).parents[1]
_NOT_SCORING = ("cli/", "demo/", "models/", "review/", "training/")


def source_digest(task: str | None = None) -> str:
    """Return the hash of the Python files: all of them, or those that can change a task's scores.

    Those are the task's folder and the spine. A plug-in has no folder here, and may use any built-in task.
    """
    hashes = _file_hashes()
    if task:
        own = f"tasks/{task}/"
        others = (*_NOT_SCORING, "tasks/") if (_PACKAGE / own).is_dir() else _NOT_SCORING
        hashes = {
            name: found
            for name, found in hashes.items()
            if name.startswith(own) or not name.startswith(others)
        }
    return digest(hashes)


def _file_hashes() -> dict[str, str]:
    """Hash each Python file. Every command does this, and `Path.rglob` would take three times as long."""
    hashes = {}
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        within = "".join(f"{part}/" for part in Path(folder).relative_to(_PACKAGE).parts)
        for name in names:
            if name.endswith(".py") and not name.startswith("."):
                hashes[within + name] = hashlib.sha256(Path(folder, name).read_bytes()).hexdigest()
    return hashes
