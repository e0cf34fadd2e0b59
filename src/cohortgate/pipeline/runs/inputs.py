"""The files that a run reads, by a name that is the same in every clone."""

from dataclasses import dataclass, field
from pathlib import Path

from cohortgate.core.hashing import digest
from cohortgate.pipeline.runs.content import content_digest
from cohortgate.pipeline.runs.model_code import code_files
from cohortgate.results.registry import load_task

CODE = "the code of "
"""Followed by an import path, or by the path of Python files."""
LINKED = "the files named in "
"""Followed by a reference."""


@dataclass(frozen=True)
class Inputs:
    """The hashes of a run's inputs by name, each computed once."""

    task: str
    hashes: dict[str, str] = field(default_factory=dict)

    def hash(self, name: str, *, source: str) -> str:
        if name not in self.hashes:
            self.hashes[name] = digest(
                [content_digest(path, source=source) for path in self._paths(name, source)]
            )
            for pointer in _dvc_pointers(name):
                self.hash(pointer, source=source)
        return self.hashes[name]

    def _paths(self, name: str, source: str) -> list[str]:
        if name.startswith(CODE):
            return [str(path) for path in code_files(name.removeprefix(CODE), source=source)]
        if name.startswith(LINKED):
            reference, linked_files = name.removeprefix(LINKED), load_task(self.task).linked_files
            self.hash(reference, source=source)
            return [str(path) for path in linked_files(Path(reference))] if linked_files else []
        return [name]


def _dvc_pointers(location: str) -> list[str]:
    """Return the `.dvc` files of a path and its folders. A clone with no data still sees these change."""
    path = Path(location)
    pointers = (Path(f"{folder}.dvc") for folder in (path, *path.parents) if folder.name)
    return [pointer.as_posix() for pointer in pointers if pointer.is_file()]
