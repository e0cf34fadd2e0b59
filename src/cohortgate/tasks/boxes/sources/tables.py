"""Tables with a row for each box, in a declared format, or for each 3D centre, as LUNA16 has them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import NOT_AXES
from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import is_like_patient, spell_ids, spell_patients
from cohortgate.formats.tables import (
    MissingColumnsError,
    Table,
    TableSource,
    model_of,
    one_system,
    read_table,
)
from cohortgate.formats.tables.patients import patients_in_table
from cohortgate.formats.tables.table import missing_columns
from cohortgate.tasks.boxes.options import BoxOptions, Layout
from cohortgate.tasks.boxes.sources.attributes import FLAGS, kinds_in, subgroups_in
from cohortgate.tasks.boxes.sources.records import (
    CENTRE,
    SIZE,
    Detections,
    Reference,
    box_table,
    checked_sizes,
    image_table,
    texts,
    valid_rows,
)
from cohortgate.tasks.boxes.transforms import NONE, Transform

IMAGE_COLUMNS = ("case", "imageid", "image_id", "seriesuid", "image", "file_name", "filename")
_CLASS = ("class", "class_name", "category", "category_name", "label", "class_id", "category_id")
_SCORE = ("score", "probability", "confidence")
_DIAMETER, _IMAGE_SIZE = ("diameter_mm", "diameter", "radius_mm", "radius"), ("image_width", "image_height")
_LEFT, _TOP = ("x", "x1", "xmin", "x_min", "left"), ("y", "y1", "ymin", "y_min", "top")
_WIDTH, _HEIGHT = ("w", "width"), ("h", "height")
_CENTRED = (("cx", "x_center", "x"), ("cy", "y_center", "y"), _WIDTH, _HEIGHT)
_COLUMNS: dict[Layout | None, Sequence[Sequence[str]]] = {
    "xywh": (_LEFT, _TOP, _WIDTH, _HEIGHT),
    "xyxy": (_LEFT, _TOP, ("x2", "xmax", "x_max", "right"), ("y2", "ymax", "y_max", "bottom")),
    "cxcywh": _CENTRED,
    "yolo": _CENTRED,
    None: (("coordx", "x"), ("coordy", "y"), ("coordz", "z")),
}
_UNMEASURED_MM = 10.0
"""What LUNA16 takes a diameter of -1 to mean."""


def read_reference(source: TableSource, options: BoxOptions) -> Reference:
    whole, key = read_by_image(source, "reference table")
    cases = np.array(spell_ids(whole.filled(key), options, source=whole.name), object)
    layout, shape = _shape(whole, options.reference_format, "reference")
    filled = _has_box(whole, shape)
    table = whole.rows(filled)
    diameter = [column_among(table, _DIAMETER)] if layout is None else []
    found = {"class": _find_column(table, _CLASS), "object": _find_column(table, ["object"])}
    named = {role: column for role, column in found.items() if column}
    used = {key, *shape, *diameter, *_CLASS, *named.values(), *FLAGS, *NOT_AXES, *_IMAGE_SIZE}
    subgroups, notes = subgroups_in(table, set(table.columns) - used)
    columns = {"case": texts(cases[filled]), "kind": kinds_in(table), **subgroups}
    columns |= {role: _names(table, own) for role, own in named.items()}
    objects, dropped = _rows(table, layout, [*shape, *diameter], columns, options)
    images = images_in(whole, cases, _IMAGE_SIZE, options)
    return Reference(
        whole.name,
        images,
        objects,
        False,
        layout == "yolo",
        notes=(*notes, *dropped),
        unmatched=_unmatched(table, cases[filled], set(table.columns) - used),
        labels=_numbered(table, named["class"]) if "class" in named and options.labels is None else {},
        layout=layout,
        patients=patients_in_table(whole, cases),
    )


def read_results(source: TableSource, reference: Reference, options: BoxOptions) -> Detections:
    whole, key = read_by_image(source, "prediction table")
    whole = one_system(one_system(whole, "model", options.model), "setting", options.setting)
    layout, shape = _shape(whole, options.prediction_format, "prediction")
    cases = whole.filled(key)
    transforms = (
        whole.filled("transform") if "transform" in whole.columns else np.full(len(whole), NONE, object)
    )
    for name in set(transforms):
        try:
            Transform.named(name)
        except ValueError as error:
            raise InputError(f"{whole.where(int(np.argmax(transforms == name)))}: {error}.") from None
    filled = _has_box(whole, shape)
    table, score = whole.rows(filled), _find_column(whole, _SCORE)
    label = _class_column(table, () if options.prediction_labels else set(reference.objects.get("class", ())))
    used = {key, *shape, score, *_CLASS, "model", "setting", "transform", *NOT_AXES, *_IMAGE_SIZE}
    unused = set(table.columns) - used
    if score is None and (numeric := [own for own in sorted(unused) if _may_be_scores(table, own)]):
        raise _lacking(
            table, "score", f"The scores may be in {listing(numeric)}. If there are none, add a `score` of 1."
        )
    columns = {
        "case": texts(cases[filled]),
        "transform": texts(transforms[filled]),
        "score": table.numbers(score) if score else np.ones(len(table)),
        **({"class": _names(table, label)} if label else {}),
    }
    boxes, notes = _rows(table, layout, shape, columns, options)
    seen = {name: list(dict.fromkeys(cases[transforms == name])) for name in set(transforms) or {NONE}}
    return Detections(
        table.name,
        boxes,
        seen,
        relative=layout == "yolo",
        notes=notes,
        unmatched=_unmatched(table, cases[filled], unused),
        model=model_of(whole),
        layout=layout,
        patients=patients_in_table(whole, cases),
    )


def read_by_image(source: TableSource, what: str) -> tuple[Table, str]:
    """Read a table, and return it with the name of its column of images."""
    for key in IMAGE_COLUMNS:
        with suppress(MissingColumnsError):
            return read_table(source, required=[key], what=what), key
    return read_table(source, required=["case"], what=what), "case"


def column_among(table: Table, names: Sequence[str]) -> str:
    if (found := _find_column(table, names)) is None:
        raise _lacking(
            table,
            names[0],
            f"It may also be called {listing(names[1:])}. Check that reference_format= and "
            "prediction_format= fit the columns.",
        )
    return found


def _lacking(table: Table, column: str, advice: str) -> InputError:
    error = missing_columns(table.name, [column], [table.heading(own) for own in table.columns])
    error.args = (f"{error} {advice}",)
    return error


def _may_be_scores(table: Table, column: str) -> bool:
    if column in ("id", "area") or is_like_patient(column):
        return False
    try:
        return not np.isnan(table.numbers(column)).all()
    except InputError:
        return False


def _class_column(table: Table, known: Collection[str]) -> str | None:
    """Return the column of classes: of several, the first that has one of the reference's."""
    columns = [own for own in _CLASS if own in table.columns]
    shared = (
        own for own in columns if table.text(own).all() and not set(_names(table, own)).isdisjoint(known)
    )
    return next(shared, columns[0]) if len(columns) > 1 else _find_column(table, _CLASS)


