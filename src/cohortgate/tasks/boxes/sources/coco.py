"""COCO's JSON: a reference, a list of results, or results with their own images and categories."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import repeat
from operator import contains
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import unique_ids
from cohortgate.formats.documents import read_json
from cohortgate.formats.tables import column_key, read_table
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.kernel import SCORED
from cohortgate.tasks.boxes.names import FileNames, before_roboflow, cases_named
from cohortgate.tasks.boxes.options import BoxOptions, Layout
from cohortgate.tasks.boxes.patients import patients_in_records
from cohortgate.tasks.boxes.sources.attributes import FLAGS, kinds_in, subgroups_in
from cohortgate.tasks.boxes.sources.records import (
    Detections,
    Reference,
    as_written,
    as_xywh,
    box_table,
    checked_sizes,
    coded,
    image_table,
    json_numbers,
    repeated,
    texts,
)
from cohortgate.tasks.boxes.transforms import NONE

_Entries = list[dict[str, Any]]
_BOX = "`bbox` is 4 numbers: x, y, width and height"
_SCORE = ("score", "confidence", "conf", "probability")
_ROTATED = "A box that CVAT rotated is read with its rotation."
_BY_FILE = "Results that have a `file_name` are matched to images by it, and not by `image_id`."


class _Annotations:
    """A file's annotations or results. There may be millions, so a key that none has is never looked up."""

    def __init__(self, document: Any, path: Path, needed: str | None = None) -> None:
        self.path, self.entries = path, _entries(document, "annotations", needed, path)
        self.keys = set[str]().union(*self.entries)
        self.attributes: _Entries = (
            [own if isinstance(own, dict) else {} for own in _column(self.entries, "attributes")]
            if "attributes" in self.keys
            else []
        )

    def where(self, row: int) -> str:
        """Name an annotation for messages. A COCO file is usually one long line."""
        entry = self.entries[row]
        return f"{self.path}, annotation {row + 1}" + (f" (id {entry['id']})" if "id" in entry else "")


def read_reference(path: Path, options: BoxOptions, listed: Collection[str] = ()) -> Reference:
    """Read COCO annotations. Cases are image ids, or file names if the cohort table `listed` those."""
    document = read_json(path, allow_nan=True)
    reference = _images(document, path, options, listed)
    annotations = _Annotations(document, path)
    entries, labels = annotations.entries, _categories(document, annotations)
    kinds, subgroups, notes = _attributes(annotations)
    columns = {
        "case": _looked_up(annotations, "image_id", {own: case for case, own in reference.ids.items()}),
        "kind": kinds,
        **_classes(annotations, labels),
        **({"object": texts([str(e["id"]) for e in entries])} if _all_have(entries, "id") else {}),
        **subgroups,
    }
    layout = options.reference_format or "xywh"
    numbers, turned = _boxes(annotations, layout)
    objects, dropped = box_table(numbers, layout, columns, annotations.where, options)
    return replace(
        reference,
        objects=objects,
        relative=layout == "yolo",
        labels=labels,
        numbering="coco",
        notes=(*notes, *_slant_notes(turned, "reference"), *dropped),
        layout=layout,
        patients=(
            *reference.patients,
            *patients_in_records(annotations.attributes, columns["case"].tolist()),
        ),
        corrections=(_ROTATED,) if turned.any() else (),
    )


def read_images(path: Path) -> Reference:
    """Read only the images of a COCO file, named by their files where they have any."""
    return _images(read_json(path, allow_nan=True), path, BoxOptions(), None)


def _images(document: Any, path: Path, options: BoxOptions, listed: Collection[str] | None) -> Reference:
    images = _entries(document, "images", "id", path)
    for image in images:
        image["id"] = _whole(image["id"])
    # COCO's own evaluation takes images, and an image's objects, in this order when scores or IoUs tie.
    images.sort(
        key=lambda image: (0, image["id"], "") if type(image["id"]) is int else (1, 0, str(image["id"]))
    )
    ids, files = [str(image["id"]) for image in images], _file_names(images)
    namings, known = [ids], set(files if listed is None else listed)
    for names in (files, [before_roboflow(name) for name in files]) if known else ():
        namings += [names, [PurePosixPath(name).stem for name in names]]
    cases = unique_ids(max(namings, key=lambda names: len(set(names) & known)), options, source=str(path))
    sizes = [
        [
            int(side) if isinstance(side, str) and side.isdecimal() and len(side) < 12 else side
            for side in map(image.get, ("width", "height"))
        ]
        for image in images
    ]

    def of_image(row: int) -> str:
        return f"{path}, image {ids[row]}"

    return Reference(
        str(path),
        image_table(
            cases, checked_sizes(json_numbers(sizes, of_image, "a size is two numbers", width=2), of_image)
        ),
        pd.DataFrame(),
        ids=dict(zip(cases, ids, strict=True)),
        files=dict(zip(cases, files, strict=False)),
        patients=patients_in_records(images, cases),
    )


