"""Turn one case's masks and its scan into the `Volume` that the viewer and the report draw."""

from collections.abc import Mapping
from dataclasses import replace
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


def displayed(
    masks: Mapping[str, LabelMap], reference: Segments, scan: Scan | None, scan_path: Path | None
) -> tuple[Volume, Grid]:
    """Return the volume, focused on its middle, and its grid. A scan that does not fit is an `InputError`."""
    grids = list(dict.fromkeys(own.grid for own in masks.values()))
    grid = (joint_grid(grids) if len(grids) > 1 else None) or grids[0]
    is_flat = grid.planar or not reference.placed
    if scan and scan.placed and not is_flat and _is_part(grid, scan.grid):
        grid = scan.grid.reoriented(scan.grid.reorientation_to(grid))  # Show what lies around a crop.

    by_pixel = bool(scan and not (scan.placed and reference.placed))
    is_rows_first = grid.planar and not reference.columns_first and (by_pixel or not reference.placed)
    change = _SWAPPED if is_rows_first else Reorientation() if is_flat else to_lps(grid)
    shown, values = grid.reoriented(change), None
    if scan and by_pixel:
        values = _by_pixel(scan, shown, is_flat, scan_path)
    elif scan:
        values = _by_position(scan, shown, scan_path)
    nx, ny, nz = shown.shape
    volume = Volume(
        shown.shape,
        shown.spacing_mm,
        (nx // 2, ny // 2, nz // 2),
        values,
        {name: turned(_dense(_on(grid, own)), change) for name, own in masks.items()},
        oriented=not is_flat and NO_ORIENTATION not in reference.notes,
    )
    return volume, shown


def _is_part(grid: Grid, whole: Grid) -> bool:
    start = lattice_offset(grid, whole)
    shape = grid.reoriented(grid.reorientation_to(whole)).shape
    return start is not None and bool((start >= 0).all() and (start + shape <= whole.shape).all())


def _on(grid: Grid, mask: LabelMap) -> LabelMap:
    if not grid.differences(mask.grid):
        return replace(mask, grid=grid)
    if (moved := embedded(mask, grid)) is None:
        raise InputError("The sides were scored on grids that do not fit together. Review each by itself.")
    return moved


def _dense(mask: LabelMap) -> NDArray[np.bool_]:
    """Return a mask's voxels. Only the slices that it reaches are written, so the rest take no memory."""
    voxels, (nx, ny, _) = np.zeros(mask.grid.shape, np.bool_, order="F"), mask.grid.shape
    if (runs := np.flatnonzero(mask.labels)).size:
        first, last = mask.starts[runs[0]] // (nx * ny), (mask.stops[runs[-1]] - 1) // (nx * ny)
        voxels[:, :, first : last + 1] = mask.voxels(first, last + 1).view(np.bool_)
    return voxels


def _by_pixel(scan: Scan, grid: Grid, is_flat: bool, path: Path | None) -> NDArray[Any]:
    """Return an image that is matched to its masks by its size alone, and scaled to them if need be."""
    if not is_flat:
        raise InputError(f"{path} has no position to draw a volume on. Leave out images= for outlines alone.")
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
