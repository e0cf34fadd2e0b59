"""Turn both sides' values into a measurement."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.hashing import digest, rounded
from cohortgate.core.task import Measurement
from cohortgate.results.paired_values import PairedValues
from cohortgate.stats.sums import Floats, Mask
from cohortgate.tasks.measurement.options import MeasurementOptions
from cohortgate.tasks.measurement.sheet import Sheet

_REMEDY = "Add them, or pass missing=empty to count each as a large error."


@dataclass(frozen=True, eq=False)
class Study:
    """The values of a cohort's cases (the rows), with a column for each of `names`. NaN is blank."""

    cohort: Cohort
    names: Sequence[str]
    reference: Floats
    prediction: Floats
    options: MeasurementOptions

    @cached_property
    def missing(self) -> Mask:
        """The values that the reference has, and the prediction lacks."""
        return np.isnan(self.prediction) & ~np.isnan(self.reference)

    @cached_property
    def quantities(self) -> list[PairedValues]:
        return [self._paired(name) for name in dict.fromkeys(self.names)]

    def measurement(self) -> Measurement:
        cases, quantities = self.cohort.cases, self.quantities
        order = np.argsort(self.names, kind="stable")
        reference, prediction = (_hashes(side[:, order], cases) for side in (self.reference, self.prediction))
        complete = set(cases).difference(_marked(cases, self.missing))
        declarations = {name: metric for own in quantities for name, metric in own.declarations().items()}
        return Measurement(
            options=self.options,
            cohort=self.cohort,
            declarations=declarations,
            rows=pd.concat([own.rows() for own in quantities], ignore_index=True),
            reference_hashes=reference,
            prediction_hashes={case: prediction[case] for case in cases if case in complete},
            notes=tuple(self._gap_notes()),
            may_be_undefined=declarations.keys(),
        )

    def _paired(self, name: str) -> PairedValues:
        columns = [at for at, own in enumerate(self.names) if own == name]
        readings = np.repeat([f"reading {n + 1}" for n in range(len(columns))], len(self.reference))
        return PairedValues(
            name,
            self.cohort.cases * len(columns),
            self.cohort.patients * len(columns),
            self.reference[:, columns].T.ravel(),
            self.prediction[:, columns].T.ravel(),
            unit=self.options.unit_of(name),
            tolerance=self.options.tolerance_of(name),
            items=readings.tolist() if len(columns) > 1 else None,
            missing=self.missing[:, columns].T.ravel(),
        )

    def _gap_notes(self) -> list[str]:
        notes = []
        for own in self.quantities:
            if len(blank := np.unique(np.array(own.cases)[np.isnan(own.reference)])):
                notes.append(
                    f"The reference has no {own.name} for {counted(len(blank), 'case')}, which its metrics "
                    f"leave out: {listing(blank, limit=5)}."
                )
            if own.missing is not None and own.missing.any():
                size = f"{own.penalty:.4g} {own.unit}".strip()
                notes.append(
                    f"Each missing {own.name} counts as an error of {size}: twice the model's largest, plus "
                    "the span of the reference."
                )
        return notes


def matched(
    cohort: Cohort, wanted: Mask, sheet: Sheet, columns: Sequence[str], options: MeasurementOptions
) -> tuple[Cohort, Floats]:
    """Return the cohort with notes, and the model's values. It must give those `wanted`, or be `missing`."""
    values = sheet.values(columns, cohort.cases)
    lacking = np.isnan(values) & wanted
    blank = lacking & cohort.table.index.isin(sheet.cases)[:, None]
    if blank.any() and options.missing == "error":
        row, column = np.argwhere(blank)[0]
        place = sheet.table.where(sheet.cases.tolist().index(cohort.cases[row]))
        cases = _marked(cohort.cases, blank)
        raise InputError(
            f"{place}: {sheet.table.heading(columns[column])!r} has no value. Predictions are blank for "
            f"{counted(len(cases), 'case')}: {listing(cases)}. {_REMEDY}"
        )
    predicted = {*sheet.cases, *cohort.cases}.difference(_marked(cohort.cases, lacking))
    return cohort.match(predicted, options, source=sheet.name, remedy=_REMEDY), values


def _marked(cases: Sequence[str], marks: Mask) -> list[str]:
    """Return the cases whose row has any mark."""
    return [cases[row] for row in np.flatnonzero(marks.any(axis=1)).tolist()]


def _hashes(values: Floats, cases: Sequence[str]) -> dict[str, str]:
    return {case: digest(rounded(row)) for case, row in zip(cases, (values + 0.0).tolist(), strict=True)}
