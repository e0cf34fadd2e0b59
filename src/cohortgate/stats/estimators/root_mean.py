"""The root of a mean of squares, such as the root mean squared error."""

import numpy as np

from cohortgate.stats.families import FunctionOfRatios

ESTIMATOR = FunctionOfRatios(lambda mean: np.sqrt(np.maximum(mean, 0)))
