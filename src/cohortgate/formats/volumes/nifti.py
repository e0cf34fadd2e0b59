"""Read a NIfTI-1 or NIfTI-2 label map, a slab at a time, and write one.

Allocating a whole CT volume costs more than inflating it, so the voxels pass through one small buffer.
"""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.nifti1 import Nifti1Header, Nifti1Image
from nibabel.nifti2 import Nifti2Header
from numpy.typing import NDArray
from zlib_ng import gzip_ng, zlib_ng

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import SURPLUS_BYTES
from cohortgate.formats.storage.deflate import truncated
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.nifti_grid import channels_of, grid_of
from cohortgate.formats.volumes.voxel_values import Cut, Rounder, whole_labels

SLAB_BYTES = 1 << 20

_GZIP_MAGIC = b"\x1f\x8b"
_HEADERS = {
    struct.pack(f"{byte_order}i", kind.sizeof_hdr): (kind, byte_order)
    for kind in (Nifti1Header, Nifti2Header)
    for byte_order in "<>"
}
_COPY_AGAIN = "Copy or export it again."


def read_nifti(path: Path, cut: Cut | None = None) -> LabelMap:
    """Read a file that has one label in each voxel."""
    return read_nifti_channels(path, cut, only_one=True)[0]


def read_nifti_channels(path: Path, cut: Cut | None = None, *, only_one: bool = False) -> list[LabelMap]:
    """Read each channel of a `.nii` or `.nii.gz` file. Its content decides which it is, not its name."""
    with _opened(path) as stream:
        return _read(stream, cut, only_one)


def read_nifti_scan(path: Path) -> tuple[NDArray[Any], Grid]:
    """Read the grey values of a scan's first channel, on the grid that a label map with its header has."""
    with _opened(path) as stream:
        header = _read_header(stream)
        grid, kind, (slope, intercept) = grid_of(header)[0], _voxel_type(header), _scaling(header)
        is_stored = (slope, intercept) == (1, 0)
        values, done = np.empty(math.prod(grid.shape), kind.type if is_stored else np.float32), 0
        for slab in _slabs(stream, kind, values.size):
            values[done : done + slab.size] = _scaled(slope, intercept, slab)
            done += slab.size
    return values.reshape(grid.shape, order="F"), grid


def write_nifti(path: Path, labels: NDArray[Any], affine: NDArray[np.float64]) -> None:
    """Write labels in their own type, in millimetres. It is not atomic: write into a folder that is."""
    image = Nifti1Image(labels, affine, dtype=labels.dtype)
    image.set_qform(affine, code="aligned")
    image.header.set_xyzt_units("mm")
    path.parent.mkdir(parents=True, exist_ok=True)
    # nibabel puts neither a time nor a name in the gzip header, so DVC sees the same bytes each time.
    image.to_filename(path)


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    """Yield the inflated content, and name the file in any fault that is met while reading it."""
    try:
        with path.open("rb") as file:
            if file.peek(2).startswith(_GZIP_MAGIC):
                with gzip_ng.GzipNGFile(fileobj=file) as inflated:
                    yield inflated
            else:
                yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except EOFError:
        raise InputError(f"{path}: {truncated()}") from None
    except (gzip_ng.BadGzipFile, zlib_ng.error) as error:  # type: ignore[misc]  # Mistyped in its stubs.
        raise InputError(f"{path}: the compressed data is corrupt ({error}). {_COPY_AGAIN}") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror or error}). Check the path and its permissions."
        ) from None


def _read(stream: BufferedIOBase, cut: Cut | None, only_one: bool) -> list[LabelMap]:
    header = _read_header(stream)
    grid, notes = grid_of(header)
    scaled, rounder = partial(_scaled, *_scaling(header)), Rounder()
    channels = []
    for _ in range(channels_of(header, only_one=only_one)):
        slabs = _slabs(stream, _voxel_type(header), math.prod(grid.shape))
        channels.append(
            LabelMap.from_slabs(grid, (cut.apply(scaled(slab)) for slab in slabs), whole_labels)
            if cut
            else LabelMap.from_slabs(grid, slabs, lambda stored: rounder(scaled(stored)))
        )
    # gzip's checksum comes last, and is verified only when the reader gets there.
    if surplus := _skip(stream, SURPLUS_BYTES.most + 1):
        SURPLUS_BYTES.check(surplus, "its voxels are followed by at least")
        notes = (*notes, "holds more data than its header describes; the rest is ignored.")
    return [replace(channel, notes=(*notes, *rounder.notes)) for channel in channels]


def _read_header(stream: BufferedIOBase) -> Nifti1Header:
    """Parse the header, and leave the stream at the first voxel."""
    size_field = stream.read(4)
    if size_field not in _HEADERS:
        raise InputError("not a NIfTI file. Save the label map as .nii or .nii.gz.")
    kind, byte_order = _HEADERS[size_field]
    block = size_field + stream.read(kind.sizeof_hdr - 4)
    if len(block) < kind.sizeof_hdr:
        raise EOFError
    header = kind(block, byte_order, check=False)  # type: ignore[no-untyped-call]
    if header["magic"].item() != kind.single_magic:
        raise InputError("not a single-file NIfTI. Convert an Analyze or .hdr/.img pair to .nii or .nii.gz.")
    offset = float(header["vox_offset"])
    if not offset.is_integer():
        raise InputError(f"the header is corrupt: it puts the first voxel at byte {offset:g}. {_COPY_AGAIN}")
    SURPLUS_BYTES.check(int(offset), "its first voxel comes after")
    # The standard reads any smaller offset as the earliest one possible.
    _skip(stream, max(offset, kind.single_vox_offset) - kind.sizeof_hdr)
    return header


def _skip(stream: BufferedIOBase, limit: float) -> int:
    """Read past at most `limit` bytes, and return how many there were."""
    skipped = 0
    while piece := stream.read(int(min(limit - skipped, 1 << 18))):
        skipped += len(piece)
    return skipped


def _voxel_type(header: Nifti1Header) -> np.dtype[Any]:
    with suppress(KeyError):
        voxel_type: np.dtype[Any] = header.get_data_dtype()
        if voxel_type.kind in "uif":
            return voxel_type
    raise InputError(
        f"its voxels are not plain numbers (NIfTI data type {header['datatype']}). "
        "Save the label map with an integer type."
    )


def _scaling(header: Nifti1Header) -> tuple[float, float]:
    """Return the slope and the intercept. Writers give a slope of 0 or NaN to say that there are none."""
    slope, intercept = float(header["scl_slope"]), float(header["scl_inter"])
    return (slope, intercept) if slope and not math.isnan(slope) else (1.0, 0.0)


def _slabs(stream: BufferedIOBase, voxel_type: np.dtype[Any], voxels: int) -> Iterator[NDArray[Any]]:
    buffer = np.empty(min(voxels, SLAB_BYTES // voxel_type.itemsize), voxel_type)
    for done in range(0, voxels, buffer.size):
        slab = buffer[: voxels - done]
        if stream.readinto(slab.view(np.uint8).data) < slab.nbytes:
            raise EOFError
        yield slab


def _scaled(slope: float, intercept: float, stored: NDArray[Any]) -> NDArray[Any]:
    if (slope, intercept) == (1, 0):
        return stored
    with np.errstate(invalid="ignore", over="ignore"):
        return stored.astype(np.float64) * slope + intercept
