"""A project's files, gathered and checked before any is written."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.storage.atomic import write_file
from cohortgate.pipeline.runs.project import METRICS
from cohortgate.pipeline.scaffold.place import ProjectPlace
from cohortgate.pipeline.scaffold.shipped import DVC_FILE


@dataclass
class Draft:
    """The files of a project that has yet to be written, by absolute path."""

    place: ProjectPlace
    files: dict[Path, str] = field(default_factory=dict)
    additions: dict[Path, str] = field(default_factory=dict)
    """Lines for lists such as .gitignore. They go after any that the file already has."""
    launcher: Path | None = None
    """The one of `files` that is a program, and stays out of git."""
    reserved: list[Path] = field(default_factory=list)
    """What DVC will delete and write."""
    notes: list[str] = field(default_factory=list)

    def add_lines(self, path: Path, lines: str) -> None:
        if f"\n{lines}" not in f"\n{self.additions.setdefault(path, '')}":
            self.additions[path] += lines

    @property
    def for_git(self) -> list[Path]:
        """The paths to commit after the first `dvc repro`."""
        results = [
            self.place.root / "dvc.lock",
            *(path for path in self.reserved if path.parent == self.place.root / METRICS),
        ]
        return [path for path in (*self.files, *self.additions, *results) if path != self.launcher]

    @property
    def names_to_add(self) -> list[str]:
        """The arguments of `git add`. With -A it would also take data that the project does not know of."""
        root, own = self.place.root, set(self.for_git)
        conf_is_ours = all(path in own for path in (root / "conf").rglob("*") if path.is_file())
        whole = ("conf", ".dvc") if conf_is_ours else (".dvc",)
        paths = (Path(os.path.relpath(path, root)) for path in own)
        return sorted({path.parts[0] if path.parts[0] in whole else path.as_posix() for path in paths})

    def write(self) -> None:
        try:
            self._refuse_clashes()
            extended = {path: _extended(path, lines) for path, lines in self.additions.items()}
            self.notes += [f"Added lines to {path}." for path in self.additions if path.exists()]
            self.place.root.mkdir(parents=True, exist_ok=True)
            self._start_git()
            # dvc.yaml goes last: until it is there, an interrupted `init` can be run again.
            contents: dict[Path, str | bytes] = {**extended, **self.files}
            for path in sorted(contents, key=lambda path: path == self.place.root / DVC_FILE):
                write_file(path, contents[path])
                if path == self.launcher:
                    path.chmod(0o755)
        except OSError as error:
            raise InputError(
                f"{error.filename}: {error.strerror}. Check the path and its permissions."
            ) from None
        if ignored := self.place.ignored(self.for_git):
            self.notes.append(f"git ignores {listing(ignored)}, which CI needs. Correct your .gitignore.")

    def _refuse_clashes(self) -> None:
        root, wanted = self.place.root, [*self.files, *self.additions, *self.reserved]
        clashes = {
            *(path for path, text in self.files.items() if os.path.lexists(path) and not _holds(path, text)),
            *(path for path in self.additions if os.path.lexists(path) and not path.is_file()),
            *(path for path in [root / DVC_FILE, *self.reserved] if os.path.lexists(path)),
            *(
                above
                for path in wanted
                for above in path.parents
                if os.path.lexists(above) and not above.is_dir()
            ),
        }
        if clashes:
            raise InputError(
                f"The project would replace or collide with {listing(sorted(clashes), limit=5)}, so nothing "
                "was written. Name another folder, such as a new one inside your repository."
            )

    def _start_git(self) -> None:
        if (self.place.repository / ".git").exists():
            return
        done = subprocess.run(["git", "init", "--quiet"], cwd=self.place.root, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"`git init` failed in {self.place.root}: {done.stderr.strip()}")


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _extended(path: Path, lines: str) -> bytes:
    old = path.read_bytes() if path.exists() else b""
    end = b"\r\n" if b"\r\n" in old else b"\n"
    new = lines.encode().replace(b"\n", end)
    if end + new in end + old:
        return old
    return old + (end * (1 if old.endswith(b"\n") else 2) if old else b"") + new
