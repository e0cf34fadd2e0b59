"""The findings corpus: what one reader's ratings say of each nodule, against the other three's.

Only findings that are present get a label. Were absences labelled too, they would be most of the
matches, and precision would equal recall.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median_low

import pandas as pd

from cohortgate.demo.lidc.database import Ratings
from cohortgate.demo.lidc.nodules import Nodule
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes

NOT_CALCIFIED = 6
"""The other codes are patterns of calcification, so the median of three is their vote on its presence."""
SPICULATED_FROM, STRICTLY_SPICULATED_FROM = 3, 4
_TEXTURES = {1: "non-solid", 2: "non-solid", 3: "part-solid"}


def write_label_tables(nodules: Sequence[Nodule], out: Path) -> None:
    """Write `reference.csv`, `reader.csv` and `reader-strict.csv`, with a column for each finding."""
    nodules = sorted(nodules, key=lambda nodule: nodule.name)
    tables = {
        "reference": [labels(consensus(outline.ratings for outline in n.panel)) for n in nodules],
        "reader": [labels(n.held_out.ratings) for n in nodules],
        "reader-strict": [labels(n.held_out.ratings, STRICTLY_SPICULATED_FROM) for n in nodules],
    }
    for name, rows in tables.items():
        table = pd.DataFrame([{"case": n.name} | row for n, row in zip(nodules, rows, strict=True)])
        write_file(out / f"{name}.csv", csv_bytes(table))


def consensus(panel: Iterable[Ratings]) -> Ratings:
    """Return the median of each rating."""
    return Ratings(*map(median_low, zip(*panel, strict=True)))


def labels(ratings: Ratings, spiculated_from: int = SPICULATED_FROM) -> dict[str, str]:
    """Return each finding's status, which is blank where it is absent."""
    present = {
        "calcification": ratings.calcification != NOT_CALCIFIED,
        "indistinct_margin": ratings.margin <= 3,
        "lobulation": ratings.lobulation >= 3,
        "spiculation": ratings.spiculation >= spiculated_from,
    }
    statuses = {name: "present" if found else "" for name, found in present.items()}
    return statuses | {"texture": _TEXTURES.get(ratings.texture, "")}
