"""Bring a prediction to the reference's images, classes and units."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.ids import near_misses
from cohortgate.tasks.boxes.names import FileNames, cases_named
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.labels import read_labels
from cohortgate.tasks.boxes.sources.records import BOX, SIZE, Detections, Reference, texts

ONE_CLASS = "object"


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
            f"One of {reference.name} and {detections.name} has 3D centres, and the other boxes. Give two "
            "of a kind."
        )
    detections = _on_images(reference, detections, options, has_cohort)
    reference, detections = _in_one_unit(reference, detections)
    return _in_classes(reference, detections, options)


def _on_images(
    reference: Reference, detections: Detections, options: BoxOptions, has_cohort: bool
) -> Detections:
    names = list(
        dict.fromkeys([*detections.lines, *(name for seen in detections.seen.values() for name in seen)])
    )
    own = {case: case for case in reference.images.index}
    cases = cases_named(
        names, reference.ids or own, reference.files, detections.naming, options, source=detections.name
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
    renamed = texts([cases.get(name, name) for name in detections.boxes["case"].tolist()])
    return replace(detections, boxes=detections.boxes.assign(case=renamed), seen=seen)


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


def _in_one_unit(reference: Reference, detections: Detections) -> tuple[Reference, Detections]:
    """Convert both sides to pixels, unless both are in shares of images whose sizes are unknown."""
    sizes = reference.images[SIZE]
    if not (reference.relative or detections.relative) or not len(sizes):
        return reference, detections
    if len(unsized := sizes.index[sizes["width"].isna()]):
        if reference.relative and detections.relative and len(unsized) == len(sizes):
            return reference, detections
        raise InputError(
            f"{(reference if reference.relative else detections).name} has boxes in shares of the image, "
            f"and the size of {listing(unsized, limit=3)} is unknown. Pass images= with the folder of "
            "images, or with a table of case, width and height."
        )

    def in_pixels(table: pd.DataFrame, relative: bool) -> pd.DataFrame:
        if not relative:
            return table
        pixels = table[BOX].to_numpy() * np.tile(sizes.reindex(table["case"]).to_numpy(), 2)
        return table.assign(**dict(zip(BOX, pixels.T, strict=True)))

    return (
        replace(reference, objects=in_pixels(reference.objects, reference.relative), relative=False),
        replace(detections, boxes=in_pixels(detections.boxes, detections.relative), relative=False),
    )


def _in_classes(
    reference: Reference, detections: Detections, options: BoxOptions
) -> tuple[Reference, Detections]:
    """Return both sides with a `class` column, in the reference's names."""
    objects, boxes, notes = reference.objects, detections.boxes, detections.notes
    declared = {*objects.get("class", ()), *reference.labels.values()}
    if "class" in boxes and (options.classes or not options.merge_classes):
        names = _class_names(reference, detections, declared, options)
        boxes = boxes.assign(**{"class": texts([names[name] for name in boxes["class"].tolist()])})
    for name in options.classes or ():
        if name not in (known := declared or set(boxes.get("class", ()))):
            raise InputError(
                f"classes names {name!r}, which {reference.name} lacks. {suggestion(name, known)}"
            )
    if declared and not options.merge_classes and (foreign := sorted(set(boxes.get("class", ())) - declared)):
        notes += (
            "Only the prediction has these classes, which find nothing: "
            f"{listing(foreign)}.{_spelling_hint(foreign, declared)}",
        )
    if options.classes:
        objects, boxes = (
            t[t["class"].isin(options.classes)] if "class" in t else t for t in (objects, boxes)
        )

    expected, predicted = set(objects.get("class", ())), set(boxes.get("class", ()))
    if options.merge_classes or not declared:
        if len(predicted) > 1 and not options.merge_classes:
            notes += (f"The reference has no classes, so {listing(sorted(predicted))} count as one.",)
        objects, boxes = (table.assign(**{"class": ONE_CLASS}) for table in (objects, boxes))
    elif "class" not in boxes:
        if len(expected) > 1 and len(boxes):
            raise InputError(
                f"{detections.name} has no classes, and {reference.name} has {listing(sorted(expected))}. "
                "Add them, choose one with classes=[name], or pass merge_classes=true."
            )
        boxes = boxes.assign(**{"class": min(expected, default=ONE_CLASS)})
    objects = objects if "class" in objects else objects.assign(**{"class": ONE_CLASS})
    return replace(reference, objects=objects), replace(detections, boxes=boxes, notes=notes)


def _spelling_hint(foreign: list[str], declared: set[str]) -> str:
    known = {name.casefold(): name for name in declared}
    alike = [known[name.casefold()] for name in foreign if name.casefold() in known]
    return f" The reference spells it {alike[0]!r}." if alike else ""


def _class_names(
    reference: Reference, detections: Detections, declared: set[str], options: BoxOptions
) -> dict[str, str]:
    own = sorted(set(detections.boxes["class"].tolist()))
    remedy = (
        "Name its classes with prediction_labels=[first,second,...] or a file, or pass merge_classes=true."
    )
    numberings = {reference.numbering, detections.numbering}
    if options.prediction_labels is not None:
        labels = read_labels(options.prediction_labels)
    elif (
        len(own) == len(declared) == 1
        and own[0].isdecimal()
        and (len(numberings) > 1 or not detections.numbering)
    ):
        labels = (
            dict.fromkeys(own, min(declared)) if numberings != {None} or not min(declared).isdecimal() else {}
        )
    elif numberings == {"coco", "yolo"} and any(map(str.isdecimal, own)):
        raise InputError(
            f"{detections.name} and {reference.name} may number their classes differently. {remedy}"
        )
    else:
        labels = {
            number: name
            for number, name in reference.labels.items()
            if number not in declared or detections.numbering
        }
    names = {name: labels.get(name, name) for name in own}
    if declared and names and not declared & set(names.values()) and numberings != {"yolo"}:
        raise InputError(
            f"{detections.name} has the classes {listing(names.values())}, but {reference.name} has "
            f"{listing(sorted(declared))}: none in common. {remedy}"
        )
    return names
