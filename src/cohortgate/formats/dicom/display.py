"""One frame of a DICOM image, in 8-bit grey or RGB as a viewer shows it."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom.files import functional_group, opened
from cohortgate.formats.dicom.greyscale import Window, automatic_window, file_brightness, rescaled
from cohortgate.formats.limits import PIXELS, VOXELS

_PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_SHAPE_TAGS = (
    "PixelSpacing",
    "ImagerPixelSpacing",
    "NominalScannedPixelSpacing",
    "ImagePlanePixelSpacing",
    "PixelAspectRatio",
)
_CODECS = "pip install 'cohortgate[codecs]'"


class Displayed(NamedTuple):
    pixels: NDArray[np.uint8]
    window: str
    aspect: float
    """A pixel's height over its width."""


def displayed(path: Path, preset: Window | None) -> Displayed:
    """Return the middle frame in 8 bits, and the name of the window that it was given."""
    with opened(path) as dataset:
        if not any(dataset.get(tag) for tag in _PIXEL_TAGS):
            raise InputError("this DICOM file has no pixels: it is no image, or is cut short. Give an image.")
        size, frames = (int(dataset.Columns), int(dataset.Rows)), int(dataset.get("NumberOfFrames") or 1)
        VOXELS.check_shape((*size, frames))
        PIXELS.check_shape(size)
        frame = frames // 2
        stored, colours = _decode_pixels(dataset, frame)
        aspect = _pixel_aspect(dataset, frame)
        if colours in ("MONOCHROME1", "MONOCHROME2") and stored.ndim == 2:
            return Displayed(*_grey(dataset, frame, stored, preset), aspect)
        if colours == "PALETTE COLOR" and stored.ndim == 2 and stored.dtype.str[1:] in ("u1", "u2"):
            return Displayed(_palette(dataset, stored), "none", aspect)
        # A JPEG 2000 decoder undoes the last two by itself.
        if colours in ("RGB", "YBR_RCT", "YBR_ICT") and stored.ndim == 3 and stored.dtype.kind == "u":
            return Displayed(_eight_bit(stored / (2 ** int(dataset.BitsStored) - 1)), "none", aspect)
        raise InputError("its PhotometricInterpretation cannot be shown. Export it as grey or RGB.")


def _pixel_aspect(dataset: Any, frame: int) -> float:
    """Return a pixel's height over its width, by the first tag that gives two sound numbers."""
    measures = functional_group(dataset, frame, "PixelMeasuresSequence")
    for holder, tag in [(measures or {}, "PixelSpacing"), *((dataset, tag) for tag in _SHAPE_TAGS)]:
        with suppress(TypeError, ValueError):
            height, width = map(float, holder.get(tag, ()))
            if 0 < height < math.inf and 0 < width < math.inf:
                # Spacings that differ by less than a pixel over the image were only rounded apart.
                is_square = abs(height / width - 1) * max(dataset.Rows, dataset.Columns) < 0.5
                return 1.0 if is_square else height / width
    return 1.0


def _grey(
    dataset: Any, frame: int, stored: NDArray[Any], preset: Window | None
) -> tuple[NDArray[np.uint8], str]:
    values = rescaled(dataset, frame, stored)
    if preset:
        brightness, window = preset.brightness(values), "preset"
    elif own := file_brightness(dataset, frame, values):
        brightness, window = own
    else:
        frames = _decode_pixels(dataset, None)[0] if frame else stored
        automatic = automatic_window(dataset, frames.reshape(-1, *stored.shape))
        brightness, window = automatic.brightness(values), "automatic"
    grey = _eight_bit(brightness)
    # The two tags state one fact, so together they still invert once.
    if dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE":
        grey = 255 - grey
    return grey, window


def _palette(dataset: Any, indices: NDArray[Any]) -> NDArray[np.uint8]:
    every_index = np.arange(256**indices.itemsize).astype(indices.dtype)
    colours = apply_color_lut(every_index, dataset)[..., :3]
    # pydicom reads a plain palette in this machine's byte order, whatever the file's.
    if dataset.original_encoding[1] is False and "RedPaletteColorLookupTableData" in dataset:
        colours = colours.byteswap()
    # Some 16-bit palettes hold 8-bit values.
    return _eight_bit(colours[indices] / (65535 if colours.max() > 255 else 255))


def _eight_bit(brightness: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(np.clip(np.nan_to_num(brightness), 0, 1) * 255), dtype=np.uint8)


def _decode_pixels(dataset: Any, frame: int | None) -> tuple[NDArray[Any], str]:
    """Return the pixels of one frame or all, and their colour space. pydicom turns YBR into RGB."""
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = _plain_syntax(*dataset.original_encoding)
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise InputError(f"no codec reads its compression ({syntax.name}). Export it uncompressed.") from None
    if not decoder.is_available:
        raise InputError(f"its compression ({syntax.name}) needs a codec: {_CODECS}.")
    # pylibjpeg's RLE decoder panics on damaged runs, where pydicom's own raises an error.
    plugin = "pydicom" if syntax == uid.RLELossless else ""
    try:
        options = as_pixel_options(dataset)
        pixels, properties = decoder.as_array(dataset, index=frame, decoding_plugin=plugin, **options)
    except (RuntimeError, StopIteration):
        remedy = "Export it again, uncompressed"
        if "pylibjpeg" not in decoder.available_plugins:
            remedy = f"It is damaged, or needs another codec: {_CODECS}"
        raise InputError(f"its pixels ({syntax.name}) cannot be decoded. {remedy}.") from None
    return pixels, str(properties["photometric_interpretation"])


def _plain_syntax(implicit: bool, little_endian: bool) -> uid.UID:
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
