from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest

from cohortgate.demo.lidc.voxels import Box, rasterise
from tests.demo.lidc.scenes import Curve, Scene, around, scan_of


def voxels(folder, *curves):
    (outline,) = scan_of(folder, Scene([curves])).outlines
    box = Box.around([outline])
    return {tuple(voxel) for voxel in (np.argwhere(rasterise(outline, box)) + box.start).tolist()}


def strictly_inside(x, y, polygon):
    """Cast a ray along y, in exact arithmetic; the code under test scans along x."""
    inside = False
    for (x0, y0), (x1, y1) in pairwise([*polygon, polygon[0]]):
        in_line = (x - x0) * (y1 - y0) == (y - y0) * (x1 - x0)
        if in_line and min(x0, x1) <= x <= max(x0, x1) and min(y0, y1) <= y <= max(y0, y1):
            return False
        if (x0 > x) != (x1 > x):
            inside ^= y < y0 + Fraction((x - x0) * (y1 - y0), x1 - x0)
    return inside


def test_the_contour_lies_outside_the_nodule(tmp_path):
    diamond = Curve([(10, 21), (11, 20), (12, 21), (11, 22), (10, 21)])
    assert voxels(tmp_path, diamond) == {(11, 21, 2)}


def test_an_open_contour_is_closed_and_skipped_pixels_are_still_border(tmp_path):
    assert voxels(tmp_path, Curve([(0, 0), (4, 0), (0, 4)])) == {(1, 1, 2), (2, 1, 2), (1, 2, 2)}


@pytest.mark.parametrize("points", [[(5, 5)], [(5, 5), (6, 5), (5, 5)]])
def test_a_point_or_a_line_encloses_nothing(tmp_path, points):
    assert voxels(tmp_path, Curve(points)) == set()


@pytest.mark.parametrize("order", [1, -1])
def test_an_exclusion_removes_its_inside_and_its_border_on_its_own_slice(tmp_path, order):
    curves = [around((1, 6), (1, 6)), around((3, 4), (3, 4), inclusion=False), around((3, 4), (3, 4), z_mm=6)]
    ring = set(product(range(1, 6), range(1, 6), [2])) - set(product(range(2, 5), range(2, 5), [2]))
    assert voxels(tmp_path, *curves[::order]) == ring | {(3, 3, 3)}


def test_two_lobes_on_a_slice_both_count(tmp_path):
    assert voxels(tmp_path, around((1, 2), (1, 2)), around((8, 9), (3, 4))) == {(1, 1, 2), (8, 3, 2)}


@pytest.mark.parametrize("seed", range(25))
def test_random_polygons_match_brute_force(tmp_path, seed):
    random = np.random.default_rng(seed)
    polygon = random.integers(0, 16, size=(random.integers(3, 12), 2)).tolist()
    expected = {(x, y, 2) for x, y in product(range(16), repeat=2) if strictly_inside(x, y, polygon)}
    assert voxels(tmp_path, Curve(polygon)) == expected
