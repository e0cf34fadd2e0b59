"""A small segmentation study on disk, shared by the tests of scoring."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import cohortgate
from tests.volumes import write_label_map


def rod(*labels):
    """One label for each voxel of a row, so that overlaps and distances can be read off."""
    return np.array(labels, np.uint8).reshape(-1, 1, 1)


@dataclass(frozen=True)
class Study:
    folder: Path

    @classmethod
    def of(cls, folder, pairs, **header):
        """Write each case's (reference, prediction). A side that is None gets no file."""
        for case, sides in pairs.items():
            for side, array in zip(("ref", "pred"), sides, strict=True):
                if array is not None:
                    write_label_map(folder / side / f"{case}.nii.gz", array, **header)
        return cls(folder)

    @classmethod
    def perfect(cls, folder, cases):
        return cls.of(folder, dict.fromkeys(cases, (rod(1, 0), rod(1, 0))))

    @classmethod
    def varied(cls, folder):
        """Six cases of two classes, which `varied_cohort` describes."""
        volumes = np.random.default_rng(0).integers(0, 3, (6, 2, 5, 4, 3), np.uint8)
        return cls.of(folder, {f"c{i}": pair for i, pair in enumerate(volumes)}, spacing=(0.7, 1, 2.5))

    def score(self, cohort=None, **options):
        return cohortgate.score("segmentation", self.folder / "ref", self.folder / "pred", cohort, **options)


def varied_cohort():
    return pd.DataFrame(
        {
            "case": [f"c{i}" for i in range(6)],
            "patient": ["p0", "p0", "p1", "p2", "p3", "p3"],
            "site": ["A", "B", "A", "B", "", "A"],
            "age": [30, 30, 40, 59, 60, 60],
        }
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
