"""Draw one side of a case against its reference, as a PNG: a slice of a volume, or a flat image."""

import io
import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from cohortgate.core.views import REFERENCE, Film, Shape, Volume
from cohortgate.report.slices import PLANES, cut, field_of_view, windows

_REFERENCE, _PREDICTION, _BOTH, _IGNORED = (0, 190, 255), (255, 150, 0), (255, 255, 255), (170, 170, 170)
_FILL = 40
"""How much each mask lightens a picture that has no scan."""


def draw_slice(volume: Volume, side: str, *, axis: int, pixels: int, least_mm: float = 0) -> bytes:
    """Draw the focus's slice as a square, in true proportions. All sides of a volume get the same view."""
    plane, index = PLANES[axis], volume.focus[axis]
    centre, side_mm = field_of_view(volume, axis, least_mm)
    if plane.upward:
        centre[plane.down] = volume.shape[plane.down] - centre[plane.down]
    shown = [plane.across, plane.down]
    size = side_mm / np.array(volume.spacing_mm)[shown]
    corner = centre[shown] - size / 2
    extent = (*corner.tolist(), *(corner + size).tolist())

    def framed(rows: NDArray[np.uint8], resample: Image.Resampling) -> Image.Image:
        image = Image.fromarray(np.ascontiguousarray(rows))
        return image.transform((pixels, pixels), Image.Transform.EXTENT, extent, resample)

    expected, predicted = (
        np.asarray(framed(cut(volume.masks[name], axis, index).astype(np.uint8), Image.Resampling.NEAREST))
        > 0
        if name in volume.masks
        else np.zeros((pixels, pixels), np.bool_)
        for name in (REFERENCE, side)
    )
    if volume.scan is None:
        image = Image.fromarray((expected.astype(np.uint8) + predicted) * np.uint8(_FILL))
    else:
        values = cut(volume.scan, axis, index)
        if window := next(iter(windows(volume).values()), None):
            values = np.nan_to_num(window.brightness(values.astype(np.float64))) * 255
        image = framed(np.rint(values).astype(np.uint8), Image.Resampling.BILINEAR)
    colours = np.array(image.convert("RGB"))
    expected, predicted = (
        mask & ~ndimage.binary_erosion(mask, iterations=2, border_value=1) for mask in (expected, predicted)
    )
    colours[expected], colours[predicted], colours[expected & predicted] = _REFERENCE, _PREDICTION, _BOTH
    image = Image.fromarray(colours)

    pen = ImageDraw.Draw(image)
    for shape in _of_side(volume.shapes, side):
        if shape.low[axis] < index + 1 and shape.high[axis] > index:
            box = np.array([shape.low, shape.high])[:, shown]
            if plane.upward:
                box[:, 1] = volume.shape[plane.down] - box[::-1, 1]
            _draw_shape(pen, shape, (box - corner) * pixels / size)
    if volume.oriented:
        places = (
            (6, pixels / 2, "lm"),
            (pixels - 6, pixels / 2, "rm"),
            (pixels / 2, 6, "mt"),
            (pixels / 2, pixels - 6, "mb"),
        )
        for letter, (x, y, anchor) in zip(plane.letters, places, strict=True):
            _write(pen, (x, y), letter, anchor)
    _draw_scale(pen, pixels, side_mm, "mm" if volume.measured else "pixels")
    return _png(image)


def draw_film(film: Film, side: str, *, pixels: int) -> bytes:
    """Draw a flat image whole, with `pixels` along its longer edge."""
    scale = pixels / max(film.width, film.height)
    size = max(1, round(film.width * scale)), max(1, round(film.height * scale))
    image = Image.new("RGB", size) if film.pixels is None else Image.fromarray(film.pixels).resize(size)
    pen = ImageDraw.Draw(image)
    for shape in _of_side(film.shapes, side):
        _draw_shape(pen, shape, np.array([shape.low, shape.high]) * scale)
    return _png(image)


def _of_side(shapes: Iterable[Shape], side: str) -> list[Shape]:
    return [own for name in (REFERENCE, side) for own in shapes if own.side == name]


def _draw_shape(pen: ImageDraw.ImageDraw, shape: Shape, box: NDArray[np.float64]) -> None:
    """Draw a box, and say what became of it. One that a side missed is the reference's, and so blue."""
    is_reference = shape.side == REFERENCE or shape.outcome == "missed"
    colour = _IGNORED if shape.outcome == "ignored" else _REFERENCE if is_reference else _PREDICTION
    (left, top), (right, bottom) = np.sort(box, axis=0).tolist()
    (pen.ellipse if shape.round else pen.rectangle)((left, top, right, bottom), outline=colour, width=2)
    if shape.side != REFERENCE:
        words = f"{shape.outcome} {shape.label}".strip()
        is_below = is_reference or top < 16
        _write(
            pen,
            (max(left, 2), bottom + 2 if is_below else top - 2),
            words,
            "la" if is_below else "ld",
            colour,
        )


def _draw_scale(pen: ImageDraw.ImageDraw, pixels: int, side: float, unit: str) -> None:
    power = 10 ** math.floor(math.log10(side / 4))
    length = max(power * step for step in (1, 2, 5) if power * step <= side / 4 * 1.001)
    pen.rectangle((8, pixels - 11, 9 + length / side * pixels, pixels - 7), fill="white", outline="black")
    _write(pen, (8, pixels - 13), f"{length:g} {unit}", "ld")


def _write(
    pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, anchor: str, colour: tuple[int, ...] = _BOTH
) -> None:
    pen.text(at, text, colour, ImageFont.load_default(13), anchor, stroke_width=2, stroke_fill="black")


def _png(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()
