"""Where a result's files are, so that its cases can be looked at later.

This is kept apart from `result.json` and is in no hash. Stored paths are relative to their own folder, so a
project that is moved as a whole still finds them. They are only leads: what is found is checked by its hash.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from cohortgate.core.errors import InputError
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Scorecard
from cohortgate.formats.case_files import expanded, root_of
from cohortgate.formats.storage.atomic import destination, json_text
from cohortgate.formats.storage.ownership import opens_with
from cohortgate.results.stored import read_stored

LOCATIONS_FILE = "locations.json"
MARKS_SUFFIX = ".marks.csv"
"""Of the file beside a folder that holds a reviewer's marks."""


@dataclass
class Locations:
    """The absolute paths behind one result, where they are known."""

    reference: Path | None = None
    prediction: Path | None = None
    bundle: Path | None = None
    """Where the result was loaded from, or last saved."""
    images: Path | None = None
    scans: Mapping[str, str] = field(default_factory=dict)
    """By case, a stamp of the scan that was there at scoring time."""


class StoredBundle(Record):
    result: str
    """The hash of its `result.json`."""
    path: str | None


class StoredLocations(Record):
    """The content of `locations.json`."""

    schema_version: int = 1
    reference: str | None = None
    prediction: str | None = None
    images: str | None = None
    scans: dict[str, str] = Field(default_factory=dict)
    bundles: dict[str, list[StoredBundle]] = Field(default_factory=dict)
    """For a verdict or a ranking: each side's or model's seeds."""


def located(source: object) -> Path | None:
    """Return the absolute path of a source or pattern on disk. A link keeps its name, and so its suffix."""
    if not isinstance(source, str | Path):
        return None
    path = expanded(source)
    if not os.path.exists(root_of(path)):  # noqa: PTH110 (it never raises)
        return None
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def follow(folder: Path, stored: str | None) -> Path | None:
    """Return where a folder's stored path leads, if anything is there."""
    return None if stored is None else located(os.path.normpath(folder.resolve() / stored))


def inputs_file(folder: Path, own: Locations) -> dict[str, bytes]:
    """Return the file, by its name, that leads from a bundle to what was scored."""
    reference, prediction, images = (
        _relative(path, folder) for path in (own.reference, own.prediction, own.images)
    )
    stored = StoredLocations(reference=reference, prediction=prediction, images=images, scans=dict(own.scans))
    return _file(stored) if reference or prediction else {}


def bundles_file(folder: Path, results: Mapping[str, Sequence[Scorecard]]) -> dict[str, bytes]:
    """Return the file, by its name, that leads from a verdict or a ranking to its bundles."""
    bundles = {
        name: [StoredBundle(result=own.digest, path=_relative(_bundle(own), folder)) for own in seeds]
        for name, seeds in results.items()
        if seeds
    }
    is_known = any(own.path for seeds in bundles.values() for own in seeds)
    return _file(StoredLocations(bundles=bundles)) if is_known else {}


def read_locations(folder: Path) -> StoredLocations:
    """Read a folder's locations. No score rests on them, so a missing or damaged file counts as empty."""
    try:
        return read_stored(folder / LOCATIONS_FILE, StoredLocations, remedy="")
    except InputError:
        return StoredLocations()


def has_own_locations(folder: Path) -> bool:
    return opens_with(folder / LOCATIONS_FILE, r'\{\s*"schema_version": \d+,\s*"reference"')


def _bundle(result: Scorecard) -> Path | None:
    own: Locations = getattr(result, "locations", Locations())
    return own.bundle


def _relative(path: Path | None, folder: Path) -> str | None:
    if path is None or not root_of(path).exists():  # Such as a download from MLflow, which is gone by now.
        return None
    try:
        return Path(os.path.relpath(destination(path), destination(folder.resolve()))).as_posix()
    except ValueError:  # Windows has no path from one drive to another.
        return path.as_posix()


def _file(stored: StoredLocations) -> dict[str, bytes]:
    text = json_text(stored.model_dump(mode="json"))
    return {LOCATIONS_FILE: text.encode(errors="backslashreplace")}
