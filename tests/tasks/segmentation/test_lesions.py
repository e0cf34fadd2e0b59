"""Lesions found on runs, against SciPy's labelling of the voxels."""

import numpy as np
import pytest
from scipy import ndimage, optimize

from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.tasks.segmentation.lesions import Lesions, match_lesions


def by_scipy(reference, prediction, least_iou, connectivity):
    neighbours = ndimage.generate_binary_structure(3, {6: 1, 18: 2, 26: 3}[connectivity])
    (expected, count), (predicted, claimed) = (
        ndimage.label(own, neighbours) for own in (reference, prediction)
    )
    table = np.zeros((count + 1, claimed + 1))
    np.add.at(table, (expected, predicted), 1)
    sizes, shared = table.sum(axis=1)[1:], table[1:, 1:]
    ious = shared / (sizes[:, None] + table.sum(axis=0)[1:] - shared)
    enough = ious >= least_iou - 1e-12
    rows, columns = np.flatnonzero(enough.any(axis=1)), np.flatnonzero(enough.any(axis=0))
    worth = (enough * (len(rows) + ious))[np.ix_(rows, columns)]
    chosen = optimize.linear_sum_assignment(worth, maximize=True)
    hit = np.isin(np.arange(count), rows[chosen[0][worth[chosen] > 0]])
    return Lesions(tuple(sizes), tuple(hit), claimed - hit.sum())


@pytest.mark.parametrize("connectivity", [6, 18, 26])
def test_sizes_order_and_pairs_are_those_of_labelling_the_voxels(connectivity):
    rng, regions = np.random.default_rng(connectivity), {-1: [1, 2]}
    for _ in range(150):
        shape, least_iou = tuple(rng.integers(1, 9, 3).tolist()), rng.choice([0.01, 0.2, 0.5])
        arrays = [
            rng.integers(1, rng.integers(2, 5), shape)
            * (rng.random(shape) < rng.choice([0, 0.1, 0.3, 0.6, 1]))
            for _ in range(2)
        ]
        masks = {
            label: [np.isin(own, regions.get(label, label)) for own in arrays] for label in (-1, 1, 2, 3)
        }
        sides = [[LabelMap.of_array(Grid.of(shape, (1, 1, 1), np.eye(4)), own)] for own in arrays]

        assert match_lesions(*sides, regions, least_iou=least_iou, connectivity=connectivity) == {
            label: by_scipy(*pair, least_iou, connectivity) for label, pair in masks.items() if np.any(pair)
        }
