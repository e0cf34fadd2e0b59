"""Find and read the images of a dataset, and write volumes on their grids."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, about, listing
from cohortgate.core.ids import unique_ids
from cohortgate.core.options import Options
from cohortgate.formats.case_files import find_case_files
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.nifti_grid import grid_of

NIFTI = (".nii.gz", ".nii")
_CHANNEL = re.compile(r"(.+)_(\d{4})")


def find_volumes(source: Path | str) -> dict[str, Path]:
    found = find_case_files(source, NIFTI)
    if odd := [case for case, files in found if len(files) > 1 or files[0].structure]:
        raise InputError(
            f"{source}: these cases are not one NIfTI file each: {listing(odd)}. "
            "Give a pattern such as 'folder/{case}/image.nii.gz'."
        )
    cases = unique_ids([case for case, _ in found], Options(), source=str(source))
    return {case: files[0].path for case, (_, files) in zip(cases, found, strict=True)}


def find_images(source: Path | str, cases: Collection[str]) -> dict[str, list[Path]]:
    """Find each case's channels. `a_0001` is a channel of `a` if only `a` is among `cases`."""
    found: dict[str, list[tuple[int, Path]]] = {}
    for name, path in find_volumes(source).items():
        channel = None if name in cases else _CHANNEL.fullmatch(name)
        case, number = (channel[1], int(channel[2])) if channel and channel[1] in cases else (name, 0)
        found.setdefault(case, []).append((number, path))
    if odd := [case for case, files in found.items() if sorted(n for n, _ in files) != [*range(len(files))]]:
        raise InputError(
            f"{source}: the channels of these cases are not numbered _0000, _0001 and so on, once each: "
            f"{listing(odd)}. Add or rename the files."
        )
    return {case: [path for _, path in sorted(files)] for case, files in found.items()}


def read_header(path: Path) -> nib.Nifti1Header:
    """Read a NIfTI header, cut down to the three axes of space."""
    with _opened(path) as image:
        header: nib.Nifti1Header = image.header.copy()
        if len(image.shape) not in (3, 4):
            raise InputError(f"{path}: its shape is {image.shape}. Save three axes, and any channels last.")
        header.set_data_shape(image.shape[:3])
        return header


def read_grid(path: Path) -> Grid:
    header = read_header(path)
    with about(path):
        return grid_of(header)[0]


def read_image(paths: Sequence[Path]) -> NDArray[np.float32]:
    """Read a case's channels into one array, channels first, with the header's scaling applied."""
    channels, grid = [], read_grid(paths[0])
    for path in paths:
        if grid.differences(own := read_grid(path)):
            raise InputError(f"{path} has {own}, but {paths[0]} has {grid}. Put the channels on one grid.")
        with _opened(path) as image:
            values = image.get_fdata(dtype=np.float32)
        if not np.isfinite(values).all():
            raise InputError(f"{path}: holds NaN or infinite values. Replace them.")
        channels.append(np.moveaxis(values.reshape(*grid.shape, -1), -1, 0))
    return np.concatenate(channels)


def nifti_bytes(values: NDArray[Any], header: nib.Nifti1Header) -> bytes:
    """Return a `.nii.gz` file with `header`, less its display range. Equal values give equal bytes."""
    kind: type[nib.Nifti1Image] = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    image: nib.Nifti1Image = kind(values, None, header, dtype=values.dtype)
    image.header["cal_min"] = image.header["cal_max"] = 0
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def headers_of(
    cases: Collection[str], references: Mapping[str, Path], source: str
) -> dict[str, nib.Nifti1Header]:
    """Return the header of each case's reference, for slices, which have no geometry of their own."""
    if absent := sorted(set(cases) - set(references)):
        raise InputError(
            f"{source} has no volume to give the slices of these cases a grid: {listing(absent)}. "
            "Add their references, or choose the cases with `split`."
        )
    return {case: read_header(references[case]) for case in cases}


@contextmanager
def _opened(path: Path) -> Iterator[nib.Nifti1Image]:
    try:
        image = nib.load(path)
        if not isinstance(image, nib.Nifti1Image):
            raise ImageFileError(type(image).__name__)
        yield image
    except InputError:
        raise
    except (OSError, EOFError, ValueError, TypeError, zlib.error, HeaderDataError, ImageFileError) as error:
        raise InputError(f"{path}: not a readable NIfTI file ({error}). Save it again.") from None
