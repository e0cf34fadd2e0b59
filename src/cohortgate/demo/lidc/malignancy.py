"""The malignancy corpus: how suspicious each reader found a nodule, from 1 to 5. No pathology backs it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cohortgate.demo.lidc.database import Ratings
from cohortgate.demo.lidc.findings import consensus
from cohortgate.demo.lidc.nodules import READERS_PER_SCAN, Nodule
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes

SUSPICIOUS_FROM = 4
"""LIDC calls 3 indeterminate, 4 moderately and 5 highly suspicious."""


def write_malignancy_tables(nodules: Sequence[Nodule], out: Path) -> None:
    """Write the panel's vote and the fourth reader's rating in `malignancy/`, and each reader's decision."""
    nodules = sorted(nodules, key=lambda nodule: nodule.name)
    columns = {
        "malignancy/reference": [_decision(consensus(own.ratings for own in n.panel)) for n in nodules],
        "malignancy/reader": [n.held_out.ratings.malignancy for n in nodules],
    }
    for seat in range(READERS_PER_SCAN):
        decisions = [_decision([*n.panel, n.held_out][seat].ratings) for n in nodules]
        columns[f"readers/malignancy/{seat + 1}"] = decisions
    for name, values in columns.items():
        table = pd.DataFrame({"case": [nodule.name for nodule in nodules], "suspicious": values})
        write_file(out / f"{name}.csv", csv_bytes(table))


def _decision(ratings: Ratings) -> int:
    return int(ratings.malignancy >= SUSPICIOUS_FROM)
