"""The diameters corpus: each outline's size, as the diameter of the sphere that has its volume."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.demo.lidc.segmentation import NoduleMasks
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes
from cohortgate.models.half_grid import through_half_grid


def write_diameter_tables(cases: Sequence[NoduleMasks], out: Path) -> None:
    """Write the panel's mean and the fourth reader's two diameters in `diameters/`, and each reader's."""
    cases = sorted(cases, key=lambda case: case.nodule.name)
    seats = np.array([[case.diameter_of(mask) for mask in [*case.panel, case.reader]] for case in cases])
    halved = [case.diameter_of(through_half_grid(case.reader.view(np.uint8)) > 0) for case in cases]
    tables = {
        "diameters/reference": {"diameter": seats[:, :-1].mean(axis=1)},
        "diameters/reader": {"diameter": seats[:, -1]},
        "diameters/reader-half-grid": {"diameter": np.array(halved)},
        "readers/diameters": {f"reader{seat}": own for seat, own in enumerate(seats.T, start=1)},
    }
    for name, columns in tables.items():
        table = pd.DataFrame({"case": [case.nodule.name for case in cases], **columns})
        write_file(out / f"{name}.csv", csv_bytes(table.round(2)))
