"""Builders of small LIDC-IDRI scenes, and of the database that holds them."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

from cohortgate.demo.lidc.database import read_scans

SCHEMA = """
CREATE TABLE scans (id, patient_id, slice_thickness, pixel_spacing, contrast_used);
CREATE TABLE zvals (scan_id, val);
CREATE TABLE annotations (id INTEGER PRIMARY KEY, scan_id, subtlety, internalStructure, calcification,
    sphericity, margin, lobulation, spiculation, texture, malignancy);
CREATE TABLE contours (id INTEGER PRIMARY KEY, annotation_id, inclusion, image_z_position, coords);
"""


@dataclass
class Curve:
    points: list
    z_mm: float = 4.0
    inclusion: bool = True


@dataclass
class Scene:
    """A scan. Each outline is a list of curves, and is rated 1 to 9 in the order of the columns."""

    outlines: list
    id: int = 4
    patient: str = "P1"
    thickness_mm: float = 2.5
    pixel_mm: float = 0.5
    contrast: bool = False
    positions_mm: tuple = (0.0, 2.0, 4.0, 6.0, 8.0)


def around(x, y, **options):
    """The curve whose inside is exactly the pixels `x[0] <= x < x[1]`, `y[0] <= y < y[1]`."""
    left, right, top, bottom = x[0] - 1, x[1], y[0] - 1, y[1]
    return Curve([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], **options)


def write_database(path, *scenes):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(SCHEMA)
        for scene in scenes:
            scan = (scene.id, scene.patient, scene.thickness_mm, scene.pixel_mm, scene.contrast)
            connection.execute("INSERT INTO scans VALUES (?, ?, ?, ?, ?)", scan)
            connection.executemany(
                "INSERT INTO zvals VALUES (?, ?)", [(scene.id, z) for z in scene.positions_mm]
            )
            for curves in scene.outlines:
                _insert_outline(connection, scene.id, curves)
    return path


def _insert_outline(connection, scan, curves):
    rated = "INSERT INTO annotations VALUES (NULL, ?, 1, 2, 3, 4, 5, 6, 7, 8, 9)"
    outline = connection.execute(rated, [scan]).lastrowid
    for curve in curves:
        row = (outline, curve.inclusion, curve.z_mm, "\n".join(f"{x},{y}" for x, y in curve.points))
        connection.execute("INSERT INTO contours VALUES (NULL, ?, ?, ?, ?)", row)


def scan_of(folder, scene):
    (scan,) = read_scans(write_database(folder / "scene.sqlite", scene))
    return scan
