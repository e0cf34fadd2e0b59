"""JPEG files of more than 8 bits a sample, which Pillow cannot decode."""

from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from cohortgate.core.errors import InputError, about
from cohortgate.formats.limits import PIXELS
from cohortgate.formats.text import read_bytes

_FRAME_HEADERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_APP1, _END_OF_IMAGE = 0xE1, b"\xff\xd9"


def is_deep(path: Path) -> bool:
    return any(
        marker in _FRAME_HEADERS and content[:1] > b"\x08" for marker, content in _segments(read_bytes(path))
    )


def read(path: Path) -> NDArray[np.uint16]:
    """Return the grey samples, upright."""
    try:
        libjpeg = import_module("libjpeg")
    except ImportError:
        raise InputError(
            f"{path} is a JPEG of more than 8 bits, which needs a codec: pip install 'cohortgate[codecs]'."
        ) from None
    data = read_bytes(path)
    for marker, content in _segments(data):
        if marker in _FRAME_HEADERS:
            with about(path):
                PIXELS.check_shape([int.from_bytes(content[3:5]), int.from_bytes(content[1:3])])
    try:
        # The decoder makes up the rest of a file that is cut short.
        if _END_OF_IMAGE not in data[-16:]:
            raise ValueError
        samples = libjpeg.decode(data)
    except (RuntimeError, ValueError):
        raise InputError(f"{path} is a truncated or damaged JPEG. Save it again.") from None
    if samples.ndim != 2:
        raise InputError(f"{path} is a colour JPEG of more than 8 bits. Save it as PNG.")
    image = Image.fromarray(samples)
    for marker, content in _segments(data):
        if marker == _APP1 and content.startswith(b"Exif"):
            exif = Image.Exif()
            exif.load(content)
            image.getexif()[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation, 1)
    return np.asarray(ImageOps.exif_transpose(image))


def _segments(data: bytes) -> list[tuple[int, bytes]]:
    """Return the marker and content of each segment before the first scan; none if this is no JPEG."""
    segments, at = [], 2
    while data.startswith(b"\xff\xd8") and at + 4 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        segments.append((data[at + 1], data[at + 4 : end]))
        at = end
    return segments
