"""Segmentation benchmarks. docs/reference/benchmarks.md has the commands and the results.

Importing this package holds the numerical libraries to one thread, here and in child processes.
"""

import os
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", DO_NOT_TRACK="1")

CASE_FOLDER = Path("outputs/benchmarks/segmentation")

Scores = dict[int, tuple[float, float, float]]
"""Dice, HD95 and ASSD of every label that both sides have."""
