"""WIDER FACE's files. In text, an image has its name, the number of faces, and a line for each face.

MATLAB's lists have a cell for each event, and in it one for each image.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.ids import spell_ids, unique_ids
from cohortgate.core.observations import subgroup_column
from cohortgate.formats.text import read_bytes
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.kernel import IGNORED, SCORED
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.records import Detections, Reference, Where, box_table, image_table, texts
from cohortgate.tasks.boxes.sources.text_files import Line, lines_of, numbers_in
from cohortgate.tasks.boxes.transforms import NONE

_ATTRIBUTES = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")
_COUNT = re.compile(r"\d{1,18}")


def is_wider(path: Path) -> bool:
    lines = lines_of(path)
    return len(lines) > 1 and _count(lines[1]) is not None


def read_reference(path: Path, options: BoxOptions) -> Reference:
    images, owners, lines = _read([path])
    numbers = numbers_in(lines, 4 + len(_ATTRIBUTES), f"a face is x, y, w, h, {', '.join(_ATTRIBUTES)}")
    attributes = dict(zip(_ATTRIBUTES, numbers[:, 4:].T, strict=True))
    return _reference(path, images, owners, numbers[:, :4], attributes, lambda row: lines[row].where, options)


def read_lists(path: Path, options: BoxOptions) -> Reference:
    """Read a .mat file. That of the easy, medium or hard set lists its faces, and the others are ignored."""
    lists = _variables(path)
    if "face_bbx_list" not in lists and (whole := path.with_name("wider_face_val.mat")).is_file():
        lists = _variables(whole) | lists

    def by_image(name: str) -> list[Any]:
        return [cell for event in lists[name].ravel() for cell in event.ravel()]

    try:
        events = zip(lists["event_list"].ravel(), lists["file_list"].ravel(), strict=True)
        images = [f"{event.item()}/{name.item()}.jpg" for event, names in events for name in names.ravel()]
        faces = [np.asarray(cell, np.float64).reshape(-1, 4) for cell in by_image("face_bbx_list")]
        owners = [image for image, own in zip(images, faces, strict=True) for _ in own]
        attributes = {"invalid": np.zeros(len(owners))} | {
            name: np.concatenate([cell.ravel() for cell in by_image(key)], dtype=np.float64).reshape(
                len(owners)
            )
            for name in _ATTRIBUTES
            if (key := f"{name}_label_list") in lists
        }
        if "gt_list" in lists:
            sets = zip(faces, by_image("gt_list"), strict=True)
            left_out = [~np.isin(np.arange(len(own)) + 1, kept) for own, kept in sets]
            attributes["invalid"] = np.concatenate(left_out, dtype=np.float64)
        boxes = np.vstack(faces)
    except (KeyError, ValueError, TypeError, AttributeError):
        raise InputError(
            f"{path} lacks WIDER FACE's event_list, file_list and face_bbx_list, or they do not agree. Give "
            "wider_face_val.mat, or the file of the easy, medium or hard set."
        ) from None
    return _reference(path, images, owners, boxes, attributes, lambda _: str(path), options)


def _variables(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    data = io.BytesIO(read_bytes(path))
    try:
        return dict(loadmat(data))  # type: ignore[arg-type]
    except Exception:  # A damaged file raises errors of many kinds.
        raise InputError(
            f"{path} is damaged, or no MATLAB file. Download it again, or save it with -v7."
        ) from None


def _reference(
    path: Path,
    images: list[str],
    owners: list[str],
    boxes: Floats,
    attributes: dict[str, Floats],
    where: Where,
    options: BoxOptions,
) -> Reference:
    columns = {
        "case": texts(spell_ids(owners, options, source=str(path))),
        "kind": np.where(attributes.pop("invalid") == 1, IGNORED, SCORED),
    }
    for name, codes in attributes.items():
        columns[subgroup_column(name)] = texts([f"{code:g}" for code in codes])
    objects, notes = box_table(boxes, "xywh", columns, where, options)
    return Reference(
        str(path), image_table(unique_ids(images, options, source=str(path))), objects, notes=notes
    )


def read_results(name: str, files: Sequence[Path], options: BoxOptions) -> Detections:
    images, owners, lines = _read(files)
    numbers = numbers_in(lines, 5, "a detection is left, top, width, height and score")
    columns = {"case": texts(owners), "transform": texts([NONE] * len(lines)), "score": numbers[:, 4]}
    boxes, notes = box_table(numbers[:, :4], "xywh", columns, lambda row: lines[row].where, options)
    return Detections(name, boxes, {NONE: images}, exhaustive=True, naming="file", notes=notes)


def _read(files: Sequence[Path]) -> tuple[list[str], list[str], list[Line]]:
    """Return the images, the image of each face, and each face's line."""
    images: dict[str, Line] = {}
    owners: list[str] = []
    faces: list[Line] = []
    for lines in map(lines_of, files):
        at = 0
        while at < len(lines):
            image, count = " ".join(lines[at].words), _count(lines[at + 1]) if at + 1 < len(lines) else None
            if count is None or at + 2 + count > len(lines):
                raise InputError(
                    f"{lines[at].where}: an image's name is expected, then its number of faces and that many "
                    "lines. Correct the count here or above."
                )
            if images.setdefault(image, lines[at]) is not lines[at]:
                raise InputError(f"{lines[at].where}: {image} is also at {images[image].where}. Keep one.")
            faces += lines[at + 2 : at + 2 + count]
            owners += [image] * count
            at += 2 + count
            # The official files follow a count of 0 with one line of zeros.
            at += not count and at < len(lines) and len(lines[at].words) > 1 and set(lines[at].words) == {"0"}
    return list(images), owners, faces


def _count(line: Line) -> int | None:
    return int(line.words[0]) if len(line.words) == 1 and _COUNT.fullmatch(line.words[0]) else None
