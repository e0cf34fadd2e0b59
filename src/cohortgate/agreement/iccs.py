"""The six intraclass correlations of a panel's measurements."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import counted
from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric
from cohortgate.core.scorecard import Estimate
from cohortgate.stats.estimators.intraclass import Intraclass
from cohortgate.stats.icc import Model, of_mean

_MODELS: tuple[Model, ...] = ("1", "A", "C")
FORMS = {
    "ICC(1,1)": "One reader, where each case has other readers",
    "ICC(A,1)": "One reader, absolute agreement",
    "ICC(C,1)": "One reader, consistency",
    "ICC(1,k)": "The readers' mean, where each case has other readers",
    "ICC(A,k)": "The readers' mean, absolute agreement",
    "ICC(C,k)": "The readers' mean, consistency",
}


def iccs(values: Mapping[str, pd.DataFrame], cohort: Cohort) -> dict[str, dict[str, Estimate]]:
    """Return each quantity's `FORMS`, on the cases that every reader measured."""
    patients, ids = pd.factorize(pd.Index(cohort.patients), sort=True)
    found = {}
    for name, table in values.items():
        ratings, own = table.loc[cohort.cases].to_numpy(np.float64), {}
        for model in _MODELS:
            estimator = Intraclass(model)
            sample = estimator.sample_of(Metric(), ratings, patients, len(ids))
            single = sample.value, *estimator.interval(sample)
            mean = [of_mean(figure, ratings.shape[1]) for figure in single]
            for size, figures in (("1", single), ("k", mean)):
                # A bound of the mean's ICC has no value where it lies at minus infinity.
                value, low, high = (figures[0], math.nan, math.nan) if np.isnan(figures).any() else figures
                own[f"ICC({model},{size})"] = Estimate(
                    **rounded({"value": value, "low": low, "high": high}),
                    patients=sample.informative,
                    denominator=int(sample.sizes.sum()),
                )
        found[name] = {form: own[form] for form in FORMS}
    return found


def icc_notes(values: Mapping[str, pd.DataFrame], cohort: Cohort) -> list[str]:
    return [
        f"The ICCs of {name} leave out {counted(gaps, 'case')} that not every reader measured."
        for name, table in values.items()
        if (gaps := int(table.loc[cohort.cases].isna().any(axis=1).sum()))
    ]
