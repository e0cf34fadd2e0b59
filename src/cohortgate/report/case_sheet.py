"""One row for each case, for people to open in a spreadsheet."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cohortgate.core.hashing import rounded
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.core.scorecard import Scorecard
from cohortgate.stats.sums import Floats
from cohortgate.stats.system import System, View


def case_values(card: Scorecard, metrics: Iterable[str]) -> dict[str, Floats]:
    """Return each metric's value in each row of the case table, or NaN. Rankings are left out."""
    view = View(System(card.observations, card.rankings, card.case_table, card.declarations))
    found = {
        name: np.full(len(card.case_table), np.nan)
        for name in metrics
        if card.declarations[name].has_case_values
    }
    for name, values in found.items():
        values[view.cases] = view.case_values(name)
    return found


def case_sheet(card: Scorecard) -> pd.DataFrame:
    """Return each case's patient, status and subgroups, and its value of every metric."""
    values = {name: _rounded(own) for name, own in case_values(card, card.declarations).items()}
    cases = card.case_table.drop(columns=["reference_hash", "prediction_hash"])
    free = [axis for axis in axes_of(cases) if axis not in values and axis not in cases]
    described = cases.rename(columns={subgroup_column(axis): axis for axis in free})
    return pd.concat([described, pd.DataFrame(values, dtype=float)], axis=1)


def _rounded(values: Floats) -> Floats:
    """Round the values. Rounding is slow, so each distinct one is done once."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(rounded(distinct.tolist()), np.float64)[places]
