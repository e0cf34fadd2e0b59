"""Read `metrics_3d.csv`: one row for each patient and class."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.tables import Table, read_table
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES

ROWS_FILE = "metrics_3d.csv"
_VOXELS = ("gt_voxels", "pred_voxels")
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


@dataclass(frozen=True)
class CaseRow:
    patient: str
    name: str
    split: str
    reference_voxels: int
    prediction_voxels: int
    values: Mapping[str, float | None]

    @property
    def missed(self) -> bool:
        return bool(self.reference_voxels and not self.prediction_voxels)

    @property
    def invented(self) -> bool:
        return bool(self.prediction_voxels and not self.reference_voxels)


def read_rows(path: Path, *, validation_only: bool) -> tuple[CaseRow, ...]:
    """Read the rows behind a run's figures: a course run's validation split, or all of a bundle's."""
    table = read_table(path, required=["patient", "class_name", *_VOXELS, *MEASURES])
    splits = [split.casefold() for split in table.text("split")] if "split" in table.columns else []
    if validation_only and len(set(splits)) > 1 and ("val" not in splits or "" in splits):
        raise InputError(
            f"{path}: the splits are {listing(map(repr, sorted(set(splits))))}, so it is unclear which rows "
            "are the validation set. Give every row its split, and write `val` for the validation rows."
        )
    patients, names = (_texts(table, column) for column in ("patient", "class_name"))
    voxels = [_voxels(table, column) for column in _VOXELS]
    values = {metric: _values(table, metric) for metric in MEASURES}

    only_val = validation_only and "val" in splits
    rows: dict[tuple[str, str], CaseRow] = {}
    for index, (patient, name) in enumerate(zip(patients, names, strict=True)):
        split = splits[index] if splits else ""
        if only_val and split != "val":
            continue
        if (patient, name) in rows:
            raise InputError(f"{table.where(index)}: {patient!r} has a second row for {name!r}. Keep one.")
        figures = {metric: column[index] for metric, column in values.items()}
        rows[patient, name] = CaseRow(patient, name, split, voxels[0][index], voxels[1][index], figures)
    return tuple(rows.values())


def _texts(table: Table, column: str) -> list[str]:
    return [_FORMULA_GUARD.sub("", text) for text in table.filled(column)]


def _voxels(table: Table, column: str) -> list[int]:
    counts = table.numbers(column).tolist()
    for index, count in enumerate(counts):
        if not (count >= 0 and count.is_integer()):
            raise InputError(
                f"{table.where(index)}: {column} is {table.text(column)[index]!r}, which is no count of "
                "voxels. Correct it, or evaluate the run again."
            )
    return [int(count) for count in counts]


def _values(table: Table, metric: str) -> list[float | None]:
    values = [None if math.isnan(value) else value for value in table.numbers(metric).tolist()]
    for index, value in enumerate(values):
        if value is not None and not MEASURES[metric].admits(value):
            raise InputError(
                f"{table.where(index)}: {metric} is {value:g}, but {MEASURES[metric].needed}. "
                "Correct it, or evaluate the run again."
            )
    return values
