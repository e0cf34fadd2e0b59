import numpy as np
import pytest

from cohortgate.formats.volumes.layers import labels_in, layers_hash, union_of, united, without
from tests.volumes import label_map_of, voxels_of


@pytest.mark.parametrize("seed", range(30))
def test_set_operations_on_runs_equal_those_on_voxels(seed):
    rng = np.random.default_rng(seed)
    arrays = [(rng.random((4, 3, 2)) < rng.choice([0, 0.1, 0.5, 1])) * rng.integers(1, 4) for _ in range(3)]
    maps = list(map(label_map_of, arrays))
    layers = united(maps[0].grid, maps)
    masks = {label: np.any([own == label for own in arrays], axis=0) for label in (1, 2, 3)}

    assert labels_in(layers) == [label for label, mask in masks.items() if mask.any()]
    for label, mask in masks.items():
        np.testing.assert_array_equal(sum(voxels_of(layer) == label for layer in layers), mask)
    np.testing.assert_array_equal(voxels_of(union_of(layers, [1, 3])), masks[1] | masks[3])
    assert (
        without(maps[0], maps[1]).content_hash() == label_map_of(arrays[0] * (arrays[1] == 0)).content_hash()
    )
    assert layers_hash(layers) == layers_hash(united(maps[0].grid, maps[::-1]))
    if sum(masks.values()).max() < 2:
        assert layers_hash(layers) == label_map_of(np.max(arrays, axis=0)).content_hash()
