"""Choose the reader of a reference and of a prediction by what the path holds."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

import pandas as pd

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import near_misses
from cohortgate.core.task import Source
from cohortgate.formats.case_files import expanded
from cohortgate.formats.documents import read_json, read_jsonl
from cohortgate.formats.garbage import no_collection
from cohortgate.formats.text import plain_suffix
from cohortgate.tasks.boxes.kernel import IGNORED
from cohortgate.tasks.boxes.names import cases_named
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources import coco, jsonl, manifest, tables, wider, yolo
from cohortgate.tasks.boxes.sources.image_list import with_image_list
from cohortgate.tasks.boxes.sources.labels import read_labels
from cohortgate.tasks.boxes.sources.records import Detections, Reference, renamed
from cohortgate.tasks.boxes.sources.text_files import text_files

_JSON_LINES = (".jsonl", ".ndjson")


@no_collection()
def read_reference(source: Source, options: BoxOptions, listed: Collection[str] = ()) -> Reference:
    """Read a reference in any supported format. `listed` are the cases of the cohort table."""
    reference = _reference(source, options, listed)
    if options.images is not None:
        reference = with_image_list(reference, expanded(options.images), options)
    if options.ignore is not None:
        reference = _with_ignored(
            reference, tables.read_reference(expanded(options.ignore), options), options
        )
    if options.labels is None or "class" not in reference.objects:
        return reference
    labels = read_labels(options.labels)
    names = {reference.labels.get(number, number): name for number, name in labels.items()}
    named = renamed(reference.objects["class"], names)
    return replace(
        reference, objects=reference.objects.assign(**{"class": named}), labels={**reference.labels, **labels}
    )


@no_collection()
def read_detections(source: Source | None, reference: Reference, options: BoxOptions) -> Detections:
    if source is None:
        raise InputError(
            "The boxes task needs a prediction. Give detections as JSON Lines, COCO results, a YOLO or "
            "WIDER FACE folder, or a table."
        )
    if not isinstance(source, str | PathLike):
        return tables.read_results(source, reference, options)
    path = expanded(source)
    suffix = "" if path.is_dir() else plain_suffix(path)
    if suffix in (".json", *_JSON_LINES):
        return _from_json(path, reference, options)
    files = text_files(path) if path.is_dir() else [path] if suffix == ".txt" else []
    if files and wider.is_wider(files[0]):
        return _only_system(wider.read_results(str(path), files, options), options)
    if path.is_dir():
        return _only_system(yolo.read_results(path, options), options)
    return tables.read_results(path, reference, options)


def _from_json(path: Path, reference: Reference, options: BoxOptions) -> Detections:
    """Read a run's lines or COCO's results. Either may be an array, or have one entry on each line."""
    if plain_suffix(path) in _JSON_LINES:
        records = read_jsonl(path, allow_nan=True)
        first = next(records, (1, None))
        if not (isinstance(first[1], dict) and "image_id" in first[1]):
            return jsonl.read_detections(path, chain([first], records), reference, options)
        document = [record for _, record in chain([first], records)]
    else:
        document = read_json(path, allow_nan=True)
        opening = document[0] if isinstance(document, list) and document else None
        if isinstance(opening, dict) and "image_id" not in opening and opening.keys() & {"run", "imageId"}:
            return jsonl.read_detections(path, enumerate(document, start=1), reference, options)
    return _only_system(coco.read_results(path, document, reference, options), options)


def _only_system(detections: Detections, options: BoxOptions) -> Detections:
    if options.model is not None or options.setting is not None:
        raise InputError(
            f"{detections.name} holds one system, so there is none to choose. Leave out model= and setting=."
        )
    return detections


def _reference(source: Source, options: BoxOptions, listed: Collection[str]) -> Reference:
    if not isinstance(source, str | PathLike):
        return tables.read_reference(source, options)
    path = expanded(source)
    if path.is_dir():
        is_manifest = (path / manifest.FACES).exists() or (path / manifest.IMAGES).exists()
        return manifest.read_manifest(path, options) if is_manifest else yolo.read_reference(path, options)
    if path.name in (manifest.FACES, manifest.IMAGES) and options.reference_format is None and path.exists():
        raise InputError(
            f"{path} is part of a manifest. Give its folder, or reference_format for a plain table."
        )
    suffix = plain_suffix(path)
    if suffix == ".json":
        return coco.read_reference(path, options, listed)
    if suffix == ".mat":
        return wider.read_lists(path, options)
    if suffix in _JSON_LINES:
        raise InputError(
            f"{path}: JSON Lines hold detections, and not a reference. Give the reference first."
        )
    if suffix == ".txt" and wider.is_wider(path):
        return wider.read_reference(path, options)
    return tables.read_reference(path, options)


def _with_ignored(reference: Reference, extra: Reference, options: BoxOptions) -> Reference:
    layouts = {(side.has_centres, side.relative, "class" in side.objects) for side in (reference, extra)}
    if len(layouts) > 1:
        raise InputError(
            f"{extra.name} is laid out otherwise than {reference.name}. Give both the same columns."
        )
    names, own = extra.images.index.tolist(), {case: case for case in reference.images.index}
    cases = cases_named(names, reference.ids or own, reference.files, None, options, source=extra.name)
    unknown = [name for name in names if name not in cases]
    if (hint := near_misses(own, unknown)) or (unknown and not cases and reference.lists_images):
        raise InputError(
            f"{reference.name} lacks these images of {extra.name}: {listing(unknown)}. Spell them "
            f"alike.{hint}"
        )
    ignored = extra.objects.assign(kind=IGNORED).reindex(columns=reference.objects.columns)
    for column, known in (("case", cases), ("class", reference.labels)):
        if column in ignored:
            ignored[column] = renamed(ignored[column], known)
    objects = pd.concat([reference.objects, ignored.fillna({"object": ""})], ignore_index=True)
    return replace(reference, objects=objects, notes=(*reference.notes, *extra.notes))
