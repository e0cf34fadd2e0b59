"""Compile the kernels ahead of time, by scoring and comparing tiny scenes that reach all of them."""

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.formats.compiled import keeps_code
from cohortgate.results.comparison import compare
from cohortgate.results.result import Result
from cohortgate.results.scoring import score

_CASES = [f"case-{number}" for number in range(12)]


def compile_kernels() -> None:
    """Leave the machine code of every compiled loop on disk, where later runs find it."""
    for scene in track([_label_maps, _boxes, _centres, _findings], "Compiling"):
        result = scene()
        compare(result, result, {"require": [{"metric": list(result.declarations), "margin": 0.1}]})
        if not keeps_code():
            raise InputError(
                "The compiled code cannot be kept, since the install and the home folder are read-only. "
                "Run `cohortgate compile` as the user who installed it, or set NUMBA_CACHE_DIR."
            )


def _label_maps() -> Result:
    reference, prediction = np.zeros((2, 99, 3, 3), np.uint8)
    reference[:3], prediction[1:4], prediction[-1] = 1, 1, 1  # Near and far surfaces have their own searches.
    return score("segmentation", reference, prediction, spacing=(1, 1, 1), metrics=["lesions"])


def _boxes() -> Result:
    boxes = pd.DataFrame({"case": _CASES, "x": 10, "y": 10, "w": 20, "h": 20})
    return score("boxes", boxes, boxes.assign(score=0.9), reference_format="xywh", prediction_format="xywh")


def _centres() -> Result:
    centres = pd.DataFrame({"case": _CASES, "x": 10, "y": 10, "z": 10})
    return score("boxes", centres.assign(diameter=5), centres.assign(score=0.9))


def _findings() -> Result:
    labels = np.arange(len(_CASES)) % 2
    return score("classification", labels, np.linspace(0, 1, len(_CASES)), average_precision=True)
