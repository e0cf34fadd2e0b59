"""Find the image series that a segmentation was drawn on, and the grid of its slices."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.formats.compiled import Floats
from cohortgate.formats.volumes.grid import TOLERANCE_VOXELS, Grid

_TAGS = [
    "SeriesInstanceUID",
    "FrameOfReferenceUID",
    "ImagePositionPatient",
    "ImageOrientationPatient",
    "PixelSpacing",
    "SliceThickness",
    "Rows",
    "Columns",
    "Modality",
]
_OTHER_SUFFIXES = (".gz", ".nii", ".nrrd", ".mha", ".png", ".jpg", ".json", ".csv", ".txt", ".xml", ".zip")


@dataclass(frozen=True)
class Plane:
    """The size and directions that a series' slices share, in DICOM's patient axes."""

    columns: int
    rows: int
    across_mm: tuple[float, ...]
    down_mm: tuple[float, ...]
    """The steps to the next column and to the next row."""

    @classmethod
    def of(cls, size: Any, orientation: Any, measures: Any) -> "Plane":
        across, down = np.array(orientation.ImageOrientationPatient, np.float64).reshape(2, 3)
        between_rows, between_columns = map(float, measures.PixelSpacing)
        return cls(
            int(size.Columns), int(size.Rows), tuple(across * between_columns), tuple(down * between_rows)
        )

    def matches(self, other: "Plane") -> bool:
        steps = [np.array([plane.across_mm, plane.down_mm]) for plane in (self, other)]
        drift = np.abs(steps[0] - steps[1]).max() * max(self.columns, self.rows) / np.abs(steps[0]).max()
        return (self.columns, self.rows) == (other.columns, other.rows) and bool(drift < TOLERANCE_VOXELS)

    def normal(self) -> Floats:
        normal = np.cross(self.across_mm, self.down_mm)
        if not np.linalg.norm(normal) > 0:
            raise InputError("its pixel spacing or orientation is zero. Export it again.")
        return np.asarray(normal / np.linalg.norm(normal))

    def stack(self, positions: Floats, steps_mm: Sequence[float | None]) -> tuple[Grid, list[int]] | None:
        """Return the grid through these positions, and each one's slice. None if no step fits them all.

        The steps are tried in turn. None stands for the least gap between two positions.
        """
        normal = self.normal()
        heights = positions @ normal
        first, gaps = positions[heights.argmin()], np.diff(np.sort(heights))
        for step_mm in steps_mm:
            step = gaps[gaps > 0.01].min(initial=np.inf) if step_mm is None else step_mm
            if not 0 < step < np.inf:
                continue
            slices = np.rint((heights - heights.min()) / step).astype(np.int64)
            onward = (positions[heights.argmax()] - first) / slices.max() if slices.max() else normal * step
            affine = np.vstack([np.column_stack([self.across_mm, self.down_mm, onward, first]), (0, 0, 0, 1)])
            off = np.linalg.solve(affine[:3, :3], (positions - first - slices[:, None] * onward).T)
            if np.abs(off).max() <= TOLERANCE_VOXELS and abs(onward @ normal / step - 1) < 0.1:
                return Grid.of_lps((self.columns, self.rows, slices.max() + 1), affine), slices.tolist()
        return None


@dataclass(frozen=True)
class _Slice:
    path: Path
    series: str
    frame_of_reference: str | None
    plane: Plane
    position: tuple[float, ...]
    thickness_mm: float


@dataclass(frozen=True, eq=False)
class ImageSeries:
    slices: Sequence[_Slice]

    def stacked(self) -> tuple[Grid, list[Path]]:
        """Return the grid, and the files in its order."""
        first = self.slices[0]
        found = first.plane.stack(np.array([own.position for own in self.slices]), [None, first.thickness_mm])
        if (
            not found
            or not all(first.plane.matches(own.plane) for own in self.slices)
            or (sorted(found[1]) != list(range(len(self.slices))))
        ):
            raise InputError(
                f"the slices of its series in {first.path.parent} are missing, repeated or unevenly spaced, "
                "and so form no grid. Give each slice of the series once."
            )
        return found[0], [self.slices[at].path for at in np.argsort(found[1])]

    def distinct(self) -> "ImageSeries":
        """Return the slices in order, without copies or images in another plane, such as a scout."""
        plane = mode(own.plane for own in self.slices)
        normal = plane.normal()
        by_height = {
            round(float(normal @ own.position), 2): own for own in self.slices if plane.matches(own.plane)
        }
        return ImageSeries([by_height[height] for height in sorted(by_height)])


class SeriesFinder:
    """A cache of DICOM headers that reads each folder once, however many cases and threads ask."""

    def __init__(self) -> None:
        self._folders: dict[Path, list[_Slice]] = {}
        self._lock = threading.Lock()

    def find(
        self, folder: Path, series: str | None = None, frame_of_reference: str | None = None
    ) -> ImageSeries | None:
        """Return the series of that id under a folder, or else the only one in that frame of reference."""
        with self._lock:
            if folder not in self._folders:
                self._folders[folder] = _slices_under(folder)
        slices = self._folders[folder]
        if named := [own for own in slices if own.series == series]:
            return ImageSeries(named)
        alike = [own for own in slices if frame_of_reference in (None, own.frame_of_reference)]
        return ImageSeries(alike) if len({own.series for own in alike}) == 1 else None


def _slices_under(folder: Path) -> list[_Slice]:
    found = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in _OTHER_SUFFIXES or path.name.startswith(".") or not path.is_file():
            continue
        from cohortgate.formats.dicom.files import opened  # NIfTI alone should not wait for pydicom.

        with suppress(InputError), opened(path, stop_before_pixels=True, specific_tags=_TAGS) as image:
            if "ImagePositionPatient" in image and image.Modality != "RTDOSE":
                position = tuple(map(float, image.ImagePositionPatient))
                ids = str(image.SeriesInstanceUID), image.get("FrameOfReferenceUID")
                found.append(
                    _Slice(
                        path,
                        *ids,
                        Plane.of(image, image, image),
                        position,
                        float(image.get("SliceThickness") or 1),
                    )
                )
    return found
