"""Corpus BLEU. The inputs are the predictions' length over the references', and each n-gram precision."""

import numpy as np

from cohortgate.stats.families import FunctionOfRatios
from cohortgate.stats.sums import Floats


def bleu(length_ratio: Floats, *precisions: Floats) -> Floats:
    """Predictions too short to hold an n-gram score 0. Only a slice with no reference has no value."""
    mean = np.nan_to_num(precisions).prod(axis=0) ** (1 / len(precisions))
    return np.asarray(mean * np.exp(np.minimum(0, 1 - 1 / length_ratio)))


ESTIMATOR = FunctionOfRatios(bleu)
