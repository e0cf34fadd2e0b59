"""Run a detector over a dataset's images under each transform, and save its boxes as JSON Lines."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.formats.case_files import expanded
from cohortgate.formats.images.photos import image_files, read_rgb
from cohortgate.models.dataset import Dataset
from cohortgate.models.image_transforms import transformed
from cohortgate.tasks.boxes.names import FileNames, without_suffix
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources import read_reference
from cohortgate.tasks.boxes.sources.records import SIZE, Reference
from cohortgate.tasks.boxes.transforms import NONE, Transform

Detector: TypeAlias = Callable[[NDArray[np.uint8]], ArrayLike]
"""From an upright image, height by width by RGB, to rows of x, y, width, height and score in its pixels."""


def predict(
    *,
    dataset: Dataset,
    out: Path,
    detector: Detector,
    transforms: Sequence[str] | str = (NONE,),
    input_size: int | None = None,
) -> Path:
    """Write the detector's boxes to `detections.jsonl`. `input_size` only names the setting there."""
    if not callable(detector) or dataset.images is None:
        raise InputError(
            "A detector needs `images` in the dataset's file, and `detector: {_target_: module.function, "
            "_partial_: true}` in the model's."
        )
    names = [transforms] if isinstance(transforms, str) else transforms
    try:
        wanted = [Transform.named(name) for name in dict.fromkeys(names)]
    except ValueError as error:
        raise InputError(f"The model's `transforms`: {error}.") from None
    reference = read_reference(dataset.reference, BoxOptions.parse(dataset.eval, source="the dataset's eval"))
    function = getattr(detector, "func", detector)
    run: dict[str, Any] = {"model": getattr(function, "__name__", type(function).__name__)}
    if reference.checksums:
        run["manifestSha256"] = {name: own[0] for name, own in reference.checksums.items()}

    lines: list[dict[str, Any]] = [{"run": run}]
    for name, (path, size) in track(_images(expanded(dataset.images), reference).items(), "Detecting"):
        image = read_rgb(path)
        if not np.isnan(size).any() and image.size != size:
            raise InputError(
                f"{path} is {image.width} by {image.height} when upright, but {reference.name} says "
                f"{size[0]:g} by {size[1]:g}. Label the upright image, at the size of the file."
            )
        for transform in wanted:
            boxes = _checked(detector(transformed(image, transform, name)), f"{path} under {transform.name}")
            setting = {"inputSize": input_size, "tiling": {"kind": NONE}}
            lines.append({"imageId": name, "transform": transform.name, **setting, "boxes": boxes})
    written = out / "detections.jsonl"
    written.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return written


def _images(folder: Path, reference: Reference) -> dict[str, tuple[Path, tuple[float, ...]]]:
    """Return each image's file and its size in the reference, by the name that scoring will know."""
    names = {case: reference.files.get(case, case) for case in reference.images.index}
    known, sizes = FileNames(names), dict(zip(names, reference.images[SIZE].to_numpy().tolist(), strict=True))
    found: dict[str, tuple[Path, tuple[float, ...]]] = {}
    for file, path in image_files(folder).items():
        if (case := known.case(file)) is None and reference.lists_images:
            continue
        name = without_suffix(file) if case is None else names[case]
        if name in found:
            raise InputError(f"{found[name][0]} and {path} are both the image {name!r}. Keep one.")
        found[name] = path, tuple(sizes.get(case, [np.nan, np.nan]))
    if not found:
        raise InputError(
            f"{folder} has none of the images of {reference.name}. Name each file by its image's id."
        )
    return found


def _checked(boxes: ArrayLike, where: str) -> list[list[float]]:
    try:
        rows = np.asarray(boxes, np.float64)
    except (TypeError, ValueError):
        rows = np.array(np.nan)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 5):
        raise InputError(
            f"{where}: the detector returned {str(boxes)[:80]}. Return a row of x, y, width, height and "
            "score for each box, or an empty list."
        )
    return [list(row) for row in rows.reshape(-1, 5).tolist()]
