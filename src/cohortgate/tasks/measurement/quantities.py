"""Choose the columns to score, and pair the reference's with the prediction's."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.metric import RESERVED_NAMES
from cohortgate.core.ordering import natural
from cohortgate.tasks.measurement.options import MeasurementOptions
from cohortgate.tasks.measurement.sheet import Sheet


class Quantities(NamedTuple):
    """Three lists in one order. Repeated readings of a quantity have one name."""

    names: list[str]
    reference_columns: list[str]
    prediction_columns: list[str]

    @property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.names))


def choose_quantities(
    reference: Sheet, prediction: Sheet, axes: Collection[str], options: MeasurementOptions
) -> Quantities:
    """Pair the columns that the options name, or else those of one name. `axes` are the cohort table's."""
    ours, theirs = options.reference_column, options.prediction_column
    if ours is None and theirs:
        ours = [own for own in reference.amounts if own not in theirs] or reference.amounts
    elif ours is None:
        shared = (own for own in reference.numeric if own in prediction.table.columns)
        ours = sorted(
            (own for own in shared if not _describes(own, reference, prediction, axes)), key=natural
        )
    if not ours:
        raise InputError(
            f"{reference.name} and {prediction.name} share no column of numbers. The first has "
            f"{_headings(reference)}, and the second {_headings(prediction)}. Name the two to compare with "
            "reference_column=HEADING prediction_column=HEADING."
        )
    theirs = theirs or ours
    if len(ours) != len(theirs):
        raise InputError(
            f"prediction_column names {counted(len(theirs), 'column')}, for {listing(ours)} of "
            f"{reference.name}. Name as many with reference_column=, in the same order. Score each model "
            "on its own."
        )
    reference.require(ours, "reference_column")
    prediction.require(theirs, "prediction_column")
    return Quantities(quantity_names(ours, options), ours, theirs)


def quantity_names(columns: Sequence[str], options: MeasurementOptions) -> list[str]:
    """Return each column's quantity: its own name, or what repeats such as `mini1` and `mini2` share."""
    stem = os.path.commonprefix(list(columns)).rstrip("0123456789 _-.") or "value"  # noqa: RUF071
    names = [stem] * len(columns) if options.repeats else list(columns)
    if taken := sorted(RESERVED_NAMES.intersection(names)):
        raise InputError(
            f"{taken[0]!r} is reserved for metrics over all quantities, so it cannot name one of them. "
            f"Rename the column, or pass columns={{NAME:{taken[0]}}}."
        )
    return names


def unscored_notes(
    reference: Sheet, prediction: Sheet, found: Quantities, axes: Collection[str]
) -> list[str]:
    """Name the columns of numbers that only one side has, since a model may have left a quantity out."""
    return [
        f"Only the {side} has {listing(alone)}, which {'is' if len(alone) == 1 else 'are'} not scored."
        for side, own, other in (("reference", reference, prediction), ("prediction", prediction, reference))
        if (alone := [c for c in own.numeric if c not in (*other.table.columns, *axes, *found[1], *found[2])])
    ]


def _describes(column: str, reference: Sheet, prediction: Sheet, axes: Collection[str]) -> bool:
    """Return whether both sides merely repeat a subgroup, such as `male`."""
    if column not in prediction.numeric or not (column in axes or reference.is_flag(column)):
        return False
    cases = reference.cases.intersection(prediction.cases).tolist()
    return np.array_equal(
        reference.values([column], cases), prediction.values([column], cases), equal_nan=True
    )


def _headings(sheet: Sheet) -> str:
    return listing(repr(sheet.table.heading(column)) for column in sheet.numeric) or "none"
