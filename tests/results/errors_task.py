"""A sound task of absolute errors, and ways to spoil what it measures."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate import plugin

CASES = [f"c{n}" for n in range(8)]
TRUTH = pd.DataFrame({"case": CASES, "mm": 10.0})
FOUND = TRUTH.assign(mm=10.0 + np.arange(8))
HARD = ["c6", "c7"]
ERROR = plugin.Metric(direction="lower", unit="mm", range=(0, None), headline=True)
DECLARED = {"error": ERROR, "within": plugin.Metric.share(headline=True)}


def read(source):
    table = plugin.read_table(source, required=["case", "mm"])
    return dict(zip(table.filled("case"), table.numbers("mm").tolist(), strict=True))


def measure(request):
    truth, found = read(request.reference), read(request.prediction)
    cohort = plugin.Cohort.of(truth, "the truth").select(request.listed, request.options)
    errors = {case: abs(found[case] - truth[case]) for case in cohort.cases}
    rows = [(case, "error", error, 1.0) for case, error in errors.items()]
    rows += [(case, "within", float(error <= 2), 1.0) for case, error in errors.items()]
    return plugin.Measurement(
        options=request.options,
        cohort=cohort,
        declarations=DECLARED,
        rows=pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"]),
        reference_hashes={case: plugin.digest(truth[case]) for case in errors},
        prediction_hashes={case: plugin.digest(found[case]) for case in errors},
    )


def task(options=plugin.Options, **changes):
    """Each change is a field's new value, or a function of its old one."""

    def spoilt(request):
        found = measure(request)
        new = {key: own(getattr(found, key)) if callable(own) else own for key, own in changes.items()}
        return replace(found, **new)

    return plugin.Task("errors", 1, options, spoilt)


def hard(rows, metric=None):
    return rows["case"].isin(HARD) & (metric is None or rows["metric"] == metric)


def without(metric=None):
    return lambda rows: rows[~hard(rows, metric)]


def setting(metric, **values):
    return lambda rows: rows.assign(
        **{key: rows[key].mask(hard(rows, metric), own) for key, own in values.items()}
    )
