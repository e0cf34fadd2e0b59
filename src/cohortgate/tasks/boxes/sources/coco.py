"""COCO's JSON: a reference, a list of results, or results with their own images and categories."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import unique_ids
from cohortgate.formats.documents import read_json
from cohortgate.formats.tables import read_table
from cohortgate.tasks.boxes.kernel import SCORED
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.attributes import FLAGS, kinds_in, subgroups_in
from cohortgate.tasks.boxes.sources.records import (
    Detections,
    Reference,
    Where,
    box_table,
    checked_sizes,
    image_table,
    json_numbers,
    texts,
)
from cohortgate.tasks.boxes.transforms import NONE

_Entries = list[dict[str, Any]]
_BOX = "`bbox` is 4 numbers: x, y, width and height"


def read_reference(path: Path, options: BoxOptions, listed: Collection[str] = ()) -> Reference:
    """Read COCO annotations. Cases are image ids, or file names if the cohort table `listed` those."""
    document = read_json(path, allow_nan=True)
    images, entries = _entries(document, "images", ["id"], path), _entries(document, "annotations", [], path)
    for image in images:
        image["id"] = int(own) if isinstance(own := image["id"], float) and own.is_integer() else own
    # COCO's own evaluation takes images, and an image's objects, in this order when scores or IoUs tie.
    images.sort(
        key=lambda image: (0, image["id"], "") if type(image["id"]) is int else (1, 0, str(image["id"]))
    )
    ids, files = [str(image["id"]) for image in images], _file_names(images)
    namings = [ids, files, [PurePosixPath(name).stem for name in files]] if files else [ids]
    cases = unique_ids(
        max(namings, key=lambda names: len(set(names) & set(listed))), options, source=str(path)
    )
    sizes = [[image.get("width"), image.get("height")] for image in images]

    def of_image(row: int) -> str:
        return f"{path}, image {ids[row]}"

    where, labels = _where(path, entries), _categories(document, path)
    kinds, subgroups, notes = _attributes(entries, path)
    columns = {
        "case": _looked_up(entries, "image_id", dict(zip(ids, cases, strict=True)), where),
        "kind": kinds,
        **_classes(entries, labels, where),
        **({"object": texts([str(e["id"]) for e in entries])} if all("id" in e for e in entries) else {}),
        **subgroups,
    }
    numbers = json_numbers([entry.get("bbox") for entry in entries], 4, where, _BOX)
    objects, dropped = box_table(numbers, options.reference_format or "xywh", columns, where, options)
    return Reference(
        str(path),
        image_table(
            cases, checked_sizes(json_numbers(sizes, 2, of_image, "a size is two numbers"), of_image)
        ),
        objects,
        relative=options.reference_format == "yolo",
        ids=dict(zip(cases, ids, strict=True)),
        files=dict(zip(cases, files, strict=False)),
        labels=labels,
        numbering="coco",
        notes=(*notes, *dropped),
    )


def read_results(path: Path, reference: Reference, options: BoxOptions) -> Detections:
    """Read COCO results. If they list their own images and categories, these are matched by name."""
    document = read_json(path, allow_nan=True)
    document = {"annotations": document} if isinstance(document, list) else document
    entries = _entries(document, "annotations", ["image_id", "score"], path)
    images = _entries(document, "images", ["id"], path) if "images" in document else []
    where, labels = _where(path, entries), _categories(document, path)
    files = _file_names(images) if reference.files or not reference.ids else []
    names = {str(image["id"]): name for image, name in zip(images, files, strict=False)}
    columns = {
        "case": _looked_up(entries, "image_id", names or None, where),
        "transform": texts([NONE] * len(entries)),
        "score": json_numbers([[entry["score"]] for entry in entries], 1, where, "`score` is a number")[:, 0],
        **_classes(entries, labels, where),
    }
    numbers = json_numbers([entry.get("bbox") for entry in entries], 4, where, _BOX)
    boxes, notes = box_table(numbers, options.prediction_format or "xywh", columns, where, options)
    return Detections(
        str(path),
        boxes,
        {NONE: list(dict.fromkeys(columns["case"]))},
        relative=options.prediction_format == "yolo",
        naming="file" if names else "id",
        numbering=None if labels else "coco",
        notes=notes,
    )


def _attributes(entries: _Entries, path: Path) -> tuple[NDArray[np.int64], dict[str, Any], tuple[str, ...]]:
    """Return each annotation's kind, and the subgroups in the `attributes` that labelling tools add."""
    flags = {key: [entry.get(key) or 0 for entry in entries] for key in ("ignore", "iscrowd")}
    kinds = np.full(len(entries), SCORED)
    for key, values in flags.items():
        if odd := [row for row, value in enumerate(values) if value not in (0, 1, "0", "1")]:
            raise InputError(f"{_where(path, entries)(odd[0])}: `{key}` is {values[odd[0]]!r}. Write 1 or 0.")
        kinds[np.array(values, object).astype(int) == 1] = FLAGS[key]
    described = [own if isinstance(own := entry.get("attributes"), dict) else {} for entry in entries]
    if not any(described):
        return kinds, {}, ()
    # The column of numbers keeps the rows that have no attributes.
    cells = pd.DataFrame(described, dtype=object).fillna("").map(str).assign(**{"#": range(len(entries))})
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


def _categories(document: dict[str, Any], path: Path) -> dict[str, str]:
    entries = _entries(document, "categories", ["id"], path) if "categories" in document else []
    ids, names = [str(e["id"]) for e in entries], [str(e.get("name") or e["id"]) for e in entries]
    for values in (ids, names):
        if repeated := [value for value, times in Counter(values).items() if times > 1]:
            raise InputError(f"{path}: several categories are called {listing(repeated)}. Give each its own.")
    return dict(zip(ids, names, strict=True))


def _classes(entries: _Entries, labels: dict[str, str], where: Where) -> dict[str, Any]:
    if not any("category_id" in entry for entry in entries):
        return {}
    return {"class": _looked_up(entries, "category_id", labels or None, where)}


def _looked_up(entries: _Entries, key: str, known: dict[str, str] | None, where: Where) -> "pd.Series[Any]":
    codes, values = pd.factorize(np.array([str(entry.get(key)) for entry in entries], object))
    # Arrays of floats that were written out make the id 1 into 1.0.
    ids = [value[:-2] if value.endswith(".0") and value not in (known or ()) else value for value in values]
    for code, value in enumerate(ids):
        if value == "None" or (known is not None and value not in known):
            raise InputError(
                f"{where(int(np.argmax(codes == code)))}: `{key}` is {value}, which the file does not list. "
                "Correct it."
            )
    return texts(np.array([known[value] if known else value for value in ids], object)[codes])
