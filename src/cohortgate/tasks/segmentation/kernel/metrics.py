"""Dice, HD95, ASSD and NSD for each class.

A surface voxel has a face neighbour outside its mask, and beyond the volume is outside. In a 2D map only
the four neighbours within the plane count. Distances run between voxel centres, from every surface voxel
to the nearest one of the other surface, with no weighting by area.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cohortgate.formats.compiled import Floats
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.layers import Layers
from cohortgate.tasks.segmentation.kernel.far import far_distances
from cohortgate.tasks.segmentation.kernel.masks import Mask, class_masks, overlap, surface
from cohortgate.tasks.segmentation.kernel.near import near_distances, plan_search

SLACK_MM = 1e-12
"""Keeps a distance that equals the tolerance within it, whichever way its last bit was rounded."""


@dataclass(frozen=True)
class ClassScore:
    """The scores of one class in one case. If only one side has it, the distances are the diagonal."""

    reference_voxels: int
    prediction_voxels: int
    shared_voxels: int
    dice: float
    hd95_mm: float
    """The larger of the two directions' 95th percentiles, or that of the pooled distances."""
    hd_mm: float
    assd_mm: float
    """The mean of both directions' distances, pooled."""
    nsd: float
    """The share of the pooled distances that are at or within the tolerance."""


def score_classes(
    reference: Layers, prediction: Layers, tolerance_mm: Callable[[int], float], pooled_hd95: bool = False
) -> dict[int, ClassScore]:
    """Score every label but 0 that occurs on either side, in ascending order, on the reference's grid."""
    grid = reference[0].grid
    if prediction[0].grid.shape != grid.shape:
        raise ValueError(f"cannot score a map of {prediction[0].grid} against one of {grid}")
    scorer = _Scorer(grid, pooled_hd95)
    references, predictions = (
        {label: mask for layer in side for label, mask in class_masks(layer, scorer.layout).items()}
        for side in (reference, prediction)
    )
    return {
        label: scorer.score(references.get(label), predictions.get(label), tolerance_mm(label))
        for label in sorted(references.keys() | predictions.keys())
    }


class _Scorer:
    """The working memory that the classes of one case share. Each thread has its own."""

    def __init__(self, grid: Grid, pooled_hd95: bool) -> None:
        self.grid, self.pooled_hd95 = grid, pooled_hd95
        self.layout, self.ball = plan_search(grid)
        self.canvas = self.layout.canvas()

    def score(self, reference: Mask | None, prediction: Mask | None, tolerance_mm: float) -> ClassScore:
        reference_voxels = 0 if reference is None else reference.voxels
        prediction_voxels = 0 if prediction is None else prediction.voxels
        if reference is None or prediction is None:
            worst_mm = dict.fromkeys(("hd95_mm", "hd_mm", "assd_mm"), self.grid.diagonal_mm)
            return ClassScore(reference_voxels, prediction_voxels, 0, dice=0.0, nsd=0.0, **worst_mm)

        reference_surface = surface(reference, self.canvas, self.layout, self.grid.planar)
        prediction_surface = surface(prediction, self.canvas, self.layout, self.grid.planar)
        there_mm = self._distances_mm(reference_surface, prediction_surface)
        back_mm = self._distances_mm(prediction_surface, reference_surface)
        pooled, shared_voxels = there_mm.size + back_mm.size, overlap(reference, prediction, self.canvas)
        ranked = [np.sort(np.append(there_mm, back_mm))] if self.pooled_hd95 else [there_mm, back_mm]
        return ClassScore(
            reference_voxels,
            prediction_voxels,
            shared_voxels,
            dice=2 * shared_voxels / (reference_voxels + prediction_voxels),
            hd95_mm=max(map(_percentile_95, ranked)),
            hd_mm=max(there_mm.item(-1), back_mm.item(-1)),
            assd_mm=float(there_mm.sum() + back_mm.sum()) / pooled,
            nsd=(_count_within(there_mm, tolerance_mm) + _count_within(back_mm, tolerance_mm)) / pooled,
        )

    def _distances_mm(self, source: Mask, target: Mask) -> Floats:
        """Return the distance from each source voxel to the target, in ascending order."""
        distances_mm = np.zeros(source.voxels)
        on_target, left_over = near_distances(source, target, self.canvas, self.ball, distances_mm)
        off_target_mm = distances_mm[on_target:]
        if left_over.size:
            off_target_mm[: left_over.size] = far_distances(
                left_over, target, self.layout, self.grid.spacing_mm
            )
        off_target_mm.sort()  # With so few distinct values, sorting is quicker than selecting a percentile.
        return distances_mm


def _percentile_95(ascending: Floats) -> float:
    """Return `np.percentile(ascending, 95)` without its overhead, which exceeds a small organ's search."""
    rank = 0.95 * (ascending.size - 1)
    low, high = ascending.item(math.floor(rank)), ascending.item(math.ceil(rank))
    return low + (high - low) * (rank % 1)


def _count_within(ascending_mm: Floats, tolerance_mm: float) -> int:
    return int(ascending_mm.searchsorted(tolerance_mm + SLACK_MM, "right"))
