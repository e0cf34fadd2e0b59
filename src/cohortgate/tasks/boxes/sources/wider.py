"""WIDER FACE's text files: for each image its name, the number of faces, and a line for each face."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.ids import spell_ids, unique_ids
from cohortgate.core.observations import subgroup_column
from cohortgate.tasks.boxes.kernel import IGNORED, SCORED
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.records import Detections, Reference, box_table, image_table, texts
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
    columns = {
        "case": texts(spell_ids(owners, options, source=str(path))),
        "kind": np.where(attributes.pop("invalid") == 1, IGNORED, SCORED),
    }
    for name, codes in attributes.items():
        columns[subgroup_column(name)] = texts([f"{code:g}" for code in codes])
    objects, notes = box_table(numbers[:, :4], "xywh", columns, lambda row: lines[row].where, options)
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
