"""Masks saved as pictures: grey, indexed or in flat colours. A picture's rows are the first axis."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, about, listing
from cohortgate.formats.volumes import grey_levels
from cohortgate.formats.volumes.colours import BLACK, Swatch, colour_name, example_map, is_grey
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.png import Pixels, read_pixels
from cohortgate.formats.volumes.segments import Segments
from cohortgate.formats.volumes.voxel_values import Cut

_MOST_COLOURS = 24
"""More than this in one mask, where no map names them, are taken for blends."""
_CHROMA_NOISE = 16


def read_picture(path: Path, cut: Cut | None, colours: Mapping[int, int], pixel_mm: float) -> Segments:
    pixels = read_pixels(path)
    with about(path):
        shape = (*pixels.values.shape[:2], 1)
        grid = Grid.of(shape, (pixel_mm, pixel_mm, 1), np.diag([pixel_mm, pixel_mm, 1, 1]), planar=True)
        if cut and cut.is_cutoff:
            return Segments.of(LabelMap.of_array(grid, _brightness(pixels), cut), placed=False)
        is_rgb = pixels.values.ndim == 3 and not cut
        values = _packed(pixels.values) if is_rgb else pixels.greys()
        stored = LabelMap.of_array(grid, values[..., None], cut)
        if pixels.is_lossy and np.count_nonzero(np.unique(stored.labels)) > 1:
            raise grey_levels.refusal()
        if cut or (pixels.palette is None and not is_rgb):
            return Segments.of(stored, placed=False)
        if pixels.palette is None:
            return _of_colours(stored, colours)
        return _of_indices(stored, _packed(pixels.palette).tolist(), colours)


def _of_colours(stored: LabelMap, colours: Mapping[int, int]) -> Segments:
    """Label each colour as the map says. Without one, greys are their values and a lone colour is 1."""
    used = np.unique(stored.labels).tolist()
    if all(map(is_grey, used)):
        labels = {colour: colours.get(colour, colour & 255) for colour in used}
    elif colours or len(set(used) - {BLACK}) > 1:
        labels = _mapped(used, colours)
    else:
        labels = {colour: int(colour != BLACK) for colour in used}
    swatches = () if colours else tuple(Swatch(colour, label, False) for colour, label in labels.items())
    return replace(Segments.of(stored.relabelled(labels.__getitem__), placed=False), swatches=swatches)


def _of_indices(stored: LabelMap, palette: list[int], colours: Mapping[int, int]) -> Segments:
    """Take a palette's indices as labels, unless a map gives its colours theirs."""
    used = {index: palette[index] for index in np.unique(stored.labels).tolist()}
    if colours:
        labels = _mapped(list(used.values()), colours)
        return Segments.of(stored.relabelled(lambda index: labels[used[index]]), placed=False)
    if all(map(is_grey, used.values())) and any(colour & 255 != index for index, colour in used.items()):
        grey_levels.check_levels(stored.relabelled(lambda index: used[index] & 255))
    swatches = tuple(Swatch(colour, index, True) for index, colour in used.items())
    return replace(Segments.of(stored, placed=False), swatches=swatches)


def _mapped(used: list[int], colours: Mapping[int, int]) -> dict[int, int]:
    labels = {BLACK: 0, **colours}
    if not (unknown := sorted(set(used) - set(labels))):
        return labels
    if len(unknown) > _MOST_COLOURS or all(np.ptp(list(own.to_bytes(3))) < _CHROMA_NOISE for own in used):
        raise grey_levels.refusal()
    if colours:
        raise InputError(
            f"no label is given for its colours {listing(map(colour_name, unknown))}. Add them to "
            "reference_map or prediction_map, with 0 for any that is background."
        )
    raise InputError(
        f"its pixels are colours. Give each its label, as in 'reference_map={example_map(used)}'."
    )


def _brightness(pixels: Pixels) -> NDArray[Any]:
    """Return each pixel's brightest channel, with a last axis of 1."""
    values = pixels.values if pixels.palette is None else pixels.palette[pixels.values]
    brightest: NDArray[Any] = np.atleast_3d(values).max(axis=2, keepdims=True)
    return brightest


def _packed(rgb: NDArray[Any]) -> NDArray[np.uint32]:
    red, green, blue = (rgb[..., channel].astype(np.uint32) for channel in range(3))
    return (red << 16 | green << 8 | blue).astype(np.uint32, copy=False)
