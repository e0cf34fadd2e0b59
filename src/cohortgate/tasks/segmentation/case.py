"""One case's files, and everything that reading them depends on, which is the case's key in the cache."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cohortgate.core.hashing import digest
from cohortgate.execution.case_cache import CaseInputs
from cohortgate.formats.case_files import CaseFile
from cohortgate.formats.dicom.series import SeriesFinder
from cohortgate.formats.volumes import itk, tiff
from cohortgate.formats.volumes.mask_files import PICTURE_SUFFIXES
from cohortgate.formats.volumes.segment_files import SUFFIXES

PLAIN_SUFFIXES = (".nii.gz", ".nii", *PICTURE_SUFFIXES)
"""Files that name no structure, and need no scan."""

_HEADER_BYTES = 1 << 20
_NRRD_HEADER = re.compile(rb"NRRD.*?\n\r?\n", re.DOTALL)
_META_DATA_FILE = re.compile(rb"ElementDataFile(\s*=\s*LOCAL\r?\n)?")


class CaseFiles(NamedTuple):
    reference: Sequence[CaseFile]
    prediction: Sequence[CaseFile] | None
    images: Path | None = None
    """Its own scan: a volume, or the folder of a DICOM series."""
    archive: Path | None = None
    """A folder of many series, used without `images`. A DICOM object's ids find the right one."""


class HashingFinder(SeriesFinder):
    """A series finder that can be sent to a worker, where it starts afresh, and can hash a folder."""

    def __init__(self) -> None:
        super().__init__()
        self._digests: dict[Path, str] = {}

    def __reduce__(self) -> tuple[type["HashingFinder"], tuple[()]]:
        return HashingFinder, ()

    def digest(self, folder: Path) -> str:
        """Hash the headers that `find` answers from, so that no change on disk comes between the two."""
        if folder not in self._digests:
            self.find(folder)
            headers = [vars(own) | {"path": None} for own in self._folders[folder]]
            self._digests[folder] = digest(repr(headers))
        return self._digests[folder]


def inputs_of(finder: HashingFinder, *cases: CaseFiles) -> CaseInputs | None:
    """Return the cases' cache inputs, or None if a header keeps its voxels in files that only ITK finds."""
    files = [file for case in cases for file in (*case.reference, *(case.prediction or ()))]
    if not all(_holds_its_voxels(file.path) for file in files):
        return None
    return CaseInputs([file.path for file in files], [_facts(case, finder) for case in cases])


def _facts(case: CaseFiles, finder: HashingFinder) -> object:
    sides = case.reference, case.prediction or ()
    paths = [file.path for side in sides for file in side]
    return {
        "files": [[(file.path.name, file.structure, file.slice) for file in side] for side in sides],
        "repeats": len(paths) - len(set(paths)),
        "spacings": [tiff.spacing_beside(path) for path in paths],
        "scans": [_scans(path, case, finder) for path in paths],
    }


def _scans(path: Path, case: CaseFiles, finder: HashingFinder) -> list[str]:
    """Return the geometry of the scans that reading a file depends on. Their voxels do not matter."""
    name, found = path.name.lower(), []
    if name.endswith(PLAIN_SUFFIXES):
        return []
    if case.images:
        found.append(finder.digest(case.images) if case.images.is_dir() else repr(itk.grid_of(case.images)))
    if name.endswith(".dcm") or not name.endswith(SUFFIXES):
        folder = next((own for own in (case.images, case.archive) if own and own.is_dir()), path.parent)
        found.append(finder.digest(folder))
    return found


def _holds_its_voxels(path: Path) -> bool:
    if not path.name.lower().endswith(itk.SUFFIXES):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if header := _NRRD_HEADER.match(start):
        return not re.search(rb"data ?file", header[0], re.IGNORECASE)
    return bool((field := _META_DATA_FILE.search(start)) and field[1])
