"""Photographs and other 2D images, upright as a viewer shows them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from cohortgate.core.errors import InputError, about
from cohortgate.formats.limits import PIXELS

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif")
_SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""

# Pillow warns of a picture that is over its limit, which `opened` goes on to refuse.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def image_files(folder: Path) -> dict[str, Path]:
    """Return each image under a folder, by its path within it."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    images = {
        name: path
        for name, path in found.items()
        if path.suffix.lower() in SUFFIXES and "/." not in f"/{name}" and path.is_file()
    }
    if not images:
        raise InputError(f"{folder} holds no images ({', '.join(SUFFIXES)}). Check the path.")
    return images


def upright_size(path: Path) -> tuple[int, int]:
    """Return the width and height, without decoding the pixels."""
    with opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        # Pillow turns a TIFF's size by itself.
        return image.size[::-1] if turned and image.format != "TIFF" else image.size


def read_rgb(path: Path) -> Image.Image:
    """Read an image as 8-bit RGB. 16-bit grey is scaled, where Pillow's own conversion would clip it."""
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode in ("I", "F"):
            raise InputError(f"{path} has 32-bit pixels, whose range is unknown. Save it with 8 or 16 bits.")
        if image.mode.startswith("I;16"):
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        return image.convert("RGB")


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    if Image.MAX_IMAGE_PIXELS is not None:  # Pillow has a limit of its own, and no option for it.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PIXELS.most)
    try:
        with Image.open(path) as image:
            with about(path):
                PIXELS.check_shape(image.size)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise PIXELS.refusal(f"{path}: it describes too large a picture") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} cannot be read as an image ({error}). Save it again, or remove it."
        ) from None
