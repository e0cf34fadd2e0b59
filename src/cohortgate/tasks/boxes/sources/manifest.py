"""A manifest folder: `images.csv`, `faces.csv` and perhaps `luma.csv`."""

import hashlib
from pathlib import Path

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import near_misses, spell_ids, unique_ids
from cohortgate.formats.tables import Table, read_table
from cohortgate.formats.tables.patients import patients_in_table
from cohortgate.formats.text import read_bytes, read_text
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.attributes import FLAGS, kinds_in, subgroups_in
from cohortgate.tasks.boxes.sources.records import BOX, SIZE, Reference, box_table, texts
from cohortgate.tasks.boxes.sources.tables import images_in

IMAGES, FACES, LUMA = "images.csv", "faces.csv", "luma.csv"
_NO_ATTRIBUTES = {"imageid", "faceid", "class", *BOX, "xminnorm", "xmaxnorm", "yminnorm", "ymaxnorm", *FLAGS}


def read_manifest(folder: Path, options: BoxOptions) -> Reference:
    listed = read_table(folder / IMAGES, required=["imageId"])
    cases = np.array(unique_ids(listed.filled("imageId"), options, source=listed.name), object)
    images = images_in(listed, cases, SIZE, options)

    faces = read_table(folder / FACES, required=["imageId", "faceId", *BOX])
    rows = _faces(faces, options)
    known = set(images.index)
    for (case, _), row in rows.items():
        if case not in known:
            raise InputError(
                f"{faces.where(row)}: the image {case!r} is not in {IMAGES}. Add it, or remove the face."
                f"{near_misses([case], known)}"
            )
    subgroups, notes = subgroups_in(faces, set(faces.columns) - _NO_ATTRIBUTES)
    columns = {
        "case": texts([case for case, _ in rows]),
        "object": texts([face for _, face in rows]),
        "kind": kinds_in(faces),
        **subgroups,
    }
    if "class" in faces.columns:
        columns["class"] = texts(faces.filled("class"))
    if (folder / LUMA).exists():
        columns["luma"] = _luma(folder / LUMA, list(rows), options)
    numbers = np.column_stack([faces.numbers(column) for column in BOX])
    objects, dropped = box_table(numbers, "xywh", columns, faces.where, options)
    checksums = {name: _checksums(folder / name) for name in (IMAGES, FACES)}
    patients = (*patients_in_table(listed, cases), *patients_in_table(faces, [case for case, _ in rows]))
    return Reference(
        str(folder), images, objects, checksums=checksums, notes=(*notes, *dropped), patients=patients
    )


def _faces(table: Table, options: BoxOptions) -> dict[tuple[str, str], int]:
    """Return each face's row, by image and face id."""
    rows: dict[tuple[str, str], int] = {}
    cases = spell_ids(table.filled("imageId"), options, source=table.name)
    for row, face in enumerate(zip(cases, table.filled("faceId"), strict=True)):
        if rows.setdefault(face, row) != row:
            raise InputError(
                f"{table.where(row)}: face {face[1]} of image {face[0]!r} appears twice. Keep one."
            )
    return rows


def _luma(path: Path, faces: list[tuple[str, str]], options: BoxOptions) -> Floats:
    table = read_table(path, required=["imageId", "faceId", "meanLuma"])
    rows, luma = _faces(table, options), table.numbers("meanLuma")
    if odd := sorted(set(faces) ^ {face for face, row in rows.items() if not np.isnan(luma[row])}):
        raise InputError(
            f"{path} must give a luma for exactly the faces of {FACES}, and differs in: "
            f"{listing(f'{case} face {face}' for case, face in odd)}. Write it again, or remove it."
        )
    return luma[[rows[face] for face in faces]]


def _checksums(path: Path) -> list[str]:
    """Return the file's SHA-256, then those under the line ends that Git or an editor may give it."""
    text = read_text(path)
    forms = read_bytes(path), text.encode(), text.replace("\n", "\r\n").encode()
    return [hashlib.sha256(form).hexdigest() for form in forms]
