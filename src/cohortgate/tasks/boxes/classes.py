"""Give both sides' classes the reference's names."""

from dataclasses import replace

import pandas as pd

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.labels import read_labels
from cohortgate.tasks.boxes.sources.records import Detections, Reference, renamed

ONE_CLASS = "object"
_ONE_SPELLING = "Classes whose names differ only in letter case are one class."


def in_classes(
    reference: Reference, detections: Detections, options: BoxOptions
) -> tuple[Reference, Detections]:
    """Return both sides with a `class` column, in the reference's names."""
    if options.classes or not options.merge_classes:
        reference = _spelled_alike(reference)
    objects, boxes, notes = reference.objects, detections.boxes, detections.notes
    declared = {*_classes_in(objects), *reference.labels.values()}
    chosen = [_as_declared(name, declared) for name in options.classes or ()]
    if "class" in boxes and (chosen or not options.merge_classes):
        own = _class_names(reference, detections, declared, options)
        names = {written: _as_declared(name, declared) for written, name in own.items()}
        boxes = boxes.assign(**{"class": renamed(boxes["class"], names)})
        corrections = (*detections.corrections, *([_ONE_SPELLING] if names != own else []))
        detections = replace(detections, written=names, corrections=corrections)
    for name in chosen:
        if name not in (known := declared or _classes_in(boxes)):
            raise InputError(
                f"classes names {name!r}, which {reference.name} lacks. {suggestion(name, known)}"
            )
    if declared and not options.merge_classes and (foreign := sorted(_classes_in(boxes) - declared)):
        notes += (f"Only the prediction has these classes, which find nothing: {listing(foreign)}.",)
    if chosen:
        objects, boxes = (t[t["class"].isin(chosen)] if "class" in t else t for t in (objects, boxes))

    expected, predicted = _classes_in(objects), _classes_in(boxes)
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


def _classes_in(table: pd.DataFrame) -> set[str]:
    return set(table["class"].unique()) if "class" in table else set()


def _folded(name: str) -> str:
    """Drop a name's letter case, unless it is one letter, which a detector of text tells apart."""
    return name.casefold() if len(name) > 1 else name


def _as_declared(name: str, declared: set[str]) -> str:
    alike = [] if name in declared else [own for own in declared if _folded(own) == _folded(name)]
    return alike[0] if len(alike) == 1 else name


def _spelled_alike(reference: Reference) -> Reference:
    """Give the classes that differ only in letter case their commonest spelling."""
    if "class" not in reference.objects:
        return reference
    names = reference.objects["class"]
    counts = {str(name): times for name, times in names.value_counts().items() if times}
    usual = {_folded(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    if not (changed := {name: own for name in sorted(counts) if (own := usual[_folded(name)]) != name}):
        return reference
    note = f"Read the reference's class {listing(f'{name!r} as {own!r}' for name, own in changed.items())}."
    return replace(
        reference,
        objects=reference.objects.assign(**{"class": renamed(names, changed)}),
        labels={number: changed.get(name, name) for number, name in reference.labels.items()},
        notes=(*reference.notes, note),
        corrections=(*reference.corrections, _ONE_SPELLING),
    )


def _class_names(
    reference: Reference, detections: Detections, declared: set[str], options: BoxOptions
) -> dict[str, str]:
    written, offset = sorted(_classes_in(detections.boxes)), options.class_offset
    own = [str(int(name) + offset) if offset and name.isdecimal() else name for name in written]
    remedy = (
        "Name its classes with prediction_labels=[first,second,...] or a file, shift their numbers with "
        "class_offset=-1, 0 or 1, or pass merge_classes=true."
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
    elif numberings == {"coco", "yolo"} and any(map(str.isdecimal, own)) and offset is None:
        raise InputError(
            f"{detections.name} and {reference.name} may number their classes differently. {remedy}"
        )
    else:
        labels = {
            number: name
            for number, name in reference.labels.items()
            if number not in declared or detections.numbering
        }
    names = {name: labels.get(number, number) for name, number in zip(written, own, strict=True)}
    shared = set(map(_folded, declared)) & set(map(_folded, names.values()))
    if declared and names and not shared and numberings != {"yolo"}:
        raise InputError(
            f"{detections.name} has the classes {listing(names.values())}, but {reference.name} has "
            f"{listing(sorted(declared))}: none in common. {remedy}"
        )
    return names
