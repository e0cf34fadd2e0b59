"""The pixels of a mask that is saved as PNG or as another picture, by rows."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from cohortgate.core.errors import InputError, about
from cohortgate.formats.images.photos import opened


class Pixels(NamedTuple):
    values: NDArray[Any]
    """Greys or a palette's indices, or with a third axis, red, green and blue."""
    palette: NDArray[np.uint8] | None
    is_lossy: bool

    def greys(self) -> NDArray[Any]:
        if self.values.ndim == 2:
            return self.values
        if (self.values != self.values[..., :1]).any():
            raise InputError("its pixels are colours. Save it as grey, or a mask with a palette.")
        return np.ascontiguousarray(self.values[..., 0])


def read_pixels(path: Path) -> Pixels:
    with opened(path) as stored:
        image, palette = ImageOps.exif_transpose(stored), None
        if image.mode in ("CMYK", "YCbCr"):
            image = image.convert("RGB")
        if image.mode == "P":
            listed, palette = np.reshape(image.getpalette() or [], (-1, 3)), np.zeros((256, 3), np.uint8)
            palette[: len(listed)] = listed
        values = np.asarray(image.convert("L"), np.uint8) // 255 if image.mode == "1" else np.asarray(image)
    if image.mode in ("LA", "RGBA"):
        values, alpha = values[..., 0] if image.mode == "LA" else values[..., :-1], values[..., -1]
        if values[alpha == 0].any() or (alpha.min() < alpha.max() and not values.any()):
            raise InputError(
                f"{path}: the mask is drawn with transparency. Save it as grey, with 0 for background."
            )
    return Pixels(values, palette, stored.format in ("JPEG", "MPO"))


def read_png(path: Path, *, indices: bool = True) -> NDArray[Any]:
    """Return a PNG's grey values. A palette gives its indices for a mask, and its greys for an image."""
    pixels = read_pixels(path)
    if pixels.palette is not None and not indices:
        pixels = pixels._replace(values=pixels.palette[pixels.values])
    with about(path):
        return pixels.greys()
