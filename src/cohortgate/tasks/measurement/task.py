"""Score predicted numbers against the reference's."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate.core.arrays import Inputs
from cohortgate.core.errors import InputError
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.tables import csv_bytes, model_of
from cohortgate.formats.tables.arrays import as_rows, as_tables
from cohortgate.formats.tables.patients import overlooked_patients
from cohortgate.tasks.measurement.options import MeasurementOptions
from cohortgate.tasks.measurement.plausibility import doubts
from cohortgate.tasks.measurement.quantities import choose_quantities, unscored_notes
from cohortgate.tasks.measurement.readers import MeasurementPanel
from cohortgate.tasks.measurement.sheet import read_sheet, selected
from cohortgate.tasks.measurement.study import Study, matched


def measure(request: Request[MeasurementOptions]) -> Measurement:
    options, listed = request.options, request.listed
    if request.prediction is None and not options.prediction_column:
        raise InputError(
            "The measurement task needs a prediction. Give a table with `case` and a column for each "
            "quantity, or name a column of the reference's own file with prediction_column=."
        )
    reference = read_sheet(request.reference, options, what="reference")
    source = request.reference if request.prediction is None else request.prediction
    prediction = read_sheet(source, options, what="prediction")
    found = choose_quantities(reference, prediction, listed.axes if listed else [], options)
    # Where the cohort table holds models too, none of them may make subgroups, whichever is being scored.
    models = prediction.amounts if listed and listed.source == prediction.name else []
    known = reference.cohort(listed, options, found.reference_columns)
    cohort = selected(known, listed, options, [*found.reference_columns, *models])

    truth = reference.values(found.reference_columns, cohort.cases)
    for column in np.compress(np.isnan(truth).all(axis=0), found.reference_columns):
        raise InputError(
            f"{reference.name}: {reference.table.heading(column)!r} is blank in every case of the cohort. "
            "Fill it in, or name the columns to score with reference_column=."
        )
    cohort, values = matched(cohort, ~np.isnan(truth), prediction, found.prediction_columns, options)
    study = Study(cohort, found.names, truth, values, options.for_quantities(found.distinct).with_median())
    measurement = study.measurement()
    return replace(
        measurement,
        notes=(
            *(doubts(study.quantities) or [note for own in study.quantities for note in own.notes()]),
            *measurement.notes,
            *([] if options.reference_column else unscored_notes(reference, prediction, found, cohort.axes)),
            *overlooked_patients(prediction.table, prediction.cases.tolist(), cohort),
        ),
        figures=tuple(figure for own in study.quantities for figure in own.figures()),
        files={"values.csv": _values_file(study)},
        model=model_of(prediction.table),
    )


def _values_file(study: Study) -> bytes:
    parts = [
        {"case": own.cases, "quantity": own.name, "reference": own.reference, "prediction": own.prediction}
        for own in study.quantities
    ]
    return csv_bytes(pd.concat(map(pd.DataFrame, parts)))


def _from_arrays(given: Inputs) -> nullcontext[Inputs]:
    return nullcontext(as_tables(as_rows(given), option="reference_column", default="value"))


def _view(request: ViewRequest[MeasurementOptions]) -> ShowCase:
    from cohortgate.tasks.measurement.view import open_view

    return open_view(request)


TASK = Task(
    name="measurement",
    version=1,
    options=MeasurementOptions,
    measure=measure,
    panel=MeasurementPanel,
    readers_in_columns=True,
    quick=True,
    view=_view,
    arrays=_from_arrays,
)
