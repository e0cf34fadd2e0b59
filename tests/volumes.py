"""Builders of label maps, shared by the tests."""

from pathlib import Path

import nibabel as nib
import numpy as np

from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap


def write_label_map(path, array, *, spacing=(1, 1, 1), affine=None, version=1, byte_order="<", **fields):
    """Store `array` as NIfTI in its own dtype, gzipped if the name ends in `.gz`.

    `fields` overwrite header fields last, so a test can write what no careful writer would.
    """
    path = Path(path)
    array = np.asarray(array)
    if array.dtype == bool:
        array = array.astype(np.uint8)
    header = {1: nib.Nifti1Header, 2: nib.Nifti2Header}[version](endianness=byte_order)
    header.set_data_dtype(array.dtype)
    header.set_data_shape(array.shape)
    affine = np.diag([*spacing, 1.0]) if affine is None else np.asarray(affine, float)
    header.set_qform(affine, code="scanner")
    header.set_sform(affine, code="scanner")
    header.set_xyzt_units("mm")
    header["vox_offset"] = header.single_vox_offset
    for name, value in fields.items():
        header[name] = value

    path.parent.mkdir(parents=True, exist_ok=True)
    with nib.openers.Opener(path, "wb") as file:
        file.write(header.binaryblock.ljust(header.single_vox_offset, b"\0"))
        file.write(array.astype(array.dtype.newbyteorder(byte_order)).tobytes(order="F"))
    return path


def label_map_of(array, spacing=(1, 1, 1)):
    """A `LabelMap` of a 2D or 3D array, with no file."""
    shape, spacing = (*array.shape, 1)[:3], (*spacing, 1)[:3]
    grid = Grid.of(shape, spacing, np.diag([*spacing, 1.0]), planar=array.ndim == 2)
    return LabelMap.from_slabs(grid, [array.flatten(order="F")], decode=lambda stored: stored)


def voxels_of(label_map):
    """The 3D array that a `LabelMap` stands for."""
    lengths = np.diff(label_map.starts, append=np.prod(label_map.grid.shape))
    return label_map.labels.repeat(lengths).reshape(label_map.grid.shape, order="F")


def write_in_orientation(path, lps, stored="LPS"):
    """Store an array in LPS, with voxels of 1x2x3 mm, so that its axes run as `stored` says."""
    turn = nib.orientations.ornt_transform(*map(nib.orientations.axcodes2ornt, ("LPS", stored)))
    image = nib.Nifti1Image(lps, np.diag([-1.0, -2, 3, 1])).as_reoriented(turn)
    return write_label_map(path, image.dataobj, affine=image.affine)
