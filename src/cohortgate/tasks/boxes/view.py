"""Show what each side hit, missed and invented in an image or a scan, as scoring matched it."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cohortgate.core.views import REFERENCE, CaseView, Fact, Film, Shape, ShowCase, Side, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.scan_view import ScanView
from cohortgate.tasks.boxes.shapes import SHAPES_FILE
from cohortgate.tasks.boxes.transforms import Transform

Row: TypeAlias = Mapping[str, Any]

_BY_COVERAGE = {
    "miss_rate": "protected",
    "complete_share": "complete",
    "depiction_miss_rate": "protected",
    "false_masks_per_image": "protected",
}
"""The metrics of masks, with the column that says whether an object is hidden. The others match by IoU."""
_OF_OBJECTS = {
    "sensitivity": "Objects found",
    "recall_iou50": "Objects found",
    "miss_rate": "Objects left uncovered",
    "complete_share": "Objects covered completely",
    "depiction_miss_rate": "Depictions left uncovered",
}
_OF_MARKS = {"false_marks_per_image": "False marks", "false_masks_per_image": "False masks"}
_MARK_MM = 6.0
"""The diameter with which a mark is drawn. It is scored as a point."""
_BLANK_SIDE = 1024


class _Stored:
    """One side's `shapes.parquet`."""

    def __init__(self, side: Side[BoxOptions]) -> None:
        self.side = side

    def rows(self, case: str, role: str) -> list[Any]:
        cases = self._table["case"].array
        if case not in cases.categories:
            return []
        own = self._table[cases.codes == cases.categories.get_loc(case)]
        return list(own[own["role"] == role].to_dict("records"))

    @cached_property
    def _table(self) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.side.files[SHAPES_FILE]))


def open_view(request: ViewRequest[BoxOptions]) -> ShowCase:
    options = request.sides[-1].options
    has_centres = "sensitivity" in request.sides[-1].result.declarations
    stored = [_Stored(side) for side in request.sides if SHAPES_FILE in side.files]
    images, scans = CaseImages(request.images, options), ScanView(request.images, options)
    warnings = tuple(
        f"The result of {side.name} does not keep where its detections lie. Score it again to see them."
        for side in request.sides
        if SHAPES_FILE not in side.files
    )

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        view = CaseView(facts=_facts(request, case, metric))
        if not pixels:
            return view
        shapes = [shape for own in stored for shape in _outcomes(own, case, metric)]
        frame: Row = {}
        for own in stored:
            if found := own.rows(case, "image"):
                frame, objects = found[0], own.rows(case, "object")
        if frame:
            shapes = [*map(_reference, objects), *shapes]
        if has_centres:
            volume, more = scans.show(case, shapes, request.sides[-1].name)
            return replace(view, volume=volume, warnings=(*warnings, *more))
        image = images.show(case, frame.get("file") or "")
        films, more = _films(image, frame, shapes, Transform.named(options.main_transform))
        return replace(view, films=films, warnings=(*warnings, *image.warnings, *more))

    return show


def _facts(request: ViewRequest[BoxOptions], case: str, metric: str) -> tuple[Fact, ...]:
    """Count from the observations, which bundles of every release have."""
    said: dict[str, dict[str, str]] = {}
    for side in request.sides:
        sums: dict[str, np.ndarray] = {}
        for own in side.observed(case):
            sums[own.metric] = sums.get(own.metric, 0) + np.array([own.numerator, own.denominator])
        for name, (part, whole) in sums.items():
            count = whole - part if name == "precision_iou50" else part
            of = f" of {whole:,.0f}" if name in _OF_OBJECTS else ""
            said.setdefault(name, {})[side.name] = f"{count:,.0f}{of}"
    labels = {**_OF_OBJECTS, **_OF_MARKS, "precision_iou50": "Boxes that find nothing"}
    return tuple(
        Fact(labels[name], said[name], aside=(name in _BY_COVERAGE) != (metric in _BY_COVERAGE))
        for name in sorted(labels, key=lambda name: name != metric)
        if name in said
    )


def _reference(row: Row) -> Shape:
    outcome = "reference" if row["kind"] == "scored" else "ignored"
    return _shape(row, REFERENCE, outcome, "depiction" if row["kind"] == "depiction" else "")


def _outcomes(stored: _Stored, case: str, metric: str) -> Iterator[Shape]:
    """Yield a side's missed objects and kept detections. For the metrics of masks, those are padded."""
    name, column = stored.side.name, _BY_COVERAGE.get(metric)
    kind = "depiction" if metric == "depiction_miss_rate" else "scored"
    for row in stored.rows(case, "object"):
        if row["kind"] == kind and not row[column or "found"]:
            covered = f"{np.floor(100 * row['coverage']):.0f}% covered" if column else ""
            yield _shape(row, name, "missed", covered)
    for row in stored.rows(case, "mark"):
        outcome, pad = row["outcome"], stored.side.options.pad if column else 0
        if column:
            outcome = "invented" if row["false_mask"] else "ignored" if outcome == "ignored" else "hit"
        yield _shape(row, name, outcome, f"{row['score']:.3g}", pad)


def _shape(row: Row, side: str, outcome: Any, detail: str, pad: float = 0) -> Shape:
    """Return a row's shape, in the units of the scored files."""
    if "z" in row:
        centre = np.array([row["x"], row["y"], row["z"]])
        radius = (_MARK_MM if pd.isna(row["diameter"]) else row["diameter"]) / 2
        low, high = centre - radius, centre + radius
    else:
        corner, size = np.array([row["x"], row["y"]]), np.array([row["w"], row["h"]])
        low, high = corner - pad * size, corner + (1 + pad) * size
    label = detail if row["class"] == "object" else f"{row['class']} {detail}".rstrip()
    return Shape(side, outcome, tuple(low.tolist()), tuple(high.tolist()), label, round="z" in row)


def _films(
    image: CaseImage, frame: Row, shapes: list[Shape], transform: Transform
) -> tuple[tuple[Film, ...], list[str]]:
    """Put the shapes on the picture, or on black if there is none."""
    size, warnings = np.array([frame.get("w", np.nan), frame.get("h", np.nan)], np.float64), []
    if image.films and image.stored_size:
        film = _turned(image.films[0], transform.degrees)
        actual = transform.canvas(np.array([image.stored_size], np.float64))[0]
        size = actual if np.isnan(size).any() else size
        # A size of 1 by 1 stands for boxes in shares of the image.
        if (size != actual).any() and (size != 1).any():
            warnings.append(
                f"{film.label} is {actual[0]:g} by {actual[1]:g}, but the reference says {size[0]:g} by "
                f"{size[1]:g}. The boxes are stretched to fit it."
            )
        if transform.stops is not None:
            warnings.append(f"The detector saw this image darkened, as {transform.name}.")
    elif frame:
        if np.isnan(size).any():
            size = 1.05 * np.max([(1, 1), *(shape.high for shape in shapes)], axis=0)
        width, height = np.ceil(size * _BLANK_SIDE / size.max()).astype(int).tolist()
        film = Film(width, height)
    else:
        return (), []
    scale = np.array([film.width, film.height]) / size
    placed = (
        replace(own, low=tuple((scale * own.low).tolist()), high=tuple((scale * own.high).tolist()))
        for own in shapes
    )
    return (replace(film, shapes=tuple(placed)),), warnings


def _turned(film: Film, degrees: float) -> Film:
    if not degrees or film.pixels is None:
        return film
    from PIL import Image

    image = Image.fromarray(film.pixels).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    return Film(image.width, image.height, np.asarray(image), film.label)
