"""Detections as JSON Lines: a line that describes the run, then one for each image, transform and setting."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.patients import patients_in_records
from cohortgate.tasks.boxes.sources.records import Detections, Reference, box_table, coded, json_numbers
from cohortgate.tasks.boxes.transforms import NONE, Transform

USUAL_FLOOR = 0.05
"""The format's lowest score, by convention."""
_transform = cache(Transform.named)


class _BoxLine(NamedTuple):
    number: int
    boxes: list[Any]


_Setting = dict[tuple[str, str], _BoxLine]
"""The lines of one setting, by transform and image."""


def read_detections(
    path: Path, records: Iterator[tuple[int, Any]], reference: Reference, options: BoxOptions
) -> Detections:
    number, first = next(records, (1, None))
    if not isinstance(first, dict) or "run" not in first:
        raise InputError(f'{path}, line {number}: the first line must describe the run. Add {{"run": {{}}}}.')
    run = first | (first["run"] if isinstance(first["run"], dict) else {})
    _check_run(run, reference, options, f"{path}, line {number}")

    settings: dict[str, _Setting] = {}
    mentioned: dict[str, str] = {}
    firsts: dict[str, Mapping[str, Any]] = {}
    for number, record in records:
        where = f"{path}, line {number}"
        key, line = _key(record, where), _BoxLine(number, record["boxes"])
        if (earlier := settings.setdefault(_setting(record), {}).setdefault(key, line)) is not line:
            raise InputError(
                f"{where}: the image {key[1]!r} has the same transform and setting as on line "
                f"{earlier.number}. Keep one."
            )
        mentioned.setdefault(key[1], where)
        firsts.setdefault(key[1], record)

    lines = _chosen(settings, options.setting, path)
    counts = [len(line.boxes) for line in lines.values()]
    numbers, owners = [line.number for line in lines.values()], np.repeat(np.arange(len(lines)), counts)

    def line_of(row: int) -> str:
        return f"{path}, line {numbers[owners[row]]}"

    rows = [box for line in lines.values() for box in line.boxes]
    values = json_numbers(rows, line_of, "a box is exactly 5 numbers: x, y, width, height and score", width=5)
    columns = {
        "case": coded(owners, [image for _, image in lines]),
        "transform": coded(owners, [transform for transform, _ in lines]),
        "score": values[:, 4],
    }
    boxes, notes = box_table(values[:, :4], "xywh", columns, line_of, options)
    if options.threshold < USUAL_FLOOR <= boxes["score"].min() and not options.operating_point:
        notes += (
            f"No saved box scores under {USUAL_FLOOR}, so the detector may have more at this threshold.",
        )
    seen: dict[str, list[str]] = {} if lines else {NONE: []}
    for transform, image in lines:
        seen.setdefault(transform, []).append(image)
    model = str(run["model"]) if run.get("model") else None
    patients = patients_in_records(list(firsts.values()), list(firsts))
    return Detections(
        str(path), boxes, seen, exhaustive=True, lines=mentioned, notes=notes, model=model, patients=patients
    )


def _check_run(run: Mapping[str, Any], reference: Reference, options: BoxOptions, where: str) -> None:
    if options.model is not None and str(run.get("model")) != options.model:
        raise InputError(
            f"{where}: the model is {run.get('model')!r}, not {options.model!r}. Leave out model=."
        )
    claimed, actual = run.get("manifestSha256"), reference.checksums
    if not claimed or not actual:
        return
    if isinstance(claimed, dict):
        stale = [
            name for name in actual if name in claimed and str(claimed[name]).lower() not in actual[name]
        ]
    else:
        stale = [] if any(str(claimed).lower() in own for own in actual.values()) else list(actual)
    if stale:
        raise InputError(
            f"{where}: manifestSha256 does not match {listing(stale)} of {reference.name}, so these "
            "detections were made for another manifest. Detect again, or remove that key if the images are "
            "the same."
        )


def _key(record: Any, where: str) -> tuple[str, str]:
    if not (
        isinstance(record, dict)
        and type(record.get("imageId")) in (str, int)
        and type(record.get("boxes")) is list
    ):
        raise InputError(
            f"{where}: each line needs an `imageId` and a list of `boxes`. Correct or remove it."
        )
    try:
        return _transform(str(record.get("transform", NONE))).name, str(record["imageId"])
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def _setting(record: Mapping[str, Any]) -> str:
    """Return the name of a line's setting, such as `640` or `640-tiles-1920-0.25`."""
    tiling = record.get("tiling") or {}
    parts = [tiling[key] for key in sorted(tiling)] if isinstance(tiling, dict) else [tiling]
    values = [record.get("inputSize") or "default", *([] if parts == [NONE] else parts)]
    return "-".join([str(value).removesuffix(".0") for value in values])


def _chosen(settings: Mapping[str, _Setting], wanted: str | None, path: Path) -> _Setting:
    if wanted is None and len(settings) > 1:
        raise InputError(
            f"{path} holds several settings: {listing(sorted(settings), limit=30)}. "
            f"Score one at a time, as in setting={min(settings)}."
        )
    if wanted is not None and wanted not in settings:
        raise InputError(f"{path} has no setting {wanted!r}. {suggestion(wanted, settings)}")
    return settings[wanted] if wanted is not None else next(iter(settings.values()), {})
