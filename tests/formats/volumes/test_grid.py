import numpy as np
import pytest
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat

from cohortgate.formats.volumes.grid import Grid


def ct(shape=(500, 500, 100), spacing=(1, 1, 2), origin=(0, 0, 0), angle=0.0):
    return Grid.of(shape, spacing, from_matvec(euler2mat(angle) * spacing, origin))


@pytest.mark.parametrize(
    ("other", "differences"),
    [
        (ct(origin=(0.04, 0, 0.09)), []),
        (ct(spacing=(1.00009, 1, 2)), []),
        (ct(angle=9e-5), []),
        (ct(shape=(500, 500, 99)), ["shape"]),
        (ct(origin=(0.06, 0, 0)), ["origin"]),
        (ct(origin=(0, 0, -0.11)), ["origin"]),
        (ct(spacing=(1.00011, 1, 2)), ["spacing"]),
        (ct(angle=1.1e-4), ["direction"]),
        (ct(spacing=(1, 1, 1), origin=(5, 0, 0), angle=0.1), ["spacing", "origin", "direction"]),
    ],
)
def test_grids_are_equal_until_a_voxel_moves_by_a_twentieth(other, differences):
    assert ct().differences(other) == differences


def test_the_thickness_of_a_single_slice_counts():
    assert ct(shape=(8, 8, 1)).differences(ct(shape=(8, 8, 1), spacing=(1, 1, 5))) == ["spacing"]


def test_a_grid_reads_well():
    grid = ct(spacing=(np.float32(0.98), 1, 2.5), origin=(-250.5, -0.0, 12), angle=np.pi)
    assert str(grid) == "500x500x100 voxels of 0.98x1x2.5 mm, LPS, origin (-250.5, 0, 12) mm"


def test_an_oblique_grid_shows_its_axes():
    assert str(ct(angle=np.arctan2(0.6, 0.8))).endswith("axes (0.8, 0.6, 0) (-0.6, 0.8, 0) (0, 0, 1)")
