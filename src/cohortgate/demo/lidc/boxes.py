"""The boxes corpus: on one slice through each nodule, one reader's boxes against the other three's.

Readers are anonymous, so the fourth reader is a seat and not a person. Each nodule's outlines take one to
four of four seats by lot. The held-out seat then misses nodules, and marks doubtful ones, as often as an
average reader does.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortgate.demo.lidc.database import IMAGE_SIDE, Outline
from cohortgate.demo.lidc.nodules import READERS_PER_SCAN, Nodule, scan_subgroups
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.boxes.splits import hashed_split

_MOST_OBVIOUS = 5
_MAJORITY = 2
_Row = dict[str, Any]


def write_box_tables(by_scan: Sequence[Sequence[Nodule]], out: Path) -> None:
    """Write `cohort.csv`, `reference.csv` and `reader.csv`. A scan with a doubtful grouping is left out."""
    tables: dict[str, list[_Row]] = {"cohort": [], "reference": [], "reader": []}
    for nodules in by_scan:
        if nodules and all(nodule.readers for nodule in nodules):
            for name, row in _rows(nodules):
                tables[name].append(row)
    for name, rows in tables.items():
        write_file(out / f"{name}.csv", csv_bytes(pd.DataFrame(rows).sort_values("case", kind="stable")))


def seated(nodule: Nodule) -> tuple[Outline | None, list[Outline]]:
    """Return the outline of the held-out seat, if it has one, and those of the others."""
    seat = int(np.random.default_rng(nodule.outlines[0].id).integers(READERS_PER_SCAN))
    held_out = nodule.outlines[seat] if seat < len(nodule.outlines) else None
    return held_out, [outline for outline in nodule.outlines if outline is not held_out]


def corners_on(outline: Outline, slice_index: int) -> tuple[int, int, int, int] | None:
    """Return the corners of the nodule's box on a slice, in pixel edges just inside the contour."""
    contours = [c.points for c in outline.contours if c.inclusion and c.slice_index == slice_index]
    if not contours:
        return None
    points = np.concatenate(contours)
    (left, top), (right, bottom) = (points.min(axis=0) + 1).tolist(), points.max(axis=0).tolist()
    return (left, top, right, bottom) if left < right and top < bottom else None


def _rows(nodules: Sequence[Nodule]) -> Iterator[tuple[str, _Row]]:
    scan = nodules[0].scan
    for index in sorted({index for nodule in nodules for index in _widest_slice(nodule)}):
        case = f"{scan.patient}_{scan.id:04d}_{index:03d}"
        yield (
            "cohort",
            {"case": case, "patient": scan.patient, "split": hashed_split(scan.patient)}
            | scan_subgroups(scan),
        )
        image = {"case": case, "image_width": IMAGE_SIDE, "image_height": IMAGE_SIDE}
        objects = []
        for held_out, panel in map(seated, nodules):
            if drawn := [corners for outline in panel if (corners := corners_on(outline, index))]:
                objects.append(
                    _box(np.median(drawn, axis=0).tolist()) | {"ignore": int(len(drawn) < _MAJORITY)}
                )
            if held_out and (corners := corners_on(held_out, index)):
                yield (
                    "reader",
                    {"case": case} | _box(corners) | {"score": held_out.ratings.subtlety / _MOST_OBVIOUS},
                )
        for found in objects or [{}]:
            yield "reference", image | found


def _widest_slice(nodule: Nodule) -> list[int]:
    """Return the slice where the readers' boxes have the most area, as a list of one or none."""
    areas: Counter[int] = Counter()
    for outline in nodule.outlines:
        for index in sorted({contour.slice_index for contour in outline.contours}):
            if corners := corners_on(outline, index):
                areas[index] += (corners[2] - corners[0]) * (corners[3] - corners[1])
    return [index for index, _ in areas.most_common(1)]


def _box(corners: Sequence[float]) -> _Row:
    return dict(zip(("x1", "y1", "x2", "y2"), corners, strict=True))
