"""A stand-in for a model that works at half the resolution: label maps, halved in-plane and restored."""

import math
import zlib
from pathlib import Path
from typing import Any

import nibabel as nib
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.formats.volumes.slices import resized
from cohortgate.models.dataset import Dataset


def predict(*, dataset: Dataset, out: Path, source: str) -> None:
    """Pass each NIfTI file in the folder `source` through the half grid, keeping its name and header."""
    paths = sorted([*Path(source).glob("*.nii"), *Path(source).glob("*.nii.gz")])
    if not paths:
        raise InputError(f"{source}: found no .nii or .nii.gz files. Set `source` to a folder of label maps.")
    out.mkdir(parents=True, exist_ok=True)
    for path in track(paths, "Halving label maps"):
        header, stored = _read(path)
        image = nib.Nifti1Image(through_half_grid(stored), None, header)
        # A new image forgets the header's scaling, which the stored values still need.
        image.header.set_slope_inter(*header.get_slope_inter())
        image.to_filename(out / path.name)


def through_half_grid(labels: NDArray[Any]) -> NDArray[Any]:
    """Resize the first two axes to half their length, rounded up, and back, by nearest neighbour."""
    plane = labels.shape[:2]
    return resized(resized(labels, [math.ceil(length / 2) for length in plane]), plane)


def _read(path: Path) -> tuple[nib.Nifti1Header, NDArray[Any]]:
    """Read the header, and the values as they are stored, before any scaling."""
    try:
        with ImageOpener(str(path)) as file:
            header = nib.Nifti1Header.from_fileobj(file)
            return header, header.raw_data_from_fileobj(file)
    except (OSError, EOFError, zlib.error, HeaderDataError, WrapStructError) as error:
        raise InputError(f"{path}: not a readable NIfTI-1 file ({error}). Save it again.") from error
