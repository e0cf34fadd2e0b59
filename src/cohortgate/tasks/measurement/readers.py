"""Several readers' measurements: a file for each reader, or a column for each in one file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.ordering import natural
from cohortgate.core.panel import (
    REFERENCE,
    Measured,
    Pairing,
    PanelRequest,
    joint_cohort,
    of_reference,
    paired_cases,
)
from cohortgate.core.task import Measurement
from cohortgate.formats.reader_files import write_reference_table
from cohortgate.stats.sums import Floats, defined_mean
from cohortgate.tasks.measurement.options import MeasurementOptions
from cohortgate.tasks.measurement.plausibility import doubts
from cohortgate.tasks.measurement.quantities import quantity_names
from cohortgate.tasks.measurement.sheet import Sheet, read_sheet, selected
from cohortgate.tasks.measurement.study import Study, matched

_VALUE = "value"
"""The quantity of a table whose columns are the readers."""


class MeasurementPanel:
    """Each reader is held to the mean of the others."""

    rule = "The reference is the mean of those other readers who measured the case."

    def __init__(self, request: PanelRequest[MeasurementOptions]) -> None:
        options, listed = request.options, request.listed
        if options.repeats:
            raise InputError("agreement takes one reading from each reader. Leave out repeats=.")
        sheets = {
            name: read_sheet(source, options, what=f"table of reader {name}")
            for name, source in request.readers.items()
        }
        self._model = None if request.model is None else read_sheet(request.model, options, what="prediction")
        self._in_columns = len(sheets.keys() - {REFERENCE}) == 1
        truth = sheets.pop(REFERENCE, None) if self._in_columns else None
        columns = _columns(list(sheets.values()), listed.axes if listed else [], options)
        self._names = [_VALUE] if self._in_columns else quantity_names(columns, options)
        self._options = options.for_quantities(self._names)

        scored = [*columns, *(options.prediction_column or ())]
        true_column = _true_column(truth, listed.axes if listed else []) if truth else []
        scored += true_column
        tables = [*sheets.values(), *filter(None, [truth])]
        known = joint_cohort([own.cohort(listed, options, scored) for own in tables])
        self.cohort = selected(known, listed, options, scored)
        cases = self.cohort.cases
        self._values: dict[str, Floats] = {name: own.values(columns, cases) for name, own in sheets.items()}
        if self._in_columns:
            (values,) = self._values.values()
            self._values = {column: values[:, [at]] for at, column in enumerate(columns)}
        if truth:
            self._values = {REFERENCE: truth.values(true_column, cases), **self._values}
        self.cases = {
            name: [cases[row] for row in np.flatnonzero(~np.isnan(own).all(axis=1))]
            for name, own in self._values.items()
        }

    def measure(self, pairings: Sequence[Pairing]) -> Measured:
        values: dict[str | None, Floats] = dict(self._values.items())
        notes: list[str] = []
        if self._model:
            wanted = np.sum([~np.isnan(own) for own in self._values.values()], axis=0) > 1
            wanted &= self.cohort.table.index.isin(paired_cases(pairings))[:, None]
            bare, columns = replace(self.cohort, notes=()), self._model_columns(self._model)
            noted, values[None] = matched(bare, wanted, self._model, columns, self._options)
            notes += noted.notes
        measurements: list[Measurement] = []
        for voters, reader, cohort, answered_by in pairings:
            rows = self.cohort.table.index.get_indexer(cohort.table.index)
            # The model is scored on just the values on which the reader whom it stands in for is.
            blank = np.isnan([self._values[name] for name in answered_by]).any(axis=0)
            reference = np.where(blank, np.nan, self._mean(voters))[rows]
            options = self._options if reader is None else of_reference(self._options)
            study = Study(cohort, self._names, reference, values[reader][rows], options)
            measurements.append(study.measurement())
        everyone = self._mean(list(self._values))
        for reader, own in values.items():
            others = self._mean([name for name in self._values if name != reader]) if reader else everyone
            found = doubts(Study(self.cohort, self._names, others, own, self._options).quantities)
            notes += [f"{f'Reader {reader}' if reader else 'The model'}: {note}" for note in found]
        by_quantity = {
            name: pd.DataFrame({r: own[:, at] for r, own in self._values.items()}, self.cohort.table.index)
            for at, name in enumerate(self._names)
        }
        return Measured(measurements, notes, [0] * len(pairings), by_quantity)

    def ratings(self) -> Mapping[str, pd.DataFrame]:
        return {}

    def write_majority(self, path: Path) -> list[str]:
        means = rounded(self._mean(list(self._values)).T.tolist())
        write_reference_table(path, self.cohort, dict(zip(self._names, means, strict=True)))
        return []

    def _mean(self, readers: Sequence[str]) -> Floats:
        return defined_mean(np.array([self._values[name] for name in readers]), axis=0)

    def _model_columns(self, model: Sheet) -> list[str]:
        alone = self._in_columns and len(model.numeric) == 1
        columns = self._options.prediction_column or (model.numeric if alone else self._names)
        if len(columns) != len(self._names):
            raise InputError(f"prediction_column must name one column for each of {listing(self._names)}.")
        model.require(columns, "prediction_column")
        return columns


def _true_column(reference: Sheet, axes: Sequence[str]) -> list[str]:
    """Return the reference's column, where the readers are the columns of one table."""
    columns = [column for column in reference.amounts if column not in axes]
    if len(columns) != 1:
        raise InputError(
            f"{reference.name} has {listing(columns) or 'no column of numbers'}, but the readers' table has "
            "one quantity. Keep one column of numbers in it, or give a file for each reader."
        )
    return columns


def _columns(sheets: Sequence[Sheet], axes: Sequence[str], options: MeasurementOptions) -> list[str]:
    """Return the quantities of several tables, or the readers of a single one."""
    first, alone = sheets[0], len(sheets) == 1
    model = (options.prediction_column or []) if alone else []
    columns = options.reference_column or sorted(
        {column for own in sheets for column in own.amounts if column not in model and column not in axes},
        key=natural,
    )
    for own in sheets:
        own.require(columns, "reference_column")
    if len(columns) < 1 + alone:
        wanted = "a column of numbers for each of two readers or more" if alone else "a column of numbers"
        raise InputError(
            f"{first.name} needs {wanted}, and has {listing(columns) or 'none'}. Name them with "
            "reference_column=[...], or give a file for each reader."
        )
    if both := [column for column in columns if column in model]:
        raise InputError(
            f"{both[0]!r} is both a reader and the model, who would agree by definition. Leave it out of "
            "the readers."
        )
    return columns
