"""The order of a study's rows, which breaks every tie."""

import numpy as np
import pandas as pd
import pytest

from cohortgate.tasks.boxes import study
from cohortgate.tasks.boxes.sources.records import texts


@pytest.mark.parametrize("rows", [0, 1, 2, 500])
def test_sorting_only_the_ties_gives_the_order_of_a_full_sort(rows):
    rng = np.random.default_rng(rows)
    keys = [rng.integers(60, size=rows), *rng.choice([-1, -0.0, 0, 1, 2, np.nan], (3, rows))]
    assert study._sorted_by(keys).tolist() == np.lexsort(keys[::-1]).tolist()


@pytest.mark.parametrize(
    "ids", [["0", "2", "10"], ["01", "1", "2"], ["2", "1,1"], ["2", ""], ["9", "9" * 30], ["3", "10", "a"]]
)
def test_objects_are_ordered_by_number_and_then_by_name(ids):
    (ranks,) = study._id_order(pd.DataFrame({"object": texts(ids[::-1])}))
    assert (np.diff(ranks) < 0).all()
