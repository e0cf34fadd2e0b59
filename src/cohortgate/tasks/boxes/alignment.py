"""Bring a prediction to the reference's images, classes and units."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import near_misses
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.classes import in_classes
from cohortgate.tasks.boxes.names import FileNames, cases_named
from cohortgate.tasks.boxes.options import PLACEMENT, BoxOptions
from cohortgate.tasks.boxes.placement import scaled, turned, unresized
from cohortgate.tasks.boxes.sources.records import BOX, CENTRE, SIZE, Detections, Reference, renamed
from cohortgate.tasks.boxes.transforms import Transform


def with_listed_images(reference: Reference, listed: Collection[str], source: str) -> Reference:
    """Add the cohort table's other images, as empty, to a reference that lists only objects."""
    known = set(reference.images.index)
    if reference.lists_images or not (empty := sorted(set(listed) - known)):
        return reference
    others = known - set(listed)
    hint, other_names = near_misses(empty, others), FileNames({case: case for case in others})
    if twins := [(case, twin) for case in empty if (twin := other_names.case(case))]:
        hint = " {!r} and {!r} look like one image.".format(*twins[0])
    if hint or (known and len(empty) == len(listed)):
        raise InputError(
            f"{source} lists {listing(empty, limit=3)}, but {reference.name} has objects in "
            f"{listing(sorted(others), limit=3)}. Spell the ids alike, or list every image "
            f"with images=FILE.{hint}"
        )
    note = f"The reference has no row or file for {counted(len(empty), 'image')}, taken to have no objects."
    images = reference.images.reindex(pd.Index([*reference.images.index, *empty], dtype=object))
    return replace(reference, images=images, notes=(*reference.notes, note))


def align(
    reference: Reference, detections: Detections, options: BoxOptions, *, has_cohort: bool
) -> tuple[Reference, Detections]:
    if reference.has_centres != ("z" in detections.boxes):
        raise InputError(
            f"One of {reference.name} and {detections.name} has 3D centres, and the other boxes. Give "
            "centres in both, or boxes in both."
        )
    detections = _on_images(reference, detections, options, has_cohort)
    if options.drop_repeats:
        objects, boxes = (
            table[~repeated_rows(table)].reset_index(drop=True)
            for table in (reference.objects, detections.boxes)
        )
        reference, detections = replace(reference, objects=objects), replace(detections, boxes=boxes)
    if options.reverse_scores:
        detections = replace(detections, boxes=detections.boxes.assign(score=1 - detections.boxes["score"]))
    reference, detections = _placed(reference, detections, options)
    return in_classes(reference, detections, options)


def repeated_rows(table: pd.DataFrame) -> "pd.Series[bool]":
    """Mark each object or detection that equals an earlier one in all but its id."""
    return table.duplicated([column for column in table.columns if column != "object"])


def _on_images(
    reference: Reference, detections: Detections, options: BoxOptions, has_cohort: bool
) -> Detections:
    names = list(
        dict.fromkeys([*detections.lines, *(name for seen in detections.seen.values() for name in seen)])
    )
    own = {case: case for case in reference.images.index}
    cases = cases_named(
        names,
        reference.ids or own,
        reference.files,
        options.match_by or detections.naming,
        options,
        source=detections.name,
    )
    if unknown := [name for name in names if name not in cases]:
        hint = near_misses(set(own) - set(cases.values()), unknown)
        if hint or not cases or not has_cohort or (detections.lines and reference.lists_images):
            if not reference.lists_images:
                remedy = "If they have no objects, list every image with images=FILE or a cohort table."
            elif detections.lines:
                remedy = "Remove them, or add them to the reference."
            else:
                remedy = "Remove them, or choose the cases with a cohort table."
            raise InputError(
                f"{detections.lines.get(unknown[0], detections.name)}: {reference.name} lacks "
                f"{counted(len(unknown), 'image')} of the prediction: {listing(unknown)}. {remedy}{hint}"
            )
    seen = {
        transform: [cases.get(name, name) for name in own_names]
        for transform, own_names in detections.seen.items()
    }
    for transform, found in seen.items():
        if len(repeated := np.flatnonzero(pd.Index(found, dtype=object).duplicated())):
            case = found[repeated[0]]
            spellings = [name for name in detections.seen[transform] if cases.get(name) == case]
            raise InputError(f"{detections.name}: {listing(spellings)} are all the image {case!r}. Keep one.")
    _refuse_unmatched(reference, detections, cases)
    boxes = detections.boxes.assign(case=renamed(detections.boxes["case"], cases))
    return replace(detections, boxes=boxes, seen=seen)


