"""Masks saved as TIFF. A stack's pages are slices, and nnU-Net keeps its spacing in a JSON file beside it."""

import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cohortgate.core.errors import InputError, about
from cohortgate.formats.documents import read_json
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.pictures import read_picture
from cohortgate.formats.volumes.segments import Segments
from cohortgate.formats.volumes.voxel_values import Cut

SUFFIXES = (".tif", ".tiff")


def read_tiff(path: Path, cut: Cut | None, colours: Mapping[int, int], pixel_mm: float) -> Segments:
    import tifffile

    spacing = spacing_beside(path)
    try:
        with about(path), tifffile.TiffFile(path) as file:
            series = file.series[0]
            # tifffile stores a stack that is 3 or 4 voxels wide as colours. Its spacing shows what it is.
            is_picture = series.axes in ("YX", "YXS") and not spacing and series.dtype.itemsize < 8
            if len(file.series) > 1 or series.ndim not in (2, 3) or "C" in series.axes:
                raise InputError(
                    "it has channels, colour pages or several images. Save one grey page for each slice."
                )
            if not is_picture:
                is_planar = series.ndim == 2
                shape = (*series.shape, 1) if is_planar else series.shape[::-1]
                steps = (pixel_mm, pixel_mm, 1) if is_planar else (spacing or [pixel_mm] * 3)[::-1]
                grid = Grid.of(shape, steps, np.diag([*steps, 1.0]), planar=is_planar)
                values = series.asarray()
                values = values.view(np.uint8) if values.dtype == bool else values
                label_map = LabelMap.of_array(grid, values[..., None] if is_planar else values.T, cut)
                return Segments.of(label_map, placed=False)
    except InputError:
        raise
    except (OSError, ValueError, IndexError, RuntimeError, struct.error, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as TIFF ({error}). Save it again, uncompressed or with zlib."
        ) from None
    return read_picture(path, cut, colours, pixel_mm)


def spacing_beside(path: Path) -> list[float] | None:
    """Return the spacing of a TIFF's pages, rows and columns, if a JSON file of its name gives one."""
    beside = path.with_suffix(".json")
    content = read_json(beside) if path.suffix.lower() in SUFFIXES and beside.is_file() else None
    if not isinstance(content, dict) or "spacing" not in content:
        return None
    steps = content["spacing"] if isinstance(content["spacing"], list) else []
    if len(steps) != 3 or not all(isinstance(step, int | float) and 0 < step < math.inf for step in steps):
        raise InputError(
            f"{beside}: `spacing` is not three positive numbers. Give the voxel size in millimetres, as in "
            "[0.7, 0.7, 2.5]."
        )
    return list(map(float, steps))
