"""Read one mask of any format but DICOM."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cohortgate.core.errors import about
from cohortgate.formats.volumes import itk, tiff
from cohortgate.formats.volumes.channels import of_channels
from cohortgate.formats.volumes.colours import BLACK, WHITE, Swatch
from cohortgate.formats.volumes.grey_levels import check_levels
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.nifti import read_nifti_channels
from cohortgate.formats.volumes.pictures import read_picture
from cohortgate.formats.volumes.segments import Part, Segments
from cohortgate.formats.volumes.voxel_values import Cut

OTHER_PICTURES = (tiff.SUFFIXES, (".bmp",), (".jpg", ".jpeg"))
"""Beside better files these are the images, so a folder's masks are of the first kind that it has."""
PICTURE_SUFFIXES = (".png", *(suffix for kind in OTHER_PICTURES for suffix in kind))
PALETTE_CORRECTION = "Masks whose palettes list their colours in different orders are read by colour."

_NO_THICKNESS_MM = 999
"""The spacing that nnU-Net gives to the axis which a 2D picture lacks."""


def read_mask(path: Path, cut: Cut | None, colours: Mapping[int, int], pixel_mm: float | None) -> Segments:
    name = path.name.lower()
    if name.endswith(tiff.SUFFIXES):
        segments = tiff.read_tiff(path, cut, colours, pixel_mm or 1.0)
    elif name.endswith(PICTURE_SUFFIXES):
        segments = read_picture(path, cut, colours, pixel_mm or 1.0)
    elif name.endswith(itk.SUFFIXES):
        segments = itk.read_itk(path, cut)
    else:
        channels = read_nifti_channels(path, cut)
        with about(path):
            segments = of_channels(channels, may_overlap=cut is not None)
    grid = segments.grid
    if grid.planar or (1, _NO_THICKNESS_MM) not in zip(grid.shape, grid.spacing_mm, strict=True):
        return segments
    # nnU-Net writes such a NIfTI through ITK, which puts a picture's columns first, pointing left.
    by_itk = segments.columns_first or grid.orientation == "LPS"
    correction = "A single slice that is 999 mm thick is a 2D picture."
    return replace(flattened(segments), columns_first=by_itk, corrections=(*segments.corrections, correction))


def flattened(segments: Segments) -> Segments:
    """Return a volume of one slice as a 2D map, and any other unchanged."""
    grid = segments.grid
    if grid.planar or 1 not in grid.shape:
        return segments
    thin = max(axis for axis in range(3) if grid.shape[axis] == 1)
    one, other = (axis for axis in range(3) if axis != thin)
    affine = np.array(grid.affine)[:, [one, other, thin, 3]]
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    affine[:3, 2] = normal / np.linalg.norm(normal)
    shape, spacing = ((own[one], own[other], 1) for own in (grid.shape, grid.spacing_mm))
    plane = Grid.of(list(map(int, shape)), spacing, affine, planar=True)
    parts = [part._replace(label_map=replace(part.label_map, grid=plane)) for part in segments.parts]
    return replace(segments, grid=plane, parts=parts)


def as_one_mask(segments: Segments, path: Path) -> Segments:
    """Prepare a file that stands for one structure. It is white on black, and may have any one colour."""
    with about(path):
        for part in segments.parts:
            check_levels(part.label_map)
    if segments.swatches and set(segments.swatches) <= {Swatch(WHITE, 0, True), Swatch(BLACK, 1, True)}:
        parts = [Part(segments.parts[0].label_map.relabelled(lambda index: 1 - index))]
        segments = replace(segments, parts=parts, corrections=(PALETTE_CORRECTION,))
    return replace(segments, swatches=())
