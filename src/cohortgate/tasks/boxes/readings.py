"""Other ways to read the coordinates and ids, tried on a sample of the images.

Each reading is judged by how many objects one of their image's best boxes then fits, whatever its class.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import PurePosixPath
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.ordering import natural
from cohortgate.stats.sums import Floats, Indices
from cohortgate.tasks.boxes.kernel import FOUND_IOU, IGNORED
from cohortgate.tasks.boxes.options import PLACEMENT, BoxOptions, Layout, Padding
from cohortgate.tasks.boxes.placement import scaled, turned, unresized
from cohortgate.tasks.boxes.sources.records import (
    BOX,
    CENTRE,
    SIZE,
    Detections,
    Reference,
    as_written,
    as_xywh,
)
from cohortgate.tasks.boxes.study import BoxStudy

_IMAGES, _OBJECTS, _SPARE_BOXES = 200, 20, 5
_LAYOUTS: dict[Layout, str] = {
    "xywh": "left, top and size",
    "xyxy": "two corners",
    "cxcywh": "centre and size",
}
_INPUT_SIDES = (224, 256, 300, 320, 384, 416, 448, 512, 608, 640, 768, 800, 1024, 1280)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each sampled object beside each of its image's best boxes. All arrays have a row for each pair."""

    count: int
    """How many objects were sampled, with or without a box."""
    object_rows: Indices
    box_rows: Indices
    objects: Floats
    """A box, or a centre and a diameter."""
    boxes: Floats
    sizes: Floats

    @classmethod
    def of(cls, study: BoxStudy, boxes: pd.DataFrame, partners: Indices | None = None) -> "Pairs":
        """Sample images evenly. `partners` gives each the image whose boxes it takes, or -1."""
        objects = study.objects[study.objects["kind"] < IGNORED]
        own, others = study.starts(objects), study.starts(boxes)
        images = np.flatnonzero(np.diff(own))
        pairs, count = [np.empty((2, 0), np.intp)], 0
        for image in images[:: -(-len(images) // _IMAGES) or 1]:
            rows, partner = (
                np.arange(own[image], own[image + 1]),
                image if partners is None else partners[image],
            )
            best = np.arange(others[partner], others[partner + 1])[: 2 * len(rows) + _SPARE_BOXES][:200]
            count += len(rows := rows[:_OBJECTS])
            pairs.append(np.array(np.meshgrid(rows, best, indexing="ij")).reshape(2, -1))
        left, right = np.hstack(pairs)
        sizes = study.images[SIZE].to_numpy()[objects["image"].to_numpy()[left]]
        shape = CENTRE if "z" in objects else BOX
        return cls(
            count,
            objects.index.to_numpy()[left],
            right,
            objects[[*shape, *objects.filter(["diameter"])]].to_numpy()[left],
            boxes[shape].to_numpy()[right],
            sizes if study.in_pixels else np.ones_like(sizes),
        )

    @property
    def has_centres(self) -> bool:
        return bool(self.boxes.shape[1] == len(CENTRE))

    def fitting(self) -> NDArray[np.bool_]:
        one, other = self.objects, self.boxes
        if self.has_centres:
            return np.asarray(np.linalg.norm(one[:, :3] - other, axis=1) < one[:, 3] / 2)
        sides = np.minimum(one[:, :2] + one[:, 2:], other[:, :2] + other[:, 2:]) - np.maximum(
            one[:, :2], other[:, :2]
        )
        shared = sides.clip(0).prod(axis=1)
        return np.asarray(
            (shared > 0)
            & (shared >= FOUND_IOU * (one[:, 2:].prod(axis=1) + other[:, 2:].prod(axis=1) - shared))
        )

    def found(self) -> int:
        return len(np.unique(self.object_rows[self.fitting()]))


def other_readings(
    pairs: Pairs,
    study: BoxStudy,
    boxes: pd.DataFrame,
    reference: Reference,
    detections: Detections,
    options: BoxOptions,
) -> Iterator[tuple[str, Pairs]]:
    """Yield each reading's cause and remedy, and the pairs under it. The likelier come first."""
    # A remedy is for the file as it is written, and would not add to one that is in use.
    if all(getattr(options, name) is None for name in PLACEMENT):
        yield from _axes(pairs)
        if not pairs.has_centres:
            yield from _layouts(pairs, reference.layout, detections.layout)
            if study.in_pixels and detections.layout != "yolo":
                yield from _resizes(pairs)
            yield from _scales(pairs)
    if pairs.has_centres:
        yield (
            "the reference's diameters were radii. If they are, call that column `radius`",
            replace(pairs, objects=pairs.objects * (1, 1, 1, 2)),
        )
    for cause, partners in _pairings(study, reference):
        yield cause, Pairs.of(study, boxes, partners)


def _axes(pairs: Pairs) -> Iterator[tuple[str, Pairs]]:
    names = "xyz" if pairs.has_centres else "xy"
    for order, signs in product(permutations(names), product(("", "-"), repeat=len(names))):
        axes = [sign + name for sign, name in zip(signs, order, strict=True)]
        flipped = " and ".join(axis[1] for axis in axes if len(axis) > 1)
        changes = ["axes were swapped"] * (order != tuple(names)) + [f"{flipped} were flipped"] * bool(
            flipped
        )
        known = ", as between RAS and LPS" * (axes == ["-x", "-y", "z"])
        yield (
            f"the prediction's {' and '.join(changes)}{known}. Pass prediction_axes=[{','.join(axes)}]",
            replace(pairs, boxes=turned(pairs.boxes, pairs.sizes, axes)),
        )


def _layouts(
    pairs: Pairs, reference: Layout | None, prediction: Layout | None
) -> Iterator[tuple[str, Pairs]]:
    for side, read in (("prediction", prediction), ("reference", reference)):
        written = as_written(pairs.boxes if side == "prediction" else pairs.objects, read or "xywh")
        for layout, meaning in _LAYOUTS.items():
            remedy, shapes = f"Pass {side}_format={layout}", as_xywh(written, layout)
            if read == "yolo" and side == "prediction":
                remedy += " prediction_size=1"
            elif read in ("yolo", None):
                remedy = f"Write them as {_LAYOUTS['cxcywh' if read else 'xywh']}"
            yield (
                f"the {side}'s numbers were read as {meaning}. {remedy}",
                replace(pairs, boxes=shapes) if side == "prediction" else replace(pairs, objects=shapes),
            )
    centred = as_written(pairs.boxes, "cxcywh")
    for factor, change in ((2, "doubled, as from radii"), (0.5, "halved")):
        yield (
            f"the prediction's widths and heights were {change}. Correct them in the file",
            replace(pairs, boxes=as_xywh(centred * (1, 1, factor, factor), "cxcywh")),
        )


def _resizes(pairs: Pairs) -> Iterator[tuple[str, Pairs]]:
    for padding, side in product((None, *get_args(Padding)), _INPUT_SIDES):
        yield (
            f"the boxes were in pixels of an image resized to {side} by {side}. Pass prediction_size={side}"
            + (f" prediction_padding={padding}" if padding else ""),
            replace(pairs, boxes=unresized(pairs.boxes, pairs.sizes, [side], padding)),
        )


def _scales(pairs: Pairs) -> Iterator[tuple[str, Pairs]]:
    """Estimate a scale from the pairs whose centres and sizes are in one proportion."""
    with np.errstate(all="ignore"):
        ratios = np.log(as_written(pairs.objects, "cxcywh") / as_written(pairs.boxes, "cxcywh"))
        agree = np.abs(ratios[:, :2] - ratios[:, 2:]).max(axis=1) < 0.2
    if agree.any():
        factors = [float(f"{factor:.4g}") for factor in np.exp(np.median(ratios[agree, :2], axis=0))]
        yield (
            "the prediction were at another scale, as of a resized image or another unit. Pass about "
            f"prediction_scale=[{factors[0]:g},{factors[1]:g}]",
            replace(pairs, boxes=scaled(pairs.boxes, factors)),
        )


def _pairings(study: BoxStudy, reference: Reference) -> Iterator[tuple[str, Indices]]:
    """Yield other ways to pair the images: for each, the image that its boxes were given to."""
    cases = study.images.index.tolist()
    places = np.arange(len(cases))
    if reference.files:
        ids = pd.Index([reference.ids[case] for case in cases])
        stems = [PurePosixPath(reference.files[case]).stem for case in cases]
        numbers = pd.Index([stem.lstrip("0") or "0" if stem.isdecimal() else stem for stem in stems])
        yield "the prediction's ids were the names of files. Pass match_by=file", ids.get_indexer(numbers)
        yield (
            "the prediction's names were the ids of images. Pass match_by=id",
            numbers.get_indexer(ids) if numbers.is_unique else places,
        )
    remedy = "Correct the prediction's ids, or name the images by their files"
    for step, neighbour in ((1, "next"), (-1, "previous")):
        yield f"each image took the boxes of the {neighbour} one. {remedy}", np.roll(places, -step)
    names = [reference.files.get(case, case) for case in cases]
    for key, how in ((str, "as text, with 10 before 2"), (natural, "by number")):
        order = np.array(sorted(places, key=lambda at: key(names[at])))
        for partners in (order, np.argsort(order)):
            yield f"one side had numbered the images after sorting their names {how}. {remedy}", partners