def _numbered(table: Table, column: str) -> dict[str, str]:
    """Return the name of each class number, where a table has both, as VinDr's has."""
    names = _names(table, column).tolist()
    for other in _CLASS:
        if other in table.columns and table.text(other).all() and not any(map(str.isdecimal, set(names))):
            pairs = set(zip(_names(table, other).tolist(), names, strict=True))
            labels = dict(sorted(pairs))
            alike = {(number, name.casefold()) for number, name in pairs}
            if len(labels) == len(alike) and all(map(str.isdecimal, labels)):
                return labels
    return {}


def _find_column(table: Table, names: Sequence[str]) -> str | None:
    return next((name for name in names if name in table.columns), None)


def _names(table: Table, column: str) -> "pd.Series[Any]":
    """Return a column of names, with 1 for the 1.0 that pandas writes in a column that has a blank."""
    names = table.filled(column)
    return texts([name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name for name in names])


def _unmatched(
    table: Table, cases: NDArray[np.object_], columns: set[str]
) -> dict[str, set[tuple[str, str]]]:
    return {
        column: set(zip(cases, table.text(column), strict=True))
        for column in sorted(columns - {"id", "area"})
    }


def _shape(table: Table, layout: Layout | None, side: str) -> tuple[Layout | None, list[str]]:
    """Return the format, which is None for centres, and the columns that it reads."""
    if layout is None and not _find_column(table, _COLUMNS[None][2]):
        raise InputError(
            f"{table.name}: say what the four numbers of a box mean, as a wrong guess would go unnoticed. "
            f"Pass {side}_format=xywh (left, top and size), xyxy (two corners), cxcywh (centre and size) or "
            "yolo (cxcywh as fractions of the image's size)."
        )
    return layout, [column_among(table, names) for names in _COLUMNS[layout]]


def _has_box(table: Table, shape: Sequence[str]) -> NDArray[np.bool_]:
    """Return which rows have coordinates. A row with none lists an image that has no box."""
    return np.asarray(np.logical_or.reduce([table.text(column) != "" for column in shape]), np.bool_)


def _rows(
    table: Table, layout: Layout | None, shape: Sequence[str], columns: dict[str, Any], options: BoxOptions
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    numbers = np.column_stack([table.numbers(column) for column in shape])
    if layout is not None:
        return box_table(numbers, layout, columns, table.where, options)
    centres, faults = pd.DataFrame(columns | dict(zip(CENTRE, numbers.T, strict=False))), {}
    if len(shape) > len(CENTRE):
        diameters = numbers[:, 3] * (2 if shape[3].startswith("radius") else 1)
        centres["diameter"] = np.where(numbers[:, 3] == -1, _UNMEASURED_MM, diameters)
        faults["has no positive diameter"] = centres["diameter"].to_numpy() <= 0
    return valid_rows(centres, numbers, faults, table.where, options)


def images_in(
    table: Table, cases: NDArray[np.object_], sides: Sequence[str], options: BoxOptions
) -> pd.DataFrame:
    """Return each image's size, patient and split, on which its rows must agree."""
    rows = image_table(cases)
    if _find_column(table, sides):
        rows[SIZE] = checked_sizes(np.column_stack([table.numbers(side) for side in sides]), table.where)
    for column in NOT_AXES:
        if column in table.columns and table.text(column).any():
            rows[column] = np.array(spell_patients(table.filled(column), options), object)
    again = rows.index.duplicated()
    if len(odd := np.flatnonzero(again & ~rows.reset_index().duplicated().to_numpy())):
        raise InputError(
            f"{table.where(odd[0])}: the image {cases[odd[0]]!r} has another size, patient or split than in "
            "an earlier row. Make them agree."
        )
    return rows[~again]
