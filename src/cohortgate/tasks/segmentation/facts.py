"""What a bundle says of one case without any file being read: its classes, and their sizes."""

import io
from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from cohortgate.core.views import REFERENCE, Fact, Side
from cohortgate.formats.tables.writing import as_cell
from cohortgate.report.wording import figure
from cohortgate.tasks.segmentation.figures import in_words
from cohortgate.tasks.segmentation.options import SegmentationOptions

_UNITS = {"ml": "mL", "mm2": "mm²"}


class Bundle:
    """One side's stored tables, to be asked about single cases."""

    def __init__(self, side: Side[SegmentationOptions]) -> None:
        self.side = side
        families = (name.partition("/") for name in side.result.declarations)
        self.classes = [name for family, _, name in families if family == "dice" and name != "fg"]

    def is_predicted(self, case: str) -> bool:
        return self.side.case(case)["status"] == "scored"

    @cached_property
    def labels(self) -> dict[str, int]:
        """The label of each class, which is negative for a region."""
        options, table = self.side.options, self._table("metrics_3d.csv")
        stored = {} if table is None else dict(zip(table["class_name"], table["class_idx"], strict=True))
        found = {name: stored.get(as_cell(name), name) for name in self.classes}
        named = {options.name(label): label for label in options.names}
        return {name: int(number) for name, number in found.items() if number.isdecimal()} | named

    def sizes(self, case: str, name: str) -> tuple[float, float, str] | None:
        """Return a class's size in the reference and in the prediction, and the unit of both."""
        if (at := self._sizes.get((as_cell(case), as_cell(name)))) is None:
            return None
        row = self._size_table.iloc[at]
        suffix = next((own for own in _UNITS if row.get(f"reference_{own}")), "voxels")
        return (
            float(row[f"reference_{suffix}"]),
            float(row[f"prediction_{suffix}"]),
            _UNITS.get(suffix, suffix),
        )

    def values(self, case: str, family: str) -> dict[str, float]:
        """Return each class's value of a metric, such as `dice`, where the case has one."""
        sums = {f"{family}/{name}": [0.0, 0.0] for name in self.classes}
        for row in self.side.observed(case):
            if own := sums.get(row.metric):
                own[0] += row.numerator
                own[1] += row.denominator
        return {
            name: part / whole
            for name, (part, whole) in zip(self.classes, sums.values(), strict=True)
            if whole
        }

    @cached_property
    def _size_table(self) -> pd.DataFrame:
        if (table := self._table("volumetry.csv")) is not None:
            return table
        # The first release counted only voxels.
        names = {"patient": "case", "class_name": "class"}
        names |= {"gt_voxels": "reference_voxels", "pred_voxels": "prediction_voxels"}
        table = self._table("metrics_3d.csv")
        return pd.DataFrame(columns=["case", "class"]) if table is None else table.rename(columns=names)

    @cached_property
    def _sizes(self) -> dict[tuple[str, str], int]:
        table = self._size_table
        return {key: at for at, key in enumerate(zip(table["case"], table["class"], strict=True))}

    def _table(self, name: str) -> pd.DataFrame | None:
        if name not in self.side.files:
            return None
        return pd.read_csv(io.BytesIO(self.side.files[name]), dtype=str, keep_default_na=False)


def chosen_class(bundles: Sequence[Bundle], case: str, metric: str) -> str | None:
    """Return the class that a metric names or, for one over several classes, the class most behind it.

    Between two sides, that is the class that moved furthest in the way that the case did. Otherwise it is
    the worst.
    """
    last = bundles[-1]
    family, _, name = metric.removeprefix("cases_with_").partition("/")
    if any(name in own.classes for own in bundles):
        return name
    family = family if last.values(case, family) else "dice"
    values = last.values(case, family)
    if name == "fg":
        foreground = [own.partition("/")[2] for own in last.side.result.declarations["dice/fg"].components]
        values = {own: values[own] for own in foreground if own in values} or values
    if not values:
        return next((own for bundle in bundles for own in bundle.values(case, "dice")), None)
    sign = -1 if last.side.result.declarations[f"{family}/{next(iter(values))}"].direction == "higher" else 1
    before = bundles[0].values(case, family) if len(bundles) == 2 else {}
    losses = {own: sign * (value - before.get(own, value)) for own, value in values.items()}
    way = -1 if sum(losses.values()) < 0 else 1
    return max(values, key=lambda own: (way * losses[own], sign * values[own]))


def size_facts(bundles: Sequence[Bundle], case: str, name: str | None) -> tuple[Fact, ...]:
    """Return what the reference and each side give as the size of a class."""
    if name is None:
        return ()
    values, unit = {}, ""
    for bundle in bundles:
        if sizes := bundle.sizes(case, name):
            expected, predicted, unit = sizes
            values[REFERENCE] = _size(expected, unit) if expected else "absent"
            values[bundle.side.name] = _size(predicted, unit) if predicted else "not predicted"
        elif name not in bundle.classes:
            values[bundle.side.name] = "not predicted"
        if not bundle.is_predicted(case):
            values[bundle.side.name] = "no prediction"
    quantity = {"mL": "Volume", "mm²": "Area"}.get(unit, "Size")
    return (Fact(f"{quantity} of {in_words(name)}", values),) if values else ()


def _size(amount: float, unit: str) -> str:
    return f"{amount:,.0f} voxels" if unit == "voxels" else f"{figure(amount)} {unit}"
