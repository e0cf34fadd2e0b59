"""Masks saved as PNG. A row of the picture is the first axis, as in slices cut from a NIfTI array."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from cohortgate.core.errors import InputError
from cohortgate.formats.images.photos import opened


def read_png(path: Path, *, indices: bool = True) -> NDArray[Any]:
    """Return a PNG's grey values. A palette gives its indices for a mask, and its greys for an image."""
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        image = image.convert("RGB") if image.mode == "P" and not indices else image
        values = np.asarray(image.convert("L"), np.uint8) // 255 if image.mode == "1" else np.asarray(image)
    if values.ndim == 2:
        return values
    if image.mode in ("LA", "RGBA"):
        values, alpha = values[..., :-1], values[..., -1]
        if values[alpha == 0].any() or (alpha.min() < alpha.max() and not values.any()):
            raise InputError(
                f"{path}: the mask is drawn with transparency. Save it as grey, with 0 for background."
            )
    if (values != values[..., :1]).any():
        raise InputError(f"{path}: its pixels are colours. Save it as grey, or a mask with a palette.")
    return np.ascontiguousarray(values[..., 0])
