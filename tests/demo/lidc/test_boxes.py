from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate.demo.lidc.boxes import seated, write_box_tables
from cohortgate.demo.lidc.nodules import group_nodules
from tests.demo.lidc.scenes import Scene, around, scan_of


def test_the_reference_is_the_median_of_the_others_on_the_widest_slice(tmp_path):
    rights = [20, 21, 23, 27]
    outlines = [[around((10, right), (30, 40)), around((12, 14), (32, 34), z_mm=2.0)] for right in rights]
    nodules = group_nodules(scan_of(tmp_path, Scene([*outlines, [around((90, 95), (90, 95))]])))
    write_box_tables([nodules], tmp_path)
    reference, reader, cohort = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("reference", "reader", "cohort")
    )

    own = rights.pop(seated(nodules[0])[0].id - 1)
    assert list(cohort["case"]) == ["P1_0004_002"]
    assert reference[["x1", "y1", "x2", "y2", "ignore"]].to_numpy().tolist()[0] == [10, 30, rights[1], 40, 0]
    assert reader[["x2", "score"]].to_numpy().tolist()[0] == [own, 0.2]
    # The lone outline is either the reader's false mark or an object to ignore.
    assert len(reader) - 1 + reference["ignore"].sum() == 1


def test_the_held_out_seat_has_an_outline_as_often_as_any_other(tmp_path):
    (nodule,) = group_nodules(scan_of(tmp_path, Scene([[around((10, 20), (10, 20))]] * 3)))
    first, *others = nodule.outlines
    copies = (replace(nodule, outlines=(replace(first, id=number), *others)) for number in range(1000))
    assert 0.7 < np.mean([seated(copy)[0] is not None for copy in copies]) < 0.8
