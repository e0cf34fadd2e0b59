"""Results made from columns of scores, for tests of the gate."""

import numpy as np
import pandas as pd

import cohortgate

WOBBLE = np.tile([-0.01, 0.01], 10)
"""Twenty differences with a mean of 0 and a 95% interval of 0.0048 either way."""
LEVEL = np.full(20, 0.8)


def scored(scores, *, rows=slice(None), options=None, **columns):
    """`scores` is one metric, `m`, or a dict of several. `columns` are the cohort table's."""
    scores = pd.DataFrame(scores if isinstance(scores, dict) else {"m": scores})
    scores["case"] = [f"c{number:02}" for number in range(len(scores))]
    cohort = scores[["case"]].assign(**columns)
    return cohortgate.score("table", cohort.iloc[rows], scores.iloc[rows], **options or {})


def compared(before, after, rules=None, **described):
    return cohortgate.compare(scored(before, **described), scored(after, **described), rules)


def required(before, after, rule, **described):
    """The whole cohort's check."""
    return compared(before, after, {"require": {"metric": "m", **rule}}, **described).checks[0]


def replaced(values, changes):
    changed = np.array(values, float)
    changed[list(changes)] = list(changes.values())
    return changed


def verdicts(comparison):
    return {check.level: check.verdict for check in comparison.checks}
