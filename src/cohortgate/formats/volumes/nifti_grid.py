"""The grid that a NIfTI header describes.

A header can state its geometry three times. The sform decides if it is set, else the qform, else pixdim
alone, for position and spacing alike; where another statement contradicts that one, a note says so.
Where pixdim agrees with it, pixdim's own digits are the spacing, as they are in other tools.
"""

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.quaternions import fillpositive, quat2mat

from cohortgate.core.errors import InputError
from cohortgate.formats.compiled import Floats
from cohortgate.formats.limits import VOXELS
from cohortgate.formats.volumes.grid import TOLERANCE_VOXELS, Grid

NO_ORIENTATION = (
    "has neither an sform nor a qform; it is taken to be RAS, with its first voxel at the origin."
)

_MM_PER_UNIT = {0: 1.0, 1: 1000.0, 2: 1.0, 3: 0.001}  # Undeclared, metre, millimetre, micron.
_SPACING_ROUNDING = 1e-4
# A single-precision quaternion near a half turn fixes the axes only to about a milliradian.
_ANGLE_ROUNDING = 2e-3
_REPAIR = "Export it again with the geometry of its image."


def grid_of(header: Nifti1Header) -> tuple[Grid, tuple[str, ...]]:
    """Return the grid, and notes on what had to be assumed."""
    shape = _shape(header)[:3]
    ndim = len(shape)
    mm_per_unit = _mm_per_unit(header)
    pixdim = np.abs(header["pixdim"][1:4]).astype(np.float64)
    pixdim[ndim:] = 1
    notes = []

    if header["sform_code"] > 0:
        source, affine = "sform", header.get_sform()
    elif header["qform_code"] > 0:
        source, affine = "qform", _qform(header, pixdim)
    else:
        source, affine = "pixdim", np.diag([*pixdim, 1])
        notes.append(NO_ORIENTATION)

    axes = affine[:3, :ndim]
    if not np.isfinite(affine).all() or not _lengths(axes).all():
        raise InputError(f"its {source} gives no valid voxel size or position. {_REPAIR}")
    spacing = _lengths(axes)
    cosines = (axes / spacing).T @ (axes / spacing)
    if np.linalg.det(cosines) < 1e-6:
        raise InputError(f"the axes of its {source} are not independent. {_REPAIR}")
    if np.abs(cosines - np.eye(ndim)).max() > _ANGLE_ROUNDING:
        notes.append("has sheared axes, as from a tilted gantry; distances treat them as perpendicular.")

    if (np.abs(pixdim[:ndim] - spacing) <= _SPACING_ROUNDING * spacing).all():
        spacing = pixdim[:ndim]
    else:
        notes.append("has a pixdim that contradicts its sform; the spacing comes from the sform.")
    if source == "sform" and header["qform_code"] > 0 and not _agree(affine, _qform(header, pixdim), spacing):
        notes.append("has a qform that contradicts its sform; the sform is used.")

    spacing_mm = [_in_mm(step, mm_per_unit) for step in spacing]
    affine[:3] *= mm_per_unit
    if ndim == 3:
        return Grid.of(shape, spacing_mm, affine), tuple(notes)
    # Writers leave anything in the third column of a 2D map, so it is replaced by the unit normal.
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    affine[:3, 2] = normal / np.linalg.norm(normal)
    return Grid.of([*shape, 1], [*spacing_mm, 1], affine, planar=True), tuple(notes)


def channels_of(header: Nifti1Header, *, only_one: bool) -> int:
    """Return the number of values in each voxel. Writers put them on the fourth axis or the fifth."""
    shape = _shape(header, channel_axes=0 if only_one else 1)
    VOXELS.check_shape(shape)
    return max(shape[3:], default=1)


def _shape(header: Nifti1Header, channel_axes: int = 1) -> list[int]:
    """Return the shape: two or three axes of space, and any of channels."""
    ndim, *lengths = header["dim"].tolist()
    shape: list[int] = lengths[:ndim]
    if not 1 <= ndim <= 7 or min(shape) < 1:
        raise InputError(
            f"the header is corrupt: its dim field is {[ndim, *lengths]}. Copy or export it again."
        )
    if ndim == 1 or sum(length > 1 for length in shape[3:]) > channel_axes:
        raise InputError(
            f"its shape is {'x'.join(map(str, shape))}, but a label map has two or three axes. Save one "
            "label for each voxel: take the argmax over channels, or write one file for each time point."
        )
    return shape


def _mm_per_unit(header: Nifti1Header) -> float:
    code = int(header["xyzt_units"]) & 0b111
    if code not in _MM_PER_UNIT:
        raise InputError(
            f"its unit of length has the unknown code {code}. Set xyzt_units to 2, for millimetres."
        )
    return _MM_PER_UNIT[code]


def _in_mm(length: float, mm_per_unit: float) -> float:
    """Convert a length to mm through its decimal digits, so that 0.001 m is 1 mm and not 1.00000005."""
    if mm_per_unit == 1:
        return length
    return float(np.float32(float(str(np.float32(length))) * mm_per_unit))


def _qform(header: Nifti1Header, pixdim: Floats) -> Floats:
    """Return the qform's affine, or NaN if its quaternion is no rotation.

    nibabel's own method refuses the harmless deviations of a qfac of 0 and a negative pixdim.
    """
    try:
        quaternion = fillpositive(
            [float(header[f"quatern_{part}"]) for part in "bcd"], header.quaternion_threshold
        )
    except ValueError:
        return np.full((4, 4), np.nan)
    handedness = -1 if header["pixdim"][0] < 0 else 1
    affine = np.eye(4)
    affine[:3, :3] = quat2mat(quaternion) * pixdim * (1, 1, handedness)
    affine[:3, 3] = [header[f"qoffset_{axis}"] for axis in "xyz"]
    return affine


def _agree(sform: Floats, qform: Floats, spacing: Floats) -> bool:
    gaps = _lengths((sform - qform)[:3])
    same_axes = (gaps[: spacing.size] <= _ANGLE_ROUNDING * spacing).all()
    return bool(same_axes and gaps[3] <= TOLERANCE_VOXELS * spacing.min())


def _lengths(columns: Floats) -> Floats:
    lengths: Floats = np.sqrt((columns * columns).sum(axis=0))
    return lengths