def read_results(path: Path, document: Any, reference: Reference, options: BoxOptions) -> Detections:
    """Read COCO results. If they name their own files and categories, these are matched by name."""
    document = {"annotations": document} if isinstance(document, list) else document
    results = _Annotations(document, path, "image_id")
    images = _entries(document, "images", "id", path) if "images" in document else []
    labels = _categories(document, results)
    by_file = (reference.files or not reference.ids) and options.match_by != "id"
    files = _file_names(images) if by_file else []
    names = {str(_whole(image["id"])): name for image, name in zip(images, files, strict=False)}
    cases = _looked_up(results, "image_id", names or None)
    named, corrections = (
        _own_files(results.entries, cases, reference, options) if by_file and not names else ([], ())
    )
    columns = {
        "case": texts(named) if named else cases,
        "transform": repeated(NONE, len(cases)),
        "score": _scores(results),
        **_classes(results, labels),
    }
    layout = options.prediction_format or "xywh"
    numbers, turned = _boxes(results, layout)
    boxes, notes = box_table(numbers, layout, columns, results.where, options)
    return Detections(
        str(path),
        boxes,
        {NONE: columns["case"].unique().tolist()},
        relative=layout == "yolo",
        naming="file" if names or named else "id",
        numbering=None if labels else "coco",
        notes=(*_slant_notes(turned, "prediction"), *notes),
        layout=layout,
        patients=patients_in_records(images, [str(image["id"]) for image in images]),
        corrections=(*corrections, *([_ROTATED] if turned.any() else [])),
    )


def _own_files(
    entries: _Entries, ids: "pd.Series[Any]", reference: Reference, options: BoxOptions
) -> tuple[list[str], tuple[str, ...]]:
    """Return each result's `file_name`, if that says more than its id, and a correction if the two disagree.

    Ultralytics makes up `image_id` from the file's stem, so it may well be the id of another image.
    """
    if not all(isinstance(entry.get("file_name"), str) for entry in entries):
        return [], ()
    files = [unicodedata.normalize("NFC", entry["file_name"]) for entry in entries]
    own = reference.ids or {case: case for case in reference.images.index}
    by_id = cases_named(ids.unique().tolist(), own, reference.files, "id", options, source=reference.name)
    known = FileNames(reference.files or own)
    fits = [
        (by_id.get(image), known.cases(file)) for image, file in set(zip(ids.tolist(), files, strict=True))
    ]
    if all(case in cases if cases else case is None for case, cases in fits) or not any(
        cases for _, cases in fits
    ):
        return [], ()
    return files, (_BY_FILE,) if by_id else ()


def _scores(results: _Annotations) -> Floats:
    """Return the scores, which CVAT keeps among the attributes. They are all 1 where no result has any."""
    described = results.attributes
    for records, keys in ((results.entries, results.keys), (described, set[str]().union(*described))):
        for key in _SCORE:
            if key in keys:
                return json_numbers(_column(records, key), results.where, f"`{key}` must be a number")
    return np.ones(len(results.entries))


def _boxes(annotations: _Annotations, layout: Layout) -> tuple[Floats, Floats]:
    """Return the upright box around each annotation, and its rotation from 0 up to 180 degrees."""
    entries, described = annotations.entries, annotations.attributes
    numbers = json_numbers(_column(entries, "bbox"), annotations.where, _BOX, width=4)
    degrees = np.array(list(map(_rotation, entries, described))) if described else np.zeros(len(entries))
    if (turned := degrees != 0).any():
        with np.errstate(invalid="ignore", over="ignore"):
            boxes, angles = as_xywh(numbers[turned], layout), np.radians(degrees[turned])[:, None]
            cos, sin = np.abs(np.cos(angles)).round(15), np.sin(angles)
            sizes = cos * boxes[:, 2:] + sin * boxes[:, :1:-1]
            numbers[turned] = as_written(
                np.hstack([boxes[:, :2] + (boxes[:, 2:] - sizes) / 2, sizes]), layout
            )
    return numbers, degrees


def _rotation(entry: dict[str, Any], attributes: dict[str, Any]) -> float:
    """Return the angle by which CVAT turned a rectangle about its centre. An outline's box is upright."""
    degrees = attributes.get("rotation")
    is_angle = isinstance(degrees, int | float) and abs(degrees) < 1e6 and not entry.get("segmentation")
    return round(degrees % 180, 6) % 180 if is_angle and degrees else 0.0


