"""Which code, in which environment, produced a run."""

import getpass
import os
import platform
import subprocess
import time
from functools import cache
from importlib import metadata

from cohortgate.core.record import Record
from cohortgate.pipeline.runs.project import METRICS

_MAIN_PACKAGES = ("cohortgate", "dvc", "hydra-core", "mlflow", "nibabel", "numba", "numpy", "pandas", "scipy")


class Provenance(Record):
    """The time, commit and packages of a result, noted at once since MLflow may get it days later."""

    began_ms: int
    tags: dict[str, str]
    packages: str

    @classmethod
    def now(cls) -> "Provenance":
        head, dirty = commit(), is_dirty()
        tags = {
            "mlflow.user": user(),
            "mlflow.source.name": "dvc repro" if "DVC_STAGE" in os.environ else "cohortgate run",
            "mlflow.source.type": "LOCAL",
            "mlflow.source.git.commit": head,
            "git.commit": head or "unknown",
            "git.dirty": "unknown" if dirty is None else str(dirty).lower(),
            "dvc.experiment": os.environ.get("DVC_EXP_NAME"),
            **{f"version.{package}": version for package, version in main_versions().items()},
        }
        known = {key: value for key, value in tags.items() if value}
        return cls(began_ms=time.time_ns() // 10**6, tags=known, packages=all_versions())


def commit() -> str | None:
    return git("rev-parse", "HEAD")


def is_dirty() -> bool | None:
    """Return whether git sees changes outside dvc.lock and metrics/, or None outside git."""
    changes = git("status", "--porcelain", "--", ".", ":!dvc.lock", f":!{METRICS}")
    return None if changes is None else bool(changes)


def user() -> str:
    return git("config", "user.name") or getpass.getuser()


def main_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _MAIN_PACKAGES}


@cache
def all_versions() -> str:
    """Return every installed package, as a requirements file."""
    packages = (package.metadata for package in metadata.distributions())
    return "".join(sorted({f"{own['Name']}=={own['Version']}\n" for own in packages}, key=str.lower))


def git(*arguments: str) -> str | None:
    """Run git, and return what it prints, or None if it fails."""
    try:
        return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
