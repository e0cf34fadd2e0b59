"""`figures.json`: the task's figures, kept beside the result that they were drawn from."""

from collections.abc import Sequence
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Figure
from cohortgate.core.hashing import rounded
from cohortgate.core.scorecard import Fingerprints, Record
from cohortgate.formats.storage.atomic import json_text
from cohortgate.results.stored import read_stored

FIGURES_FILE = "figures.json"


class _Stored(Record):
    schema_version: int = 1
    fingerprints: Fingerprints
    figures: tuple[Figure, ...]


def as_stored(figures: Sequence[Figure]) -> tuple[Figure, ...]:
    """Return the figures rounded as on disk, so that a result draws alike before and after saving."""
    return tuple(figure.model_validate(rounded(figure.model_dump(mode="json"))) for figure in figures)


def figure_files(figures: Sequence[Figure], fingerprints: Fingerprints) -> dict[str, bytes]:
    """Return `figures.json` by its name, or nothing when there are no figures."""
    stored = _Stored(fingerprints=fingerprints, figures=tuple(figures))
    return {FIGURES_FILE: json_text(stored.model_dump(mode="json")).encode()} if figures else {}


def read_figures(bundle: Path, fingerprints: Fingerprints, *, remedy: str) -> tuple[Figure, ...]:
    path = bundle / FIGURES_FILE
    if not path.is_file():
        return ()
    stored = read_stored(path, _Stored, remedy=remedy)
    if stored.fingerprints != fingerprints:
        raise InputError(f"{path} belongs to another result. {remedy}")
    return stored.figures
