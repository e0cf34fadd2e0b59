"""COCO's JSON: a reference, a list of results, or results with their own images and categories."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import unique_ids
from cohortgate.formats.documents import read_json
from cohortgate.formats.json_columns import read_json_columns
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
    Where,
    as_written,
    as_xywh,
    box_table,
    checked_sizes,
    image_table,
    json_numbers,
    texts,
)
from cohortgate.tasks.boxes.transforms import NONE

_Entries = list[dict[str, Any]]
_BOX = "`bbox` is 4 numbers: x, y, width and height"
_SCORE = ("score", "confidence", "conf", "probability")
_ROTATED = "A box that CVAT rotated is read with its rotation."
_BY_FILE = "Results that have a `file_name` are matched to images by it, and not by `image_id`."


def read_reference(path: Path, options: BoxOptions, listed: Collection[str] = ()) -> Reference:
    """Read COCO annotations. Cases are image ids, or file names if the cohort table `listed` those."""
    document = read_json(path, allow_nan=True)
    reference = _images(document, path, options, listed)
    entries = _entries(document, "annotations", [], path)
    where, labels = _where(path, entries), _categories(document, entries, path)
    described = [_attributes_of(entry) for entry in entries]
    kinds, subgroups, notes = _attributes(entries, described, path)
    columns = {
        "case": _looked_up(entries, "image_id", {own: case for case, own in reference.ids.items()}, where),
        "kind": kinds,
        **_classes(entries, labels, where),
        **({"object": texts([str(e["id"]) for e in entries])} if all("id" in e for e in entries) else {}),
        **subgroups,
    }
    layout = options.reference_format or "xywh"
    numbers, turned = _boxes(entries, layout, where)
    objects, dropped = box_table(numbers, layout, columns, where, options)
    return replace(
        reference,
        objects=objects,
        relative=layout == "yolo",
        labels=labels,
        numbering="coco",
        notes=(*notes, *_slant_notes(turned, "reference"), *dropped),
        layout=layout,
        patients=(*reference.patients, *patients_in_records(described, columns["case"].tolist())),
        corrections=(_ROTATED,) if turned.any() else (),
    )


def read_images(path: Path) -> Reference:
    """Read only the images of a COCO file, named by their files where they have any."""
    return _images(read_json(path, allow_nan=True), path, BoxOptions(), None)


def _images(document: Any, path: Path, options: BoxOptions, listed: Collection[str] | None) -> Reference:
    images = _entries(document, "images", ["id"], path)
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
            cases, checked_sizes(json_numbers(sizes, 2, of_image, "a size is two numbers"), of_image)
        ),
        pd.DataFrame(),
        ids=dict(zip(cases, ids, strict=True)),
        files=dict(zip(cases, files, strict=False)),
        patients=patients_in_records(images, cases),
    )


def read_plain_results(path: Path, options: BoxOptions) -> Detections | None:
    """Read results that have COCO's four keys and no more, as `read_results` would. Else return None."""
    found = read_json_columns(
        path, integers=("image_id", "category_id"), floats=("score",), lists={"bbox": 4}
    )
    if found is None:
        return None
    (cases, seen), (classes, _) = _spelled(found["image_id"]), _spelled(found["category_id"])
    columns = {
        "case": cases,
        "transform": texts([NONE] * len(cases)),
        "score": found["score"],
        "class": classes,
    }
    layout = options.prediction_format or "xywh"
    boxes, notes = box_table(
        found["bbox"], layout, columns, lambda row: f"{path}, annotation {row + 1}", options
    )
    return Detections(
        str(path),
        boxes,
        {NONE: seen},
        relative=layout == "yolo",
        naming="id",
        numbering="coco",
        notes=notes,
        layout=layout,
    )


def _spelled(ids: NDArray[np.int64]) -> tuple["pd.Series[Any]", list[str]]:
    """Return whole numbers as text, and the distinct ones in the order in which they come."""
    codes, values = pd.factorize(ids)
    names = list(map(str, values.tolist()))
    return texts(np.array(names, object)[codes]), names


