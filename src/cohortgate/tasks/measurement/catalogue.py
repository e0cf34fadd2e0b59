"""What each metric of the measurement task means, for the manual."""

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.results.paired_values import PairedValues

MEANINGS = {
    "mae": "The mean absolute error. Its median is shown too.",
    "bias": "The mean error, where an error is the prediction minus the reference.",
    "rmse": "The square root of the mean squared error.",
    "loa_low": "The lower limit of agreement: the bias minus 1.96 standard deviations of the errors.",
    "loa_high": "The upper limit of agreement: the bias plus 1.96 standard deviations of the errors.",
    "icc": "The intraclass correlation ICC(A,1): two-way, absolute agreement, single measurements.",
    "within": "The share of errors that are no larger than `tolerance`, if you give that option.",
}


def declared() -> dict[str, Metric]:
    """Return every metric that the task can give."""
    nothing = np.empty(0)
    return PairedValues("<quantity>", [], [], nothing, nothing, unit="<units>", tolerance=1).declarations()
