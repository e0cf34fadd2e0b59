"""Lay out what was found as observations, as scored rows for the ranking metrics, and as `objects.csv`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.observations import SUBGROUP_ONLY, axes_of, subgroup_column
from cohortgate.core.rankings import positive_column, spell_outcomes
from cohortgate.formats.tables import csv_bytes
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.kernel import DEPICTION, IGNORED, SCORED
from cohortgate.tasks.boxes.study import BoxStudy
from cohortgate.tasks.boxes.transforms import NONE

_TRANSFORM, _CLASS, _SIZE = map(subgroup_column, ("transform", "class", "size"))


@dataclass(frozen=True, eq=False)
class BoxMatches:
    """What became of a study's objects and detections under one transform."""

    by_object: Mapping[str, tuple[NDArray[np.bool_], int]]
    """For each metric: every object's outcome, and the kind of object that counts."""
    by_image: Mapping[str, tuple[Floats, Floats]]
    """For each metric: every image's numerator and denominator."""
    details: Mapping[str, NDArray[Any]]
    """The columns of `objects.csv`."""
    marks: pd.DataFrame
    """The `image`, `label` and `score` of what is ranked, and the object that FROC has it `hit`, or -1."""
    outcomes: NDArray[np.int8]
    kept: pd.DataFrame
    """The detections at the threshold, with their `outcome` there and, for boxes, `false_mask`."""


def observations(
    study: BoxStudy, subgroups: pd.DataFrame, matches: Mapping[str, BoxMatches], main: str
) -> pd.DataFrame:
    cases = pd.Categorical(study.images.index)
    items = pd.Categorical(["", *_item_names(study.objects)])
    objects = pd.DataFrame({"case": cases.take(study.objects["image"].to_numpy()), "item": items[1:]})
    images = pd.DataFrame({"case": cases, "item": items.take(np.zeros(len(cases), np.intp))})
    kinds, by_transform = study.objects["kind"].to_numpy(), {}
    for transform, found in matches.items():
        described = pd.concat([objects, subgroups], axis=1) if transform == main else objects
        parts = [
            described.assign(metric=name, numerator=outcome.astype(np.float64), denominator=1.0)[
                kinds == kind
            ]
            for name, (outcome, kind) in found.by_object.items()
        ]
        parts += [
            images.assign(metric=name, numerator=n, denominator=d) for name, (n, d) in found.by_image.items()
        ]
        by_transform[transform] = pd.concat(parts)
    rows = _joined(by_transform, main)
    return rows.astype({column: subgroups[column].dtype for column in subgroups if column in rows})


def rankings(
    study: BoxStudy, subgroups: pd.DataFrame, matches: Mapping[str, BoxMatches], main: str
) -> pd.DataFrame:
    """Return the rows for AP and FROC: one for each object, which only counts it, and each mark."""
    objects = study.objects[study.objects["kind"] == SCORED]
    cases, classes = pd.Categorical(study.images.index), pd.Categorical(study.classes)
    by_transform, outcomes = {}, []
    for transform, found in matches.items():
        image, label = (
            np.concatenate([objects[column], found.marks[column]]) for column in ("image", "label")
        )
        rows = pd.DataFrame(
            {
                "case": cases.take(image),
                "curve": classes.take(label),
                "positives": (np.arange(len(image)) < len(objects)).astype(np.float64),
                "score": np.concatenate([np.zeros(len(objects)), found.marks["score"]]),
            }
        )
        if _CLASS in subgroups:
            rows[_CLASS] = rows["curve"].where(np.full(len(rows), transform == main))
        if _SIZE in subgroups:
            sizes = subgroups[_SIZE].cat.add_categories("").fillna("").array
            own = np.concatenate([objects.index, found.marks["hit"]])
            rows[positive_column("size")] = sizes.take(own, allow_fill=True)
        by_transform[transform] = rows
        outcomes += [np.zeros((len(objects), found.outcomes.shape[1]), np.int8), found.outcomes]
    return _joined(by_transform, main).assign(outcomes=spell_outcomes(np.vstack(outcomes)))


def object_sheet(
    study: BoxStudy, subgroups: pd.DataFrame, matches: Mapping[str, BoxMatches], cohort: Cohort
) -> bytes:
    """Return `objects.csv`, with a row for each transform and each object that is not ignored."""
    objects = study.objects
    sheet = objects[["case", "object", "class"]].assign(depiction=objects["kind"] == DEPICTION)
    if "split" in cohort.table:
        sheet.insert(2, "split", cohort.table["split"].reindex(objects["case"]).to_numpy())
    if "luma" in objects:
        sheet["mean_luma"] = objects["luma"]
    taken = {*sheet, *next(iter(matches.values())).details} - {"class"}
    for axis in axes_of(subgroups):
        sheet[subgroup_column(axis) if axis in taken else axis] = subgroups[subgroup_column(axis)]
    parts: Sequence[pd.DataFrame] = [
        sheet.assign(transform=transform, **found.details)[objects["kind"] < IGNORED]
        for transform, found in matches.items()
    ]
    return sheet_bytes(pd.concat(parts))


def sheet_bytes(table: pd.DataFrame) -> bytes:
    """Return a list of objects or marks as CSV. Values that repeat are spelled once, as categories."""
    repeating = [*table.select_dtypes(bool), *table.filter(["case", "class"])]
    return csv_bytes(
        table.astype(dict.fromkeys(repeating, "category") | dict.fromkeys(table.filter(["object"]), "str"))
    )


def _item_names(objects: pd.DataFrame) -> "pd.Series[str]":
    """Return the objects' ids, numbering those that a reference repeats within an image."""
    ids, keys = objects["object"], ["image", "kind", "object"]
    if not (repeated := objects.duplicated(keys)).any():
        return ids
    numbers = objects.groupby(keys).cumcount() + 1
    return ids.mask(repeated, ids.astype("str") + " #" + numbers.astype("str"))


def _joined(by_transform: Mapping[str, pd.DataFrame], main: str) -> pd.DataFrame:
    rows = pd.concat(by_transform.values(), ignore_index=True)
    if list(by_transform) == [main] == [NONE]:
        return rows
    codes = np.repeat(np.arange(len(by_transform)), [len(part) for part in by_transform.values()])
    transforms = pd.Categorical(list(by_transform)).take(codes)
    rows[_TRANSFORM], rows[SUBGROUP_ONLY] = transforms, transforms != main
    return rows
