"""Time `score segmentation` with and without lesions, on 100 classes with a random label in 1% of voxels."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.segmentation import CASE_FOLDER
from benchmarks.segmentation.cases import Phantom, body, write_pair
from benchmarks.segmentation.command import COHORTGATE, run
from benchmarks.segmentation.start import print_ratios

SHAPE = (512, 512, 300)


def speckled_body() -> tuple[Phantom, Phantom]:
    """The body, on a finer grid."""
    reference, prediction = body()
    steps = np.divide(reference.labels.shape, SHAPE)
    nearest = np.ix_(
        *((np.arange(length) * step).astype(int) for length, step in zip(SHAPE, steps, strict=True))
    )
    reference, prediction = (
        Phantom(own.labels[nearest], tuple(steps * own.spacing), own.rng) for own in (reference, prediction)
    )
    strays = prediction.rng.integers(SHAPE, size=(prediction.labels.size // 100, 3))
    prediction.labels[tuple(strays.T)] = prediction.rng.integers(1, 101, len(strays))
    return reference, prediction


def main() -> None:
    os.environ["COHORTGATE_CACHE"] = "off"
    pair = CASE_FOLDER / "speckled_reference.nii.gz", CASE_FOLDER / "speckled_prediction.nii.gz"
    if not all(path.exists() for path in pair):
        write_pair(speckled_body(), pair)
    with tempfile.TemporaryDirectory() as scratch:
        command = [COHORTGATE, "score", "segmentation", *pair, "--out", Path(scratch, "bundle")]
        run(command)  # The first run may compile.
        print_ratios({"Without lesions": [run(command)], "With": [run([*command, "metrics=[lesions]"])]})


if __name__ == "__main__":
    main()
