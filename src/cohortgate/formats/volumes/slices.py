"""Volumes that were saved as a PNG for each slice, named `<case>_ZZZZ.png`, and their stitching."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, about, listing
from cohortgate.formats.images.photos import upright_size
from cohortgate.formats.limits import VOXELS
from cohortgate.formats.volumes.png import read_png

_NAME = re.compile(r"([^.].*)_(\d{4})\.png", re.IGNORECASE)


def find_slices(folder: Path) -> dict[str, dict[int, Path]]:
    """Return each case's files, by slice number."""
    found: dict[str, dict[int, Path]] = {}
    for path in sorted(folder.iterdir()):
        name = _NAME.fullmatch(path.name)
        if name and (other := found.setdefault(name[1], {}).setdefault(int(name[2]), path)) != path:
            raise InputError(f"{other} and {path} are the same slice. Keep one.")
    return found


def stitch(
    slices: Mapping[int, Path], shape: Sequence[int], *, any_depth: bool = False, indices: bool = True
) -> NDArray[Any]:
    """Stack the slices and resize them to `shape`. With `any_depth`, their number is resized too."""
    depth, first = max(slices) + 1 if any_depth else shape[2], slices[min(slices)]
    pattern = first.with_name(f"{first.stem[:-4]}ZZZZ.png")
    if absent := sorted(set(range(depth)) - set(slices)):
        raise InputError(
            f"{pattern}: of {depth} slices, these are missing: {listing(absent)}. Save a prediction for "
            "every slice, even an empty one."
        )
    if len(slices) > depth:
        raise InputError(
            f"{pattern}: there are {len(slices)} slices, but the volume has {depth}. Remove the others, or "
            "allow for a volume that was resampled before it was cut: resample=nearest in scoring, and "
            "`any_depth: true` in a model's file."
        )
    sizes = [upright_size(slices[z]) for z in range(depth)]
    if odd := [slices[z].name for z, size in enumerate(sizes) if size != sizes[0]]:
        raise InputError(
            f"{pattern}: these differ in size from the first slice: {listing(odd)}. Save every slice at the "
            "same size."
        )
    columns, rows = sizes[0]
    with about(pattern):
        VOXELS.check_shape((rows, columns, depth))
    if rows != columns and (columns, rows) == tuple(shape[:2]):
        raise InputError(
            f"{pattern}: the slices are {rows}x{columns} and the volume is {columns}x{rows}, so they look "
            "transposed. Save them with the volume's first axis as the rows."
        )
    planes = [read_png(slices[z], indices=indices) for z in range(depth)]
    return resized(np.stack(planes, axis=-1), shape)


def resized(values: NDArray[Any], shape: Sequence[int]) -> NDArray[Any]:
    """Resize the leading axes by nearest neighbour, voxel for voxel as scikit-image's `resize` does."""
    for axis, length in enumerate(shape):
        if (old := values.shape[axis]) != length:
            # The last two halves do not cancel in floating point: they settle ties as scikit-image does.
            under_centres = np.floor((np.arange(length) + 0.5) * (old / length) - 0.5 + 0.5)
            values = values.take(under_centres.astype(np.intp), axis)
    return values
