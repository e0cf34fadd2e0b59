"""Whether one value rises with another over the cases, allowing for several cases of one patient."""

import math

import numpy as np
import pandas as pd

from cohortgate.stats.confidence import Student
from cohortgate.stats.sums import Floats, Indices

_LEVEL = 0.005
_FEWEST_PATIENTS = 10


def trend(x: Floats, y: Floats, patients: Indices) -> float:
    """Return Spearman's correlation if it differs from 0 at a two-sided level of 1%, and otherwise 0."""
    count = len(np.unique(patients))
    a, b = (pd.Series(own).rank().to_numpy() - (len(own) + 1) / 2 for own in (x, y))
    if count < _FEWEST_PATIENTS or not (a.any() and b.any()):
        return 0.0
    slope = float((a * b).sum() / (a * a).sum())
    scores = np.bincount(patients, a * (b - slope * a))
    error = math.sqrt((scores**2).sum() * count / (count - 2)) / float((a * a).sum())
    shown = min(Student(slope, error, count - 2).tails(0)) < _LEVEL
    return slope * math.sqrt((a * a).sum() / (b * b).sum()) if shown else 0.0
