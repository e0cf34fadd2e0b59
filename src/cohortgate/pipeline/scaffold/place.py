"""Where a project goes: its folder, the git repository around it, and its data as seen from there."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.case_files import expanded
from cohortgate.pipeline.runs.content import PLACEHOLDER, matches
from cohortgate.pipeline.runs.project import METRICS, OUTPUTS, STAGE_RUNS
from cohortgate.pipeline.runs.provenance import git

_WRITTEN = (STAGE_RUNS, METRICS, OUTPUTS / ".predictions", Path("mlruns"))


@dataclass(frozen=True)
class ProjectPlace:
    root: Path
    repository: Path
    """The root of the git repository, which is the project's own if there is none yet."""

    @classmethod
    def of(cls, folder: Path) -> "ProjectPlace":
        if shutil.which("git") is None:
            raise InputError("A project needs git, which is not on PATH. Install it.")
        root = folder.resolve()
        for link in (root / name for name in (STAGE_RUNS.parent, METRICS) if (root / name).is_symlink()):
            raise InputError(
                f"{link} is a link, and DVC cannot write its results through one. "
                "Name another folder for the project, such as a new one beside it."
            )
        around = next((parent for parent in (root, *root.parents) if (parent / ".git").exists()), root)
        # A folder that the repository ignores is no part of it.
        return cls(root, root if _ignored(around, [root / "dvc.yaml"]) else around)

    @property
    def within_repository(self) -> Path:
        return self.root.relative_to(self.repository)

    def ignored(self, paths: list[Path]) -> list[str]:
        return _ignored(self.repository, paths)

    def locate(self, given: str, *, source: str) -> Path:
        """Return the user's path or pattern as an absolute one. Refuse one that the pipeline would write."""
        if not (found := matches(given)):
            raise InputError(f"{source}: {given} does not exist, seen from {Path.cwd()}. Correct the path.")
        for data in (Path(match).resolve() for match in found):
            for written in _WRITTEN:
                folder = (self.root / written).resolve()
                if data.is_relative_to(folder) or folder.is_relative_to(data):
                    raise InputError(
                        f"{source}: {given} overlaps {self.root / written}, which the pipeline writes. "
                        "Move the data, or choose another folder for the project."
                    )
        path = expanded(given).absolute()
        # A link keeps its name, since it may lead elsewhere on another machine.
        is_plain = ".." not in path.parts and path.is_relative_to(self.repository)
        is_inside = path.resolve().is_relative_to(self.repository)
        return path.resolve() if not is_plain and (is_inside or ".." in path.parts) else path

    def config_path(self, data: Path) -> str:
        """Return a path for conf/: relative inside the repository, so that clones find it, else absolute."""
        inside = data.is_relative_to(self.repository)
        return Path(os.path.relpath(data, self.root) if inside else data).as_posix()

    def ignore_line(self, data: Path) -> tuple[Path, str] | None:
        """Return the .gitignore, and the line for it, that keep the data out of git."""
        if data.is_relative_to(self.root / "data") or not data.is_relative_to(self.repository):
            return None
        folder = self.root if data.is_relative_to(self.root) else self.repository
        parts = PLACEHOLDER.split(data.relative_to(folder).as_posix())
        parts[::2] = (re.sub(r"[][\\? ]", r"\\\g<0>", literal) for literal in parts[::2])
        parts[1::2] = (wild if "*" in wild else "*" for wild in parts[1::2])
        return folder / ".gitignore", "/" + "".join(parts)


def _ignored(repository: Path, paths: list[Path]) -> list[str]:
    if not (repository / ".git").exists():
        return []
    return (git("-C", str(repository), "check-ignore", "--", *map(str, paths)) or "").splitlines()
