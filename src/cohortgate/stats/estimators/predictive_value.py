"""The share of one kind of call that would be right if its class had the `prevalence` among the parameters.

The inputs are how often that class is called rightly, and how often the other is: sensitivity and
specificity for PPV, and the reverse for NPV.
"""

from cohortgate.stats.proportions import FunctionOfProportions
from cohortgate.stats.sums import Floats


def predictive_value(own: Floats, other: Floats, prevalence: float) -> Floats:
    return own * prevalence / (own * prevalence + (1 - other) * (1 - prevalence))


ESTIMATOR = FunctionOfProportions(predictive_value)
