"""Bring a prediction onto its reference's grid. Nothing is resampled unless the user asks."""

import math
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, labels_in
from cohortgate.formats.volumes.placement import covering, embedded, joint_grid, resampled
from cohortgate.formats.volumes.segments import Segments
from cohortgate.formats.volumes.slices import resized

_RESAMPLE = (
    "Pass resample=nearest to score it on the reference's grid. If only its header is wrong, save it again "
    "with the reference's spacing, origin and orientation (its affine)."
)


@dataclass(frozen=True, eq=False)
class CaseSide:
    """One side of a case, with its labels settled."""

    path: Path
    segments: Segments
    layers: Layers


@dataclass(frozen=True, eq=False)
class Aligned:
    reference: Layers
    prediction: Layers
    notes: tuple[str, ...] = ()

    @property
    def grid(self) -> Grid:
        return self.reference[0].grid


def align(
    reference: CaseSide, prediction: CaseSide, *, resample: bool, turn: Reorientation | None = None
) -> Aligned:
    """Put both sides on one grid. `turn` then moves the predicted voxels, whatever their header says."""
    if not (reference.segments.placed and prediction.segments.placed):
        return _by_shape(reference, prediction, resample, turn)
    aligned = _by_position(reference, prediction, resample)
    if turn is None:
        return aligned
    if aligned.grid.reoriented(turn).shape != aligned.grid.shape:
        raise InputError(
            f"{prediction.path}: prediction_axes={turn} swaps axes of unequal length ({aligned.grid}). "
            "Correct it."
        )
    turned = [layer.reoriented(turn) for layer in aligned.prediction]
    return replace(aligned, prediction=_on(aligned.grid, turned))


def _by_position(reference: CaseSide, prediction: CaseSide, resample: bool) -> Aligned:
    grid, own = reference.segments.grid, prediction.segments.grid
    if own == grid:
        return Aligned(reference.layers, prediction.layers)
    if prediction.segments.cropped and not labels_in(prediction.layers):
        return Aligned(reference.layers, [LabelMap.empty(grid)])

    change = own.reorientation_to(grid)
    if not (differences := grid.differences(own.reoriented(change))):
        if change == Reorientation():
            return Aligned(reference.layers, _on(grid, prediction.layers))
        note = (
            f"The prediction is stored as {own.orientation} and was reoriented, without loss, to the "
            f"reference's {grid.orientation}."
        )
        return Aligned(
            reference.layers, _on(grid, [layer.reoriented(change) for layer in prediction.layers]), (note,)
        )
    if aligned := _uncropped(reference, prediction):
        return aligned
    if not resample:
        raise _mismatch(reference, prediction, differences)
    expected = reference.layers
    if reference.segments.cropped:  # Or whatever is predicted beyond the crop would be free.
        grid = covering(grid, own)
        expected = [moved for layer in expected if (moved := embedded(layer, grid))]
    layers, lost = zip(*(resampled(layer, grid) for layer in prediction.layers), strict=True)
    if any(lost) and not any(layer.labels.any() for layer in layers):
        raise InputError(
            f"{prediction.path}: all of it lies outside {reference.path}, so one header is likely wrong.\n"
            f"{_both(reference, prediction)}\nSave the prediction with the geometry of its image."
        )
    notes = ["The prediction was resampled to the reference's grid by nearest neighbour."]
    notes += ["Part of the prediction lies outside the reference's grid, and is not scored."] * any(lost)
    return Aligned(expected, layers, tuple(notes))


def _uncropped(reference: CaseSide, prediction: CaseSide) -> Aligned | None:
    """Align cropped files by padding them with background, or return None if that cannot be done."""
    grid = reference.segments.grid
    if reference.segments.cropped:
        grid = joint_grid([grid, prediction.segments.grid]) or grid
    elif not prediction.segments.cropped:
        return None
    sides = [
        [moved for layer in side.layers if (moved := embedded(layer, grid))]
        for side in (reference, prediction)
    ]
    if [len(side) for side in sides] != [len(reference.layers), len(prediction.layers)]:
        return None
    return Aligned(sides[0], sides[1])


def _by_shape(
    reference: CaseSide, prediction: CaseSide, resample: bool, turn: Reorientation | None
) -> Aligned:
    """Align the sides pixel by pixel, for a picture or a TIFF stack, which has no position in space."""
    grid, layers, notes = reference.segments.grid, prediction.layers, []
    sides = reference.segments, prediction.segments
    if all(side.placed or side.grid.planar for side in sides):  # A stack's axes are in ITK's order already.
        if reference.segments.columns_first != prediction.segments.columns_first:
            layers = [layer.reoriented(Reorientation((1, 0, 2))) for layer in layers]
        if any(side.placed and not side.columns_first for side in sides):
            notes.append("The PNG's rows were taken to be the NIfTI array's first axis.")
    layers = [layer.reoriented(turn) for layer in layers] if turn else layers
    shape = layers[0].grid.shape
    if shape != grid.shape:
        if not (resample or turn) and sorted(shape) == sorted(grid.shape):
            axes = next(own for own in permutations(range(3)) if tuple(shape[i] for i in own) == grid.shape)
            remedy = f"It looks transposed. If so, pass 'prediction_axes={Reorientation(axes)}'."
            raise _mismatch(reference, prediction, ["shape"], remedy)
        if not resample or (shape[2] != grid.shape[2] and any(side.grid.planar for side in sides)):
            raise _mismatch(reference, prediction, ["shape"])
        layers = [LabelMap.of_array(grid, resized(layer.voxels(), grid.shape)) for layer in layers]
        notes.append("The prediction was resized to the reference by nearest neighbour.")
    return Aligned(reference.layers, _on(grid, layers), tuple(notes))


def _on(grid: Grid, layers: Layers) -> Layers:
    return [replace(layer, grid=grid) for layer in layers]


def _mismatch(
    reference: CaseSide, prediction: CaseSide, differences: list[str], remedy: str = _RESAMPLE
) -> InputError:
    ratio = min(reference.segments.grid.spacing_mm[:2]) / min(prediction.segments.grid.spacing_mm[:2])
    if "spacing" in differences and math.isclose(max(ratio, 1 / ratio), 1000, rel_tol=1e-3):
        remedy = "The spacings differ by a factor of 1,000, so one header has the wrong unit. Correct it."
    return InputError(
        f"{prediction.path}: its grid differs in {' and '.join(differences)} from that of {reference.path}.\n"
        f"{_both(reference, prediction)}\n{remedy}"
    )


def _both(reference: CaseSide, prediction: CaseSide) -> str:
    return f"  prediction: {prediction.segments.grid}\n  reference:  {reference.segments.grid}"
