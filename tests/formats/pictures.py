"""Builders of single DICOM images, and readers of what they render to."""

import io

import numpy as np
from PIL import Image
from pydicom.uid import SecondaryCaptureImageStorage

from cohortgate.formats.images.rendering import render
from tests.dicom_scenes import dataset, saved


def write_image(path, pixels, dtype="<i2", colours="MONOCHROME2", **tags):
    """`pixels` is one row, or by row and column, or by frame too; colour has samples last."""
    samples = 3 if colours.startswith(("RGB", "YBR", "HSV")) else 1
    pixels = np.asarray(pixels, dtype)
    shape = pixels.shape[:-1] if samples == 3 else pixels.shape
    frames, rows, columns = (1, 1, *shape)[-3:]
    layout = {
        "NumberOfFrames": frames,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": samples,
        "PhotometricInterpretation": colours,
        "BitsAllocated": pixels.itemsize * 8,
    }
    if pixels.dtype.kind == "f":
        layout["FloatPixelData"] = pixels.tobytes()
    else:
        layout["PixelData"] = pixels.tobytes()
        layout["BitsStored"] = pixels.itemsize * 8
        layout["PixelRepresentation"] = int(pixels.dtype.kind == "i")
    if samples == 3:
        layout["PlanarConfiguration"] = 0
    saved(path, SecondaryCaptureImageStorage, **layout | tags)
    return path


def table(entries, first=0, bits=16):
    item = dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), first, bits])
    item.add_new("LUTData", "OW", np.asarray(entries, "u1" if bits == 8 else "<u2").tobytes())
    return [item]


def shown(path, preset=None):
    return np.asarray(Image.open(io.BytesIO(render(path, preset).png)))
