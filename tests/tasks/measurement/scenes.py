import numpy as np
import pandas as pd

import cohortgate


def table(values=None, **columns):
    columns = ({} if values is None else {"age": values}) | columns
    return pd.DataFrame({"case": [f"c{n:03}" for n in range(len(next(iter(columns.values()))))], **columns})


def score(reference, prediction, cohort=None, **options):
    sides = (own if isinstance(own, pd.DataFrame) else table(own) for own in (reference, prediction))
    return cohortgate.score("measurement", *sides, cohort, **options)


def ages(cases=60, seed=0):
    """References, and a fair model's predictions."""
    random = np.random.default_rng(seed)
    reference = random.uniform(20, 80, cases)
    return reference, reference + random.normal(0.5, 2, cases)


def figures(estimate):
    return estimate.value, estimate.low, estimate.high
