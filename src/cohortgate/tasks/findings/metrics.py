"""The findings metrics' declarations, and the observations that each case's agreement becomes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.core.observations import subgroup_column
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.findings.agreement import Counts, LabelMatch

DECLARATIONS = {
    "precision": Metric.share(headline=True),
    "recall": Metric.share(headline=True),
    "f1": Metric.share(),
    "exact_match_rate": Metric.share(headline=True),
}


def observations(agreements: Mapping[str, LabelMatch]) -> pd.DataFrame:
    """Return rows for each finding that either side labels, and for each case's exact match."""
    tallies: dict[tuple[str, str], list[int]] = {}
    for case, agreement in agreements.items():
        for kind, labels in enumerate(agreement):
            for name, _ in labels:
                tallies.setdefault((case, name), [0, 0, 0])[kind] = 1
    items = pd.DataFrame(list(tallies), columns=["case", "item"], dtype="str")
    items[subgroup_column("finding")] = items["item"]
    counts = Counts(*np.array(list(tallies.values()), np.int64).reshape(-1, 3).T)
    parts = [
        items.assign(metric=metric, numerator=numerator, denominator=denominator)
        for metric, (numerator, denominator) in counts.fractions.items()
    ]
    exact = [int(agreement.is_exact) for agreement in agreements.values()]
    whole = pd.DataFrame({"case": list(agreements), "numerator": exact})
    return pd.concat([*parts, whole.assign(item="", metric="exact_match_rate", denominator=1)])


def disagreements(agreements: Mapping[str, LabelMatch]) -> bytes:
    """Return a CSV of each finding on which the two sides differ, for people to look up."""
    rows = []
    for case, agreement in agreements.items():
        expected, actual = dict(agreement.missing), dict(agreement.unexpected)
        rows += [(case, name, expected.get(name), actual.get(name)) for name in sorted(expected | actual)]
    return csv_bytes(pd.DataFrame(rows, columns=["case", "finding", "reference", "prediction"]))