def read_results(path: Path, document: Any, reference: Reference, options: BoxOptions) -> Detections:
    """Read COCO results. If they name their own files and categories, these are matched by name."""
    document = {"annotations": document} if isinstance(document, list) else document
    entries = _entries(document, "annotations", ["image_id"], path)
    images = _entries(document, "images", ["id"], path) if "images" in document else []
    where, labels = _where(path, entries), _categories(document, entries, path)
    by_file = (reference.files or not reference.ids) and options.match_by != "id"
    files = _file_names(images) if by_file else []
    names = {str(_whole(image["id"])): name for image, name in zip(images, files, strict=False)}
    cases = _looked_up(entries, "image_id", names or None, where)
    named, corrections = _own_files(entries, cases, reference, options) if by_file and not names else ([], ())
    columns = {
        "case": texts(named) if named else cases,
        "transform": texts([NONE] * len(entries)),
        "score": _scores(entries, where),
        **_classes(entries, labels, where),
    }
    layout = options.prediction_format or "xywh"
    numbers, turned = _boxes(entries, layout, where)
    boxes, notes = box_table(numbers, layout, columns, where, options)
    return Detections(
        str(path),
        boxes,
        {NONE: list(dict.fromkeys(columns["case"]))},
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
    by_id = cases_named(list(dict.fromkeys(ids)), own, reference.files, "id", options, source=reference.name)
    known = FileNames(reference.files or own)
    fits = [(by_id.get(image), known.cases(file)) for image, file in set(zip(ids, files, strict=True))]
    if all(case in cases if cases else case is None for case, cases in fits) or not any(
        cases for _, cases in fits
    ):
        return [], ()
    return files, (_BY_FILE,) if by_id else ()


def _scores(entries: _Entries, where: Where) -> Floats:
    """Return the scores, which CVAT keeps among the attributes. They are all 1 where no result has any."""
    for holders in (entries, map(_attributes_of, entries)):
        records = list(holders)
        for key in _SCORE:
            if any(key in record for record in records):
                return json_numbers([[own.get(key)] for own in records], 1, where, f"`{key}` is a number")[
                    :, 0
                ]
    return np.ones(len(entries))


def _boxes(entries: _Entries, layout: Layout, where: Where) -> tuple[Floats, Floats]:
    """Return the upright box around each annotation, and its rotation from 0 up to 180 degrees."""
    numbers = json_numbers([entry.get("bbox") for entry in entries], 4, where, _BOX)
    degrees = np.array([_rotation(entry) if "attributes" in entry else 0.0 for entry in entries])
    if (turned := degrees != 0).any():
        with np.errstate(invalid="ignore", over="ignore"):
            boxes, angles = as_xywh(numbers[turned], layout), np.radians(degrees[turned])[:, None]
            cos, sin = np.abs(np.cos(angles)).round(15), np.sin(angles)
            sizes = cos * boxes[:, 2:] + sin * boxes[:, :1:-1]
            numbers[turned] = as_written(
                np.hstack([boxes[:, :2] + (boxes[:, 2:] - sizes) / 2, sizes]), layout
            )
    return numbers, degrees


def _rotation(entry: dict[str, Any]) -> float:
    """Return the angle by which CVAT turned a rectangle about its centre. An outline's box is upright."""
    degrees = _attributes_of(entry).get("rotation")
    is_angle = isinstance(degrees, int | float) and abs(degrees) < 1e6 and not entry.get("segmentation")
    return round(degrees % 180, 6) % 180 if is_angle and degrees else 0.0


def _slant_notes(degrees: Floats, side: str) -> list[str]:
    slanted = counted(int((degrees % 90 != 0).sum()), "rotated rectangle")
    note = f"The {side} has {slanted} at a slant. Each is scored as the upright box around it."
    return [note] if (degrees % 90).any() else []


def _attributes_of(entry: dict[str, Any]) -> dict[str, Any]:
    return own if isinstance(own := entry.get("attributes"), dict) else {}


def _whole(value: Any) -> Any:
    """Return 1 for the id 1.0, as an array of floats writes it."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _attributes(
    entries: _Entries, described: _Entries, path: Path
) -> tuple[NDArray[np.int64], dict[str, Any], tuple[str, ...]]:
    """Return each annotation's kind, and the subgroups in the `attributes` that labelling tools add."""
    flags = {key: [entry.get(key) or 0 for entry in entries] for key in ("ignore", "iscrowd")}
    kinds = np.full(len(entries), SCORED)
    for key, values in flags.items():
        if odd := [row for row, value in enumerate(values) if value not in (0, 1, "0", "1")]:
            raise InputError(f"{_where(path, entries)(odd[0])}: `{key}` is {values[odd[0]]!r}. Write 1 or 0.")
        kinds[np.array(values, object).astype(int) == 1] = FLAGS[key]
    if not any(described):
        return kinds, {}, ()
    # Labels may spell one attribute in two ways. The column of numbers keeps the rows that have none.
    keys = {key: name for key in set[str]().union(*described) if (name := column_key(key))}
    rows = [
        {"#": row} | {keys[key]: own[key] for key in own if key in keys} for row, own in enumerate(described)
    ]
    cells = pd.DataFrame(rows, dtype=object).fillna("").map(str)
    table = read_table(cells, what=f"attributes in {path}")
    return np.maximum(kinds, kinds_in(table)), *subgroups_in(table, set(table.columns) - {"#", *FLAGS})


def _entries(document: Any, key: str, needed: list[str], path: Path) -> _Entries:
    entries = document.get(key) if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise InputError(f"{path} has no list of `{key}`. Give COCO's layout, with the reference first.")
    keys = set(needed)
    for number, entry in enumerate(entries, start=1):
        if not isinstance(entry, dict) or not entry.keys() >= keys:
            wanted = f" with {' and '.join(f'`{name}`' for name in needed)}" if needed else ""
            raise InputError(f"{path}, entry {number} of `{key}`: an object{wanted} is needed. Correct it.")
    return entries


def _where(path: Path, entries: _Entries) -> Where:
    """Return a function that names an annotation for messages. A COCO file is usually one long line."""
    return lambda row: (
        f"{path}, annotation {row + 1}" + (f" (id {entries[row]['id']})" if "id" in entries[row] else "")
    )


def _file_names(images: _Entries) -> list[str]:
    """Return the images' file names, or an empty list unless each has its own."""
    names = [
        unicodedata.normalize("NFC", str(image.get("file_name") or "")).replace("\\", "/") for image in images
    ]
    return names if all(names) and len(set(names)) == len(names) else []


def _categories(document: dict[str, Any], annotations: _Entries, path: Path) -> dict[str, str]:
    entries = _entries(document, "categories", ["id"], path) if "categories" in document else []
    ids = [str(_whole(entry["id"])) for entry in entries]
    names = [str(entry.get("name") or own) for entry, own in zip(entries, ids, strict=True)]
    # Roboflow adds a category 0 with no objects, which may have the name of a real one.
    used = (
        {str(_whole(own.get("category_id"))) for own in annotations} if len(set(names)) < len(names) else ids
    )
    for values in (ids, [name for own, name in zip(ids, names, strict=True) if own in used]):
        if repeated := [value for value, times in Counter(values).items() if times > 1]:
            raise InputError(f"{path}: several categories are called {listing(repeated)}. Give each its own.")
    return dict(zip(ids, names, strict=True))


def _classes(entries: _Entries, labels: dict[str, str], where: Where) -> dict[str, Any]:
    if not any("category_id" in entry for entry in entries):
        return {}
    return {"class": _looked_up(entries, "category_id", labels or None, where)}


def _looked_up(entries: _Entries, key: str, known: dict[str, str] | None, where: Where) -> "pd.Series[Any]":
    written = [entry.get(key) for entry in entries]
    # As keys, 1, 1.0 and true are equal, so only a column of whole numbers can be spelled once for each.
    is_whole = set(map(type, written)) == {int}
    codes, distinct = pd.factorize(np.array(written if is_whole else list(map(str, written)), object))
    values = list(map(str, distinct))
    # Arrays of floats that were written out make the id 1 into 1.0.
    ids = [value[:-2] if value.endswith(".0") and value not in (known or ()) else value for value in values]
    for code, value in enumerate(ids):
        if value == "None" or (known is not None and value not in known):
            raise InputError(
                f"{where(int(np.argmax(codes == code)))}: `{key}` is {value}, which the file does not list. "
                "Correct it."
            )
    return texts(np.array([known[value] if known else value for value in ids], object)[codes])