def _slant_notes(degrees: Floats, side: str) -> list[str]:
    slanted = np.count_nonzero(degrees[degrees != 0] % 90)
    rectangles = counted(int(slanted), "rotated rectangle")
    note = f"The {side} has {rectangles} at a slant. Each is scored as the upright box around it."
    return [note] if slanted else []


def _column(entries: _Entries, key: str) -> list[Any]:
    return [entry.get(key) for entry in entries]


def _all_have(entries: _Entries, key: str) -> bool:
    return all(map(contains, entries, repeat(key)))


def _whole(value: Any) -> Any:
    """Return 1 for the id 1.0, as an array of floats writes it."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _attributes(annotations: _Annotations) -> tuple[NDArray[np.int64], dict[str, Any], tuple[str, ...]]:
    """Return each annotation's kind, and the subgroups in the `attributes` that labelling tools add."""
    entries, described = annotations.entries, annotations.attributes
    kinds = np.full(len(entries), SCORED)
    for key in (own for own in ("ignore", "iscrowd") if own in annotations.keys):
        for row, value in enumerate(_column(entries, key)):
            if value and value != "0":
                if value not in (1, "1"):
                    raise InputError(f"{annotations.where(row)}: `{key}` is {value!r}. Write 1 or 0.")
                kinds[row] = FLAGS[key]
    if not any(described):
        return kinds, {}, ()
    # Labels may spell one attribute in two ways. The column of numbers keeps the rows that have none.
    keys = {key: name for key in set[str]().union(*described) if (name := column_key(key))}
    rows = [
        {"#": row} | {keys[key]: own[key] for key in own if key in keys} for row, own in enumerate(described)
    ]
    cells = pd.DataFrame(rows, dtype=object).fillna("").map(str)
    table = read_table(cells, what=f"attributes in {annotations.path}")
    return np.maximum(kinds, kinds_in(table)), *subgroups_in(table, set(table.columns) - {"#", *FLAGS})


def _entries(document: Any, key: str, needed: str | None, path: Path) -> _Entries:
    entries = document.get(key) if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise InputError(f"{path} has no list of `{key}`. Give COCO's layout, with the reference first.")
    if set(map(type, entries)) <= {dict} and (not needed or _all_have(entries, needed)):
        return entries
    fits = [isinstance(entry, dict) and (not needed or needed in entry) for entry in entries]
    wanted = f"an object with `{needed}`" if needed else "an object"
    raise InputError(f"{path}, entry {fits.index(False) + 1} of `{key}`: {wanted} is needed. Correct it.")


def _file_names(images: _Entries) -> list[str]:
    """Return the images' file names, or an empty list unless each has its own."""
    names = [
        unicodedata.normalize("NFC", str(image.get("file_name") or "")).replace("\\", "/") for image in images
    ]
    return names if all(names) and len(set(names)) == len(names) else []


def _categories(document: dict[str, Any], annotations: _Annotations) -> dict[str, str]:
    path = annotations.path
    entries = _entries(document, "categories", "id", path) if "categories" in document else []
    ids = [str(_whole(entry["id"])) for entry in entries]
    names = [str(entry.get("name") or own) for entry, own in zip(entries, ids, strict=True)]
    # Roboflow adds a category 0 with no objects, which may have the name of a real one.
    used = (
        {str(_whole(own)) for own in _column(annotations.entries, "category_id")}
        if len(set(names)) < len(names)
        else ids
    )
    for values in (ids, [name for own, name in zip(ids, names, strict=True) if own in used]):
        if shared := [value for value, times in Counter(values).items() if times > 1]:
            raise InputError(f"{path}: several categories are called {listing(shared)}. Give each its own.")
    return dict(zip(ids, names, strict=True))


def _classes(annotations: _Annotations, labels: dict[str, str]) -> dict[str, Any]:
    if "category_id" not in annotations.keys:
        return {}
    return {"class": _looked_up(annotations, "category_id", labels or None)}


def _looked_up(annotations: _Annotations, key: str, known: dict[str, str] | None) -> "pd.Series[Any]":
    written = _column(annotations.entries, key)
    # As keys, 1, 1.0 and true are equal, so only a column of whole numbers can be spelled once for each.
    is_whole = set(map(type, written)) == {int}
    codes, distinct = pd.factorize(
        np.fromiter(written if is_whole else map(str, written), object, len(written))
    )
    values = list(map(str, distinct))
    # Arrays of floats that were written out make the id 1 into 1.0.
    ids = [value[:-2] if value.endswith(".0") and value not in (known or ()) else value for value in values]
    for code, value in enumerate(ids):
        if value == "None" or (known is not None and value not in known):
            raise InputError(
                f"{annotations.where(int(np.argmax(codes == code)))}: `{key}` is {value}, which the file "
                "does not list. Correct it."
            )
    return coded(codes, [known[value] if known else value for value in ids])
