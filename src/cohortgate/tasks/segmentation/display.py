"""Turn one case's masks and its scan into the `Volume` that the viewer and the report draw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cohortgate.core.errors import InputError
from cohortgate.core.views import Volume
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.nifti_grid import NO_ORIENTATION
from cohortgate.formats.volumes.placement import embedded, joint_grid, lattice_offset
from cohortgate.formats.volumes.scans import Scan, to_lps, turned
from cohortgate.formats.volumes.segments import Segments

_SWAPPED = Reorientation((1, 0, 2))


@dataclass(frozen=True, eq=False)
class Display:
    """A case's volume, and the grid on which it lies."""

    volume: Volume
    grid: Grid
    reference: Segments

    @classmethod
    def of(cls, masks: Mapping[str, LabelMap], reference: Segments) -> "Display":
        """Lay out masks in LPS or, where they have no place in a patient, as a picture of them would be."""
        grids = list(dict.fromkeys(own.grid for own in masks.values()))
        grid = (joint_grid(grids) if len(grids) > 1 else None) or grids[0]
        is_oriented = reference.placed and not grid.planar and NO_ORIENTATION not in reference.notes
        dense = {name: _dense(_on(grid, own)) for name, own in masks.items()}
        nx, ny, nz = grid.shape
        volume = Volume(
            grid.shape, grid.spacing_mm, (nx // 2, ny // 2, nz // 2), masks=dense, oriented=is_oriented
        )
        stored = cls(volume, grid, reference)
        if grid.planar:
            return stored if reference.placed or reference.columns_first else stored._turned(_SWAPPED)
        return stored._turned(to_lps(grid)) if reference.placed else stored

    def with_scan(self, scan: Scan, path: Path | None) -> "Display":
        """Put a scan behind the masks. One that does not fit them is an `InputError`, which names `path`."""
        own, is_flat = self, self.grid.planar or not self.reference.placed
        if scan.placed and self.reference.placed:
            own = (
                self
                if is_flat
                else self._grown_to(scan.grid.reoriented(scan.grid.reorientation_to(self.grid)))
            )
            values = _by_position(scan, own.grid, path)
        elif not is_flat:
            raise InputError(
                f"{path} has no position to draw a volume on. Leave out images= for outlines alone."
            )
        else:
            if self.reference.placed and not self.reference.columns_first:  # As beside a PNG mask.
                own = self._turned(_SWAPPED)
            values = _by_pixel(scan, own.grid, path)
        return replace(own, volume=replace(own.volume, scan=values))

    def _turned(self, change: Reorientation) -> "Display":
        grid, volume = self.grid.reoriented(change), self.volume
        return self._moved(grid, {name: turned(mask, change) for name, mask in volume.masks.items()})

    def _grown_to(self, whole: Grid) -> "Display":
        """Return cropped masks on the grid of their scan, so that what lies around them is shown too."""
        if self.grid.shape == whole.shape or (start := lattice_offset(self.grid, whole)) is None:
            return self
        room = np.column_stack([start, whole.shape - start - self.grid.shape])
        if (room < 0).any():
            return self
        return self._moved(whole, {name: np.pad(mask, room) for name, mask in self.volume.masks.items()})

    def _moved(self, grid: Grid, masks: Mapping[str, NDArray[np.bool_]]) -> "Display":
        focus = self.focus_on(grid)
        volume = replace(self.volume, shape=grid.shape, spacing_mm=grid.spacing_mm, focus=focus, masks=masks)
        return replace(self, volume=volume, grid=grid)

    def focus_on(self, grid: Grid) -> tuple[int, int, int]:
        """Return the voxel of another grid at which the focus lies."""
        place = np.array(self.grid.affine) @ (*self.volume.focus, 1)
        x, y, z, _ = map(round, np.linalg.solve(grid.affine, place).tolist())
        return x, y, z

    def focused(self, focus: tuple[int, int, int]) -> "Display":
        return replace(self, volume=replace(self.volume, focus=focus))


def _on(grid: Grid, mask: LabelMap) -> LabelMap:
    if not grid.differences(mask.grid):
        return replace(mask, grid=grid)
    if (moved := embedded(mask, grid)) is None:
        raise InputError("The sides were scored on grids that do not fit together. Review each by itself.")
    return moved


def _dense(mask: LabelMap) -> NDArray[np.bool_]:
    """Return a mask's voxels. Only its runs are written, so most of the volume takes no memory."""
    voxels, inside = np.zeros(math.prod(mask.grid.shape), np.bool_), mask.labels > 0
    for start, stop in zip(mask.starts[inside].tolist(), mask.stops[inside].tolist(), strict=True):
        voxels[start:stop] = True
    return voxels.reshape(mask.grid.shape, order="F")


def _by_pixel(scan: Scan, grid: Grid, path: Path | None) -> NDArray[Any]:
    """Return an image that is matched to its masks by its size alone, and scaled to them if need be."""
    own, wanted = np.array(scan.grid.shape), np.array(grid.shape)
    if (own == wanted).all():
        return scan.values
    if own[2] != wanted[2] or not np.isclose(own[0] / own[1], wanted[0] / wanted[1], rtol=0.01):
        sizes = ("x".join(map(str, shape[: grid.ndim])) for shape in (own, wanted))
        raise InputError(
            "{} is {} pixels, but its labels are {}. Give the image that they were drawn on.".format(
                path, *sizes
            )
        )
    return scan.values[
        np.ix_(*((2 * np.arange(n) + 1) * m // (2 * n) for m, n in zip(own, wanted, strict=True)))
    ]


def _by_position(scan: Scan, grid: Grid, path: Path | None) -> NDArray[Any]:
    """Return a scan's values on the grid: as they are where the voxels coincide, and else interpolated."""
    change = scan.grid.reorientation_to(grid)
    if not grid.differences(scan.grid.reoriented(change)):
        return turned(scan.values, change)
    to_scan = np.linalg.solve(scan.grid.affine, grid.affine)
    corners = np.array([(*own, 1) for own in product(*((0, n - 1) for n in grid.shape))]) @ to_scan[:3].T
    if (corners.max(axis=0) < -0.5).any() or (corners.min(axis=0) > np.array(scan.grid.shape) - 0.5).any():
        raise InputError(f"{path} does not cover its case's labels. Give the scan that they were drawn on.")
    found: NDArray[Any] = ndimage.affine_transform(
        scan.values,
        to_scan,
        output_shape=grid.shape,
        order=1,
        mode="grid-constant",
        cval=np.nanmin(scan.values),
    )
    return found
