"""`images=`: every image of a reference that lists only objects, with its size where that is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import near_misses, spell_patients, unique_ids
from cohortgate.formats.images.photos import image_files, upright_size
from cohortgate.formats.tables import MissingColumnsError
from cohortgate.formats.tables.patients import PatientField, patients_in_table
from cohortgate.formats.text import plain_suffix, read_text
from cohortgate.tasks.boxes.names import FileNames, without_suffix
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources import coco
from cohortgate.tasks.boxes.sources.records import SIZE, Reference, image_table
from cohortgate.tasks.boxes.sources.tables import images_in, read_by_image

_HEADING = re.compile(
    r"(.*[ _])?(id|uid|name|path|file|image|img|scan|series|study|patient)s?", re.IGNORECASE
)


def with_image_list(reference: Reference, path: Path, options: BoxOptions) -> Reference:
    listed, patients = _read(path, options)
    own = FileNames({case: reference.files.get(case, case) for case in reference.images.index})
    known = reference.images.index

    def as_the_reference_would(name: str) -> str:
        name = name.replace("\\", "/")
        name = name if any("/" in case for case in known[:1]) else name.rpartition("/")[2]
        return name if any(case != without_suffix(case) for case in known[:1]) else without_suffix(name)

    names = [
        name if name in known else own.case(name) or as_the_reference_would(name)
        for name in spell_patients(listed.index, options)
    ]
    cases = dict(zip(listed.index, unique_ids(names, options, source=str(path)), strict=True))
    listed = listed.set_axis(pd.Index(list(cases.values()), dtype=object))
    patients = tuple(own._replace(pairs={(cases[name], who) for name, who in own.pairs}) for own in patients)
    if absent := sorted(set(reference.images.index) - set(listed.index)):
        raise InputError(
            f"{path} lacks {counted(len(absent), 'image')} of {reference.name}: {listing(absent)}. Add them, "
            f"and choose cases with a cohort table.{near_misses(absent, listed.index)}"
        )
    images = reference.images if reference.lists_images else reference.images.reindex(listed.index)
    images = images.assign(
        **{own: images[own].fillna(listed[own]) if own in images else listed[own] for own in listed.columns}
    )
    return replace(reference, images=images, lists_images=True, patients=(*patients, *reference.patients))


def _read(path: Path, options: BoxOptions) -> tuple[pd.DataFrame, tuple[PatientField, ...]]:
    if path.is_dir():
        files = image_files(path)
        return image_table(files, np.array([upright_size(file) for file in files.values()], np.float64)), ()
    if plain_suffix(path) == ".json":
        other = coco.read_images(path)
        return other.images, other.patients
    try:
        table, key = read_by_image(path, "list of images")
    except MissingColumnsError:
        names = [line.strip() for line in read_text(path).split("\n") if line.strip()]
        # A bare list of ids, unless its first line is a heading or it has several columns.
        if any(set(name) & set(",;\t") for name in names) or _HEADING.fullmatch(names[0]):
            raise
        return image_table(names), ()
    return images_in(table, table.filled(key), SIZE, options), patients_in_table(table, table.filled(key))
