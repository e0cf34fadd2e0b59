"""Pictures of the worst cases: both sides' outlines on the slice where they differ most."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Gallery, Picture
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.itk import read_scan
from cohortgate.formats.volumes.layers import union_of
from cohortgate.formats.volumes.mask_files import PICTURE_SUFFIXES
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.pair import PairScore, Scorer

_SIDE = 256
_REFERENCE, _PREDICTION, _BOTH = (0, 190, 255), (255, 150, 0), (255, 255, 255)
_AS_RADIOLOGISTS_LOOK = Grid.of_lps((2, 2, 2), np.eye(4))


def worst_cases(
    scorer: Scorer, cases: Mapping[str, CaseFiles], scores: Mapping[str, PairScore], names: Mapping[int, str]
) -> tuple[Gallery, ...]:
    """Draw the cases with the lowest Dice, each once, for its worst class among `names`."""
    lowest = (
        min(own)
        for case, pair in scores.items()
        if (own := [(score.dice, case, label) for label, score in pair.classes.items() if label in names])
    )
    pictures = []
    for dice, case, label in sorted(found for found in lowest if found[0] < 1)[: scorer.options.overlays]:
        png, place = _draw_case(scorer, cases[case], label)
        text = f"{case}: {names[label]}, Dice {dice:.3f}{place}"
        pictures.append(Picture(label=text, png=base64.b64encode(png).decode()))
    caption = (
        "The reference is outlined in blue, the prediction in orange, and both in white, on the slice "
        "where they differ most. Slices count from 0, as the reference stores them."
    )
    gallery = Gallery(title="The worst cases, drawn", caption=caption, pictures=tuple(pictures))
    return (gallery,) if pictures else ()


def _draw_case(scorer: Scorer, case: CaseFiles, label: int) -> tuple[bytes, str]:
    if scorer.options.images and case.images is None:
        raise InputError(
            f"images={scorer.options.images} has no scan named for the case of {case.reference[0].path}. "
            "Give a pattern such as 'scans/{case}'."
        )
    aligned = scorer.aligned(case)
    grid, labels = aligned.grid, scorer.regions.get(label, [label])
    change = Reorientation() if grid.planar else grid.reorientation_to(_AS_RADIOLOGISTS_LOOK)
    masks = [
        union_of(side, labels).reoriented(change).voxels() > 0
        for side in (aligned.reference, aligned.prediction)
    ]
    shown, index = grid.reoriented(change), int((masks[0] ^ masks[1]).sum(axis=(0, 1)).argmax())
    planes = [mask[:, :, index] for mask in masks]

    # A square view, in mm, with a third of the structure's size to spare on each side.
    at, steps = np.argwhere(planes[0] | planes[1]), np.array(shown.spacing_mm[:2])
    side_mm = max(float(((np.ptp(at, axis=0) + 1) * steps).max()) * 5 / 3, 16 * steps.max())
    offsets = ((np.arange(_SIDE) + 0.5) / _SIDE - 0.5) * side_mm
    x, y = ((at.min(axis=0) + at.max(axis=0))[axis] / 2 + offsets / steps[axis] for axis in (0, 1))
    points = np.stack(
        [*np.meshgrid(x, y, indexing="ij"), np.full((_SIDE, _SIDE), index), np.ones((_SIDE, _SIDE))]
    )
    inside = [_sampled(plane, points[:2], smooth=False) > 0 for plane in planes]
    if case.images is None:
        grey = inside[0] * 40.0 + inside[1] * 40.0
    else:
        grey = _scan(scorer, case.images, shown, points)

    pixels = np.repeat(grey[..., None], 3, axis=2).astype(np.uint8)
    expected, predicted = map(_outline, inside)
    pixels[expected], pixels[predicted], pixels[expected & predicted] = _REFERENCE, _PREDICTION, _BOTH
    picture = io.BytesIO()
    is_rows_first = grid.planar and _is_picture(case.reference[0].path)
    Image.fromarray(pixels if is_rows_first else pixels.swapaxes(0, 1)).save(picture, "PNG")
    stored = shown.shape[2] - 1 - index if change.flips[2] else index
    return picture.getvalue(), "" if grid.planar else f", slice {'ijk'[change.axes[2]]} = {stored}"


def _scan(scorer: Scorer, path: Path, grid: Grid, points: NDArray[np.float64]) -> NDArray[Any]:
    """Sample the scan at these voxel positions of `grid`, and spread the middle 98% over 0 to 255."""
    files: Sequence[Path] = [path]
    if path.is_dir():
        if (series := scorer.finder.find(path)) is None:
            raise InputError(
                f"{path} does not hold one scan for each case to draw. Give images='scans/{{case}}'."
            )
        files = series.stacked()[1]
    values, own = read_scan(files)
    if _is_picture(path) and not grid.planar:
        raise InputError(f"{path} has no position to draw a volume on. Leave out images= for outlines alone.")
    if _is_picture(path):
        view = _sampled(values[:, :, 0].T, points[:2])
    else:
        to_scan = np.linalg.solve(own.affine, grid.affine)[:3]
        view = _sampled(values, np.einsum("ij,j...", to_scan, points).transpose(2, 0, 1))
    if np.isnan(view).all():
        raise InputError(f"{path} does not cover its case's labels. Give the scan that they were drawn on.")
    low, high = np.nanpercentile(view, [1, 99])
    return np.where(np.isnan(view), 0, np.clip((view - low) / ((high - low) or 1), 0, 1) * 255)


def _sampled(values: NDArray[Any], points: NDArray[np.float64], smooth: bool = True) -> NDArray[np.float64]:
    """Return the values at the points, with NaN outside the array."""
    from scipy import ndimage

    found = ndimage.map_coordinates(values, points, np.float64, order=1 if smooth else 0, mode="nearest")
    ends = np.array(values.shape)[:, None, None] - 0.5
    return np.where(((points >= -0.5) & (points <= ends)).all(axis=0), found, np.nan)


def _outline(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    from scipy import ndimage

    return mask & ~ndimage.binary_erosion(mask, iterations=2)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES
