"""NRRD and MetaImage files, with 3D Slicer's named segments, and the voxels of scans, through SimpleITK."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, about
from cohortgate.formats.limits import VOXELS
from cohortgate.formats.volumes.channels import of_channels
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.itk_checks import TextHeader
from cohortgate.formats.volumes.itk_units import Units
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.segments import Part, Segments, Structure
from cohortgate.formats.volumes.voxel_values import Cut

SUFFIXES = (".seg.nrrd", ".seg.nhdr", ".seg.mha", ".seg.mhd", ".nrrd", ".nhdr", ".mha", ".mhd")
_SEGMENT = re.compile(r"(Segment\d+)_Name")


def read_itk(path: Path, cut: Cut | None = None) -> Segments:
    with about(path), _reader([path]) as reader:
        units = _units(path)
        values, grid = _volume(reader.Execute(), units)
        layers = [LabelMap.of_array(grid, values[..., layer], cut) for layer in range(values.shape[3])]
        if not (segments := _segments(reader)):
            found = of_channels(layers, may_overlap=cut is not None)
        elif any(not 0 <= layer < len(layers) for _, layer, _ in segments):
            raise InputError("a segment names a layer that the file lacks. Save it again from 3D Slicer.")
        else:
            parts = [Part(layers[layer].where(value), name) for name, layer, value in segments]
            found = Segments(grid, parts, cropped=True)
    corrections = {
        "The unit of length in a NRRD or MetaImage header is converted to millimetres.": (
            set(units.mm) != {1}
        ),
        "3D Slicer's segments in .nhdr, .mha and .mhd files match by name, and no case id ends in .seg.": (
            path.suffix.lower() != ".nrrd" and (segments or path.stem.lower().endswith(".seg"))
        ),
    }
    return replace(
        found,
        notes=(*found.notes, *units.notes),
        columns_first=True,
        corrections=tuple(text for text, holds in corrections.items() if holds),
    )


def structures_in(path: Path) -> list[Structure]:
    with about(path), _reader([path], voxels=False) as reader:
        segments = _segments(reader)
    numbered = len({value for *_, value in segments}) == len(segments)
    return [Structure(name, value if numbered else None) for name, _, value in segments]


def grid_of(path: Path) -> Grid:
    """Return a scan's grid, from its header."""
    with about(path), _reader([path], voxels=False) as reader:
        return _grid(reader, _units(path))


def read_scan(files: Sequence[Path]) -> tuple[NDArray[Any], Grid]:
    """Return the grey values of one file, or of a DICOM series' files in order."""
    with about(files[0]), _reader(files) as reader:
        values, grid = _volume(reader.Execute(), _units(files[0]))
    return values[..., 0], grid


def _units(path: Path) -> Units:
    return Units.of(TextHeader.read(path).fields if path.name.lower().endswith(SUFFIXES) else {})


@contextmanager
def _reader(files: Sequence[Path], *, voxels: bool = True) -> Iterator[Any]:
    import SimpleITK

    itk: Any = SimpleITK
    itk.ProcessObject.SetGlobalWarningDisplay(False)
    if len(files) == 1:
        reader = itk.ImageFileReader()
        reader.SetFileName(str(files[0]))
    else:
        reader = itk.ImageSeriesReader()
        reader.SetFileNames(list(map(str, files)))
    try:
        if len(files) == 1:  # A series' grid was checked when its files were put in order.
            _read_header(reader, files[0], voxels=voxels)
        yield reader
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path and its permissions.") from None
    except RuntimeError as error:
        cause = re.sub(r"\(0x\w+\)", "", str(error).strip().splitlines()[-1])
        raise InputError(
            f"it is truncated, damaged or of another format ({cause}). Copy or export it again."
        ) from None


def _read_header(reader: Any, path: Path, *, voxels: bool) -> None:
    header = TextHeader.read(path) if path.name.lower().endswith(SUFFIXES) else None
    reader.ReadImageInformation()
    channels = reader.GetNumberOfComponents()
    shape = [*reader.GetSize(), *[channels] * (channels > 1)]
    VOXELS.check_shape(shape)
    if header and voxels:
        header.check_data(shape)


def _volume(image: Any, units: Units) -> tuple[NDArray[Any], Grid]:
    """Return the values by x, y, z and channel."""
    import SimpleITK

    size, grid = image.GetSize(), _grid(image, units)
    if sum(length > 1 for length in (*size[3:], image.GetNumberOfComponentsPerPixel())) > 1:
        raise InputError(
            f"its shape is {'x'.join(map(str, size))}. Write one file for each class or time point."
        )
    values = SimpleITK.GetArrayFromImage(image)
    if math.prod(size[3:]) > 1:
        return values.reshape(-1, *grid.shape[::-1]).T, grid
    return values.reshape(*grid.shape[::-1], -1).transpose(2, 1, 0, 3), grid


def _grid(header: Any, units: Units) -> Grid:
    axes = header.GetDimension()
    own, spacing, affine = min(axes, 3), header.GetSpacing(), np.eye(4)
    affine[:own, :own] = np.reshape(header.GetDirection(), (axes, axes))[:own, :own] * spacing[:own]
    affine[:own, 3] = header.GetOrigin()[:own]
    affine[:own] *= np.array(units.mm)[:own, None]
    return Grid.of_lps((*header.GetSize(), 1)[:3], affine, planar=axes == 2)


def _segments(reader: Any) -> list[tuple[str, int, int]]:
    """Return each of Slicer's segments: its name, its layer and its value there."""
    # SimpleITK lists keys that are not UTF-8, but cannot be asked for them.
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.isascii()}
    prefixes = [found[1] for key in fields if (found := _SEGMENT.fullmatch(key))]
    layers = reader.GetNumberOfComponents() * math.prod(reader.GetSize()[3:])

    def unstated_layer(own: str) -> str:
        """Before layers were shared, each segment had its own. Other writers leave out a layer of 0."""
        is_shared = f"{own}_LabelValue" in fields and layers < len(prefixes)
        return "0" if is_shared else own.removeprefix("Segment")

    try:
        return [
            (
                fields[f"{own}_Name"],
                int(fields.get(f"{own}_Layer", unstated_layer(own))),
                int(fields.get(f"{own}_LabelValue", 1)),
            )
            for own in prefixes
        ]
    except ValueError:
        raise InputError(
            "a segment's layer or label is not a number. Save it again from 3D Slicer."
        ) from None
