import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cohortgate.demo.lidc.diameters import write_diameter_tables
from cohortgate.demo.lidc.segmentation import NoduleMasks


def square(side):
    mask = np.zeros((8, 8, 1), bool)
    mask[:side, :side] = True
    return mask


def test_the_reference_is_the_mean_of_three_readers_spheres(tmp_path):
    panel = [square(2), square(4), square(6)]
    case = NoduleMasks(SimpleNamespace(name="n"), panel[1], square(3), panel, np.diag([-1, -1, 2, 1]))
    write_diameter_tables([case], tmp_path)

    found = {path.stem: pd.read_csv(path)["diameter"][0] for path in tmp_path.glob("diameters/*")}
    of = {side: math.cbrt(12 * side**2 / math.pi) for side in (2, 3, 4, 6)}
    expected = {"reference": (of[2] + of[4] + of[6]) / 3, "reader": of[3], "reader-half-grid": of[2]}
    assert found == pytest.approx(expected, abs=0.005)
