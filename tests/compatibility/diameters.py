"""The plug-in that the first release's manual showed. It must keep working as it is."""

from typing import Annotated

import pandas as pd

from cohortgate import plugin


class Options(plugin.Options):
    tolerance_mm: Annotated[float, plugin.Role.DEFINITION] = 2.0


def read(source, options):
    table = plugin.read_table(source, required=["case", "mm"])
    table.filled("mm")  # refuses a blank cell
    cases = plugin.unique_ids(table.filled("case"), options, source=table.name)
    return dict(zip(cases, table.numbers("mm").tolist(), strict=True)), table.name


def measure(request):
    options = request.options
    if request.prediction is None or options.missing == "empty":
        raise plugin.InputError("Give a table of predicted diameters, with every case.")
    truth, labels = read(request.reference, options)
    found, predictions = read(request.prediction, options)
    cohort = plugin.Cohort.of(truth, labels).select(request.listed, options)
    cohort = cohort.match(found, options, source=predictions, remedy="Add them.")
    rows = []
    for case in cohort.cases:
        error = round(abs(found[case] - truth[case]), 9)
        rows += [(case, "error", error, 1), (case, "within", float(error <= options.tolerance_mm), 1)]
    return plugin.Measurement(
        options=options,
        cohort=cohort,
        declarations={
            "error": plugin.Metric(direction="lower", unit="mm", range=(0, None), headline=True),
            "within": plugin.Metric.share(headline=True),
        },
        rows=pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"]),
        reference_hashes={case: plugin.digest(truth[case]) for case in cohort.cases},
        prediction_hashes={case: plugin.digest(found[case]) for case in cohort.cases},
    )


TASK = plugin.Task(name="diameter", version=1, options=Options, measure=measure)
