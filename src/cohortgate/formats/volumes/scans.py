"""Find and read the scans that are shown behind masks and marks. No score depends on their voxels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from cohortgate.core.errors import InputError
from cohortgate.core.ids import spell_patients
from cohortgate.core.options import Options
from cohortgate.formats.case_files import PLACEHOLDER, expanded, match_pattern
from cohortgate.formats.dicom.series import ImageSeries, SeriesFinder
from cohortgate.formats.images.photos import opened
from cohortgate.formats.volumes import itk, nifti, tiff
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.mask_files import PICTURE_SUFFIXES
from cohortgate.formats.volumes.segment_files import SUFFIXES

_LPS = Grid.of_lps((2, 2, 2), np.eye(4))


@dataclass(frozen=True, eq=False)
class Scan:
    """A scan's values, and where they lie."""

    values: NDArray[Any]
    """By the grid's axes. A picture has its columns first, and its colours on a fourth axis."""
    grid: Grid
    placed: bool = True
    """False where the format has no position or spacing."""

    def in_lps(self) -> "Scan":
        """Return the same voxels, with axes that run as nearly as they can to the left, back and head."""
        change = to_lps(self.grid)
        return replace(self, values=turned(self.values, change), grid=self.grid.reoriented(change))

    def index_of(self, lps_mm: Sequence[float]) -> NDArray[np.float64]:
        """Return where a point of DICOM's patient space lies, in voxels from the centre of the first."""
        left, back, head = lps_mm
        return np.linalg.solve(self.grid.affine, [-left, -back, head, 1.0])[:3].astype(np.float64)


def to_lps(grid: Grid) -> Reorientation:
    return grid.reorientation_to(_LPS)


def turned(values: NDArray[Any], change: Reorientation) -> NDArray[Any]:
    """Return a view of an array in another storage order. Any fourth axis stays last."""
    moved = values.transpose(*change.axes, *range(3, values.ndim))
    return np.flip(moved, tuple(np.flatnonzero(change.flips)))


def scans_by_case(images: str, options: Options, lone: Sequence[str] = ()) -> dict[str, Path]:
    """Return each case's scan in a folder or a pattern. A `lone` case has the whole path."""
    path = expanded(images)
    if PLACEHOLDER in str(path):
        found = {case: own[0].path for case, own in match_pattern(path)}
    elif path.is_dir():
        found = {entry.name: entry for entry in path.iterdir()}
        for name, entry in sorted(found.items(), reverse=True):
            suffixes = (*SUFFIXES, *PICTURE_SUFFIXES)
            stem = next((name[: -len(suffix)] for suffix in suffixes if name.lower().endswith(suffix)), name)
            found |= dict.fromkeys([stem, stem.removesuffix("_0000")], entry)  # nnU-Net numbers its channels.
    else:
        found = {}
    if not found and not path.is_file():
        raise InputError(f"images={images} holds no scan. Give a folder, or a pattern with {PLACEHOLDER}.")
    found = dict(zip(spell_patients(found, options), found.values(), strict=True))
    return dict.fromkeys(lone, path) | found


def read_scan(path: Path, finder: SeriesFinder | None = None) -> Scan:
    """Read a volume, a picture or the folder of one DICOM series. Of several channels, it gives the first."""
    name = path.name.lower()
    if path.is_dir():
        if (series := (finder or SeriesFinder()).find(path)) is None:
            raise InputError(
                f"{path} does not hold one scan for each case to draw. Give images='scans/{PLACEHOLDER}'."
            )
        return read_series(series)
    if name.endswith((".nii.gz", ".nii")):
        return Scan(*nifti.read_nifti_scan(path))
    if name.endswith(PICTURE_SUFFIXES) and (picture := _picture(path)):
        return picture
    return Scan(*itk.read_scan([path]), placed=not name.endswith(tiff.SUFFIXES))


def read_series(series: ImageSeries) -> Scan:
    """Read a DICOM series, on the grid that objects drawn on it are given."""
    grid, files = series.distinct().stacked()
    return Scan(itk.read_scan(files)[0], grid)


def _picture(path: Path) -> Scan | None:
    """Read a flat image, or return None for a stack of pages."""
    with opened(path) as stored:
        if stored.format == "TIFF" and getattr(stored, "n_frames", 1) > 1:
            return None
        image = ImageOps.exif_transpose(stored)
        values = np.asarray(image if image.mode[0] in "IF" else image.convert("RGB"))
    if values.ndim == 3 and (values == values[..., :1]).all():
        values = values[..., 0]
    grid = Grid.of_lps((*image.size, 1), np.eye(4), planar=True)
    return Scan(values.swapaxes(0, 1)[:, :, None], grid, placed=False)
