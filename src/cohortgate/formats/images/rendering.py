"""An image file as the 8-bit PNG that a model is shown: pixels, and nothing else of the file."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from cohortgate.core.errors import InputError, suggestion
from cohortgate.formats.dicom.display import displayed
from cohortgate.formats.dicom.greyscale import Window
from cohortgate.formats.images import deep_jpeg
from cohortgate.formats.images.photos import opened

MAX_SIDE = 2048
PRESETS: dict[str, Window | None] = {
    "ct_soft_tissue": Window(centre=50, width=350),
    "ct_lung": Window(centre=-600, width=1500),
    "ct_bone": Window(centre=300, width=2000),
    "ct_brain": Window(centre=40, width=80),
    "ct_liver": Window(centre=60, width=150),
    "ct_abdomen": Window(centre=40, width=400),
    "xray_default": None,
    "mri_default": None,
    "us_default": None,
}
_DICOM_SUFFIXES = (".dcm", ".dicom")
_PICTURE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff")


@dataclass(frozen=True)
class Rendered:
    png: bytes
    window: str
    """`preset`, `VOI table`, `file's window` or `automatic` for grey DICOM, `pixel range` for other grey
    images of more than 8 bits, and otherwise `none`."""
    aspect: float = 1.0
    """The height of the file's pixels over their width. Those of the PNG are square."""


def render(path: Path, preset: str | None = None) -> Rendered:
    """Render an image as an 8-bit PNG. A preset is in Hounsfield units, so it acts only on grey DICOM."""
    pixels, window, aspect = eight_bit(path, preset)
    image = in_true_shape(pixels, aspect, MAX_SIDE)
    png = io.BytesIO()
    image.save(png, format="PNG", compress_level=3)
    return Rendered(png.getvalue(), window, aspect)


def eight_bit(path: Path, preset: str | None) -> tuple[NDArray[np.uint8], str, float]:
    """Return an image's pixels at its own size, with the `window` and `aspect` of `Rendered`."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"{path}: there is no window preset {preset!r}. {suggestion(preset, PRESETS)}")
    return displayed(path, PRESETS.get(preset or "")) if is_dicom(path) else (*_read_picture(path), 1.0)


def in_true_shape(pixels: NDArray[np.uint8], aspect: float, max_side: int) -> Image.Image:
    """Return a picture with square pixels, no longer than `max_side`. `aspect` is height over width."""
    image = Image.fromarray(pixels)
    size = round(image.width * max(1, 1 / aspect)), round(image.height * max(1, aspect))
    width, height = (max(1, side * max_side // max(max_side, *size)) for side in size)
    return image.resize((width, height), Image.Resampling.LANCZOS)


def is_dicom(path: Path) -> bool:
    """Return whether a file is DICOM, by its magic bytes or, since old files lack them, by its suffix."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if start[128:] == b"DICM":
        return True
    return path.suffix.lower() in _DICOM_SUFFIXES and not start.startswith(_PICTURE_MAGIC)


def _read_picture(path: Path) -> tuple[NDArray[np.uint8], str]:
    """Return a picture's pixels and window. An array drops the text, profile and EXIF that Pillow keeps."""
    if deep_jpeg.is_deep(path):
        return _stretch_to_8_bits(deep_jpeg.read(path))
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I;16"):
            return _stretch_to_8_bits(np.asarray(image))
        if image.mode in ("I", "F"):
            raise InputError(f"{path} has 32-bit pixels, whose range is unknown. Save it with 8 or 16 bits.")
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
        return np.asarray(image.convert(mode)), "none"


def _stretch_to_8_bits(pixels: NDArray[np.integer]) -> tuple[NDArray[np.uint8], str]:
    """Stretch the pixels' own range to 8 bits. Most 16-bit files hold 10 or 12, and would look black."""
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:
        low, high = 0, 65535
    return np.rint((pixels - float(low)) * 255 / (high - low)).astype(np.uint8), "pixel range"
