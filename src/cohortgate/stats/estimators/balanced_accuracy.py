"""The mean of a sensitivity and a specificity. Unlike a macro mean, it is undefined where either is."""

from cohortgate.stats.proportions import FunctionOfProportions

ESTIMATOR = FunctionOfProportions(lambda sensitivity, specificity: (sensitivity + specificity) / 2)
