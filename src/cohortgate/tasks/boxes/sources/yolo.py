"""YOLO folders: a text file for each image, with a class, four numbers and perhaps a score on each line."""

from pathlib import Path
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.ids import spell_ids, unique_ids
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.kernel import SCORED
from cohortgate.tasks.boxes.options import BoxOptions, Layout
from cohortgate.tasks.boxes.sources.labels import read_labels
from cohortgate.tasks.boxes.sources.records import Detections, Reference, Where, box_table, image_table, texts
from cohortgate.tasks.boxes.sources.text_files import NAME_FILES, Line, lines_of, numbers_in, text_files
from cohortgate.tasks.boxes.sources.yolo_lines import long_lines
from cohortgate.tasks.boxes.transforms import NONE

_SLACK = 0.02


def read_reference(folder: Path, options: BoxOptions) -> Reference:
    images, owners, lines = _read(folder)
    if not images:
        raise InputError(f"{folder} holds neither faces.csv nor YOLO's .txt files. Check the path.")
    layout, where = options.reference_format or "yolo", _where(lines)
    if layout == "yolo" and _has_long(lines):
        numbers, shapes = long_lines(lines, options, may_score=False)
    else:
        numbers, shapes = numbers_in(lines, 4, "a class and 4 numbers are needed", start=1), ()
    labels = _names(folder)
    columns = {
        "case": texts(spell_ids(owners, options, source=str(folder))),
        "kind": np.full(len(lines), SCORED),
        "class": _classes(lines, labels),
    }
    objects, notes = box_table(numbers, layout, columns, where, options)
    return Reference(
        str(folder),
        image_table(unique_ids(images, options, source=str(folder))),
        objects,
        lists_images=False,
        relative=layout == "yolo",
        labels=labels,
        numbering="yolo",
        notes=(*shapes, *notes),
        layout=layout,
    )


def read_results(folder: Path, options: BoxOptions) -> Detections:
    images, owners, lines = _read(folder)
    if not images and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder} holds no .txt files. Give a YOLO or WIDER FACE folder, or a file.")
    layout, where = options.prediction_format or "yolo", _where(lines)
    is_long = layout == "yolo" and options.score_position != "second" and _has_long(lines)
    if is_long:
        numbers, shapes = long_lines(lines, options, may_score=True)
    elif lines and len(lines[0].words) == 5:
        numbers, shapes = numbers_in(lines, 4, "the first line has a class and 4 numbers", start=1), ()
    else:
        numbers, shapes = numbers_in(lines, 5, "a class, 4 numbers and a score are needed", start=1), ()
    if numbers.shape[1] == 4:
        numbers = np.column_stack([numbers, np.ones(len(lines))])
    elif options.score_position == "second":
        numbers = np.roll(numbers, -1, axis=1)
    elif options.score_position is None and not is_long:
        _refuse_doubtful_scores(numbers, layout, folder)
    labels = {} if options.prediction_labels else _names(folder)
    columns = {
        "case": texts(owners),
        "transform": texts([NONE] * len(lines)),
        "score": numbers[:, 4],
        "class": _classes(lines, labels),
    }
    boxes, notes = box_table(numbers[:, :4], layout, columns, where, options)
    return Detections(
        str(folder),
        boxes,
        {NONE: images},
        relative=layout == "yolo",
        naming="file",
        numbering=None if labels else "yolo",
        notes=(*shapes, *notes),
        layout=layout,
    )


def _has_long(lines: list[Line]) -> bool:
    return any(len(line.words) > 6 for line in lines)


def _names(folder: Path) -> dict[str, str]:
    return next((read_labels(folder / name) for name in NAME_FILES if (folder / name).is_file()), {})


def _read(folder: Path) -> tuple[list[str], list[str], list[Line]]:
    """Return the images, the image of each line, and the lines."""
    files = {
        path.relative_to(folder).with_suffix("").as_posix(): lines_of(path) for path in text_files(folder)
    }
    owners = [image for image, lines in files.items() for _ in lines]
    return list(files), owners, [line for lines in files.values() for line in lines]


def _where(lines: list[Line]) -> Where:
    return lambda row: lines[row].where


def _classes(lines: list[Line], labels: dict[str, str]) -> Any:
    names: dict[str, str] = {}
    for word in {line.words[0] for line in lines}:
        try:
            number = f"{float(word):g}"  # NumPy writes the class 1 as 1.000000e+00.
        except ValueError:
            number = word
        names[word] = labels.get(number, number)
    return texts([names[line.words[0]] for line in lines])


def _refuse_doubtful_scores(numbers: Floats, layout: Layout, folder: Path) -> None:
    """Refuse lines whose score seems to come second, which would quietly give an AP near 0."""

    def fitting(rows: Floats) -> int:
        inside = (np.abs(rows[:, :2] - 0.5) + rows[:, 2:4] / 2 <= 0.5 + _SLACK).all(axis=1)
        return int(((inside | (layout != "yolo")) & (rows[:, 4] <= 1)).sum())

    if fitting(np.roll(numbers, -1, axis=1)) > fitting(numbers) + len(numbers) / 10:
        raise InputError(
            f"{folder}: these lines make more sense with the score after the class than at the end, where "
            "YOLO has it. Say which with score_position=second or score_position=last."
        )