def _refuse_unmatched(reference: Reference, detections: Detections, cases: Mapping[str, str]) -> None:
    """Refuse a column on both sides that matching ignores but may need, such as a slice's number."""
    for column in sorted(reference.unmatched.keys() & detections.unmatched.keys()):
        pairs = {
            *reference.unmatched[column],
            *((cases.get(name, name), own) for name, own in detections.unmatched[column]),
        }
        if len(pairs) > len({case for case, _ in pairs}):
            raise InputError(
                f"{reference.name} and {detections.name} both have the column {column!r}, which varies "
                "within an image and plays no part in matching. Rename it `class` if it is one, make it "
                "part of the image's id, or remove it from the prediction."
            )


def _placed(
    reference: Reference, detections: Detections, options: BoxOptions
) -> tuple[Reference, Detections]:
    """Bring both sides to one unit, and move the prediction as the options say."""
    if all(getattr(options, name) is None for name in PLACEMENT):
        return _in_one_unit(reference, detections)
    _check_placement(reference, detections, options)
    resized, axes = options.prediction_size, options.prediction_axes
    columns = CENTRE if reference.has_centres else BOX

    def moved(shapes: Floats, **changes: Any) -> Detections:
        return replace(
            detections, boxes=detections.boxes.assign(**dict(zip(columns, shapes.T, strict=True))), **changes
        )

    sizes = reference.images[SIZE].reindex(detections.boxes["case"].to_numpy()).to_numpy()
    if resized is not None:
        own = np.ones_like(sizes) if options.prediction_padding is None else sizes
        shapes = unresized(detections.boxes[BOX].to_numpy(), own, resized, options.prediction_padding)
        detections = moved(shapes, relative=options.prediction_padding is None)
    reference, detections = _in_one_unit(reference, detections)
    shapes = scaled(detections.boxes[columns].to_numpy(), options.prediction_scale or [1])
    if axes is not None:
        shapes = turned(shapes, np.ones_like(sizes) if reference.relative else sizes, axes)
    if len(
        unsized := sorted(
            set(detections.boxes["case"].to_numpy()[np.isnan(shapes).any(axis=1)])
            & set(reference.images.index)
        )
    ):
        raise InputError(
            f"Moving the boxes of {detections.name} needs the size of {listing(unsized, limit=3)}. Pass "
            "images= with the folder of images, or with a table of case, width and height."
        )
    return reference, moved(shapes)


def _check_placement(reference: Reference, detections: Detections, options: BoxOptions) -> None:
    count, resized = 3 if reference.has_centres else 2, options.prediction_size
    faults = {
        f"prediction_axes needs {count} axes here": len(options.prediction_axes or "x" * count) != count,
        f"prediction_scale needs 1 or {count} factors here": len(options.prediction_scale or [1])
        not in (1, count),
        "prediction_size is a width and a height, for boxes in pixels": resized is not None
        and (len(resized) > 2 or reference.has_centres or detections.relative),
        "prediction_padding needs prediction_size": resized is None
        and options.prediction_padding is not None,
        "only prediction_scale applies to rotated images": bool(resized or options.prediction_axes)
        and any(Transform.named(name).degrees for name in detections.seen),
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        raise InputError(f"{detections.name}: {found[0]}. Correct it, or leave it out.")


def _in_one_unit(reference: Reference, detections: Detections) -> tuple[Reference, Detections]:
    """Convert both sides to pixels, unless both are in shares of images whose sizes are unknown."""
    sizes = reference.images[SIZE]
    if not (reference.relative or detections.relative) or not len(sizes):
        return reference, detections
    if len(unsized := sizes.index[sizes["width"].isna()]):
        if reference.relative and detections.relative and len(unsized) == len(sizes):
            return reference, detections
        raise InputError(
            f"{(reference if reference.relative else detections).name} has boxes as fractions of the image's "
            f"size, and the size of {listing(unsized, limit=3)} is unknown. Pass images= with the folder of "
            "images, or with a table of case, width and height."
        )

    def in_pixels(table: pd.DataFrame, relative: bool) -> pd.DataFrame:
        if not relative:
            return table
        pixels = table[BOX].to_numpy() * np.tile(sizes.reindex(table["case"].to_numpy()).to_numpy(), 2)
        return table.assign(**dict(zip(BOX, pixels.T, strict=True)))

    return (
        replace(reference, objects=in_pixels(reference.objects, reference.relative), relative=False),
        replace(detections, boxes=in_pixels(detections.boxes, detections.relative), relative=False),
    )
