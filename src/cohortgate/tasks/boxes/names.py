"""Match a prediction's image names to the reference's images."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import spell_patients
from cohortgate.formats.images.photos import SUFFIXES
from cohortgate.tasks.boxes.options import BoxOptions

_ROBOFLOW = re.compile(r"_(jpe?g|png|bmp|tiff?|webp)\.rf\.[0-9a-z]{16,}(\.\w+)?$", re.IGNORECASE)


def without_suffix(name: str) -> str:
    """Remove an image's suffix and no other, since ids such as DICOM's hold dots of their own."""
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and f"{dot}{suffix.lower()}" in (*SUFFIXES, ".dcm") else name


def before_roboflow(name: str) -> str:
    """Return `a.png` for `a_png.rf.<hash>.jpg`, as Roboflow renames it. Other names stay."""
    return _ROBOFLOW.sub(r".\1", name)


class FileNames:
    """Finds a case by its file's name, with or without the suffix and the folders."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._exact = {name: case for case, name in files.items()}
        self._cases: dict[str, list[str]] = {}
        for case, name in files.items():
            self._cases.setdefault(PurePosixPath(without_suffix(name)).name, []).append(case)
        self._paths = {case: f"/{without_suffix(name)}" for case, name in files.items()}
        originals = {case: own for case, name in files.items() if (own := before_roboflow(name)) != name}
        self._originals = FileNames(originals) if originals else None

    def case(self, name: str) -> str | None:
        """Return the one case that fits the name, or None. Folders that both names give must agree."""
        fitting = self.cases(name)
        return fitting[0] if len(fitting) == 1 else None

    def cases(self, name: str) -> list[str]:
        """Return every case that fits. Two of Roboflow's copies of one image never fit each other."""
        if fitting := self._fitting(name):
            return fitting
        if (original := before_roboflow(name)) != name:
            return self._fitting(original)
        return self._originals.cases(name) if self._originals else []

    def _fitting(self, name: str) -> list[str]:
        if name in self._exact:
            return [self._exact[name]]
        path = "/" + without_suffix(name.replace("\\", "/")).removeprefix("./").lstrip("/")
        return [
            case
            for case in self._cases.get(path.rpartition("/")[2], [])
            if path.endswith(self._paths[case]) or self._paths[case].endswith(path)
        ]


def cases_named(
    names: Collection[str],
    ids: Mapping[str, str],
    files: Mapping[str, str],
    naming: str | None,
    options: BoxOptions,
    *,
    source: str,
) -> dict[str, str]:
    """Return the case of each name that has one. `ids` and `files` are by case.

    One reading serves the whole source, since the file `1.jpg` need not be the image whose id is 1.
    """
    spelled = spell_patients((unicodedata.normalize("NFC", name) for name in names), options)
    by_id = dict(zip(spell_patients(ids.values(), options), ids, strict=True))
    as_ids = {name: by_id[own] for name, own in zip(names, spelled, strict=True) if own in by_id}
    if len(as_ids) == len(names) and (naming == "id" or not files):
        return as_ids
    known = FileNames(files or ids)
    as_files = {
        name: case
        for name, own in zip(names, spelled, strict=True)
        if (case := known.case(own if not files else unicodedata.normalize("NFC", name))) is not None
    }
    if naming is None and len(as_ids) == len(as_files) == len(names) and as_ids != as_files:
        raise InputError(
            f"{source}: its images could be the reference's ids or its file names, which differ. "
            "Say which with match_by=id or match_by=file."
        )
    for name in names:
        if name not in as_ids and name not in as_files and len(fitting := known.cases(name)) > 1:
            raise InputError(
                f"{source}: {name!r} could be any of the images {listing(fitting)}. Give its folder too."
            )
    prefers_files = len(as_files) > len(as_ids) or (naming == "file" and bool(as_files))
    return as_files if prefers_files else as_ids
