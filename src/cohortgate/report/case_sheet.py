"""One row for each case, for people to open in a spreadsheet."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cohortgate.core.hashing import SIGNIFICANT_DIGITS, rounded
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.core.scorecard import Scorecard
from cohortgate.stats.sums import Floats
from cohortgate.stats.system import System, View

_EXACT_POWERS = np.array([float(10**power) for power in range(23)])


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
    values = {name: rounded_all(own) for name, own in case_values(card, card.declarations).items()}
    cases = card.case_table.drop(columns=["reference_hash", "prediction_hash"])
    free = [axis for axis in axes_of(cases) if axis not in values and axis not in cases]
    described = cases.rename(columns={subgroup_column(axis): axis for axis in free})
    return pd.concat([described, pd.DataFrame(values, dtype=float)], axis=1)


def rounded_all(values: Floats) -> Floats:
    """Return what `rounded` gives for each value. It is slow, and so gets only the doubtful ones."""
    found, places = values + 0.0, np.flatnonzero(~np.isnan(values) & (values != 0))
    own = values[places]
    with np.errstate(invalid="ignore", over="ignore"):
        decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(own)))
        scale = _EXACT_POWERS[decimals.clip(0, len(_EXACT_POWERS) - 1).astype(np.intp)]
        whole = np.rint(scaled := own * scale)
        has_digits = (np.abs(scaled) >= 10 ** (SIGNIFICANT_DIGITS - 1)) & (
            np.abs(scaled) < 10**SIGNIFICANT_DIGITS
        )
        doubtful = places[~(has_digits & (np.abs(scaled - whole) < 0.499))]
    found[places] = whole / scale
    found[doubtful] = np.array(rounded(values[doubtful].tolist()), np.float64)
    return found
