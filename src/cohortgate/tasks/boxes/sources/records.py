"""What every reader of boxes returns, and the checks that they share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.formats.tables.patients import PatientField
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.kernel import IGNORED
from cohortgate.tasks.boxes.options import BoxOptions, Layout

BOX, CENTRE, SIZE = ["x", "y", "w", "h"], ["x", "y", "z"], ["width", "height"]
Numbering: TypeAlias = Literal["coco", "yolo"] | None
Unmatched: TypeAlias = Mapping[str, Collection[tuple[str, str]]]
"""For each column of a table that plays no part in matching, its pairs of image and value."""
Where: TypeAlias = Callable[[int], str]
"""The file and line of a row, for messages."""

_LARGEST = 1e12
_SURELY_PIXELS = 2.0
_NUMBERS = {int, float, type(None)}


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    images: pd.DataFrame
    """Indexed by case: `width` and `height`, NaN where unknown, and perhaps `patient` and `split`."""
    objects: pd.DataFrame
    """`case`, `kind`, and a box or a centre and `diameter`. Perhaps `object`, `class`, `luma` and axes."""
    lists_images: bool = True
    """Whether `images` has those without objects too."""
    relative: bool = False
    """Whether boxes are in shares of their image, and not in pixels."""
    ids: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """COCO's image id and file name of each case."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The name of each class number."""
    numbering: Numbering = None
    checksums: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each file of a manifest, its SHA-256 under any line ends."""
    notes: tuple[str, ...] = ()
    unmatched: Unmatched = field(default_factory=dict)
    layout: Layout | None = None
    """How the boxes were read, where an option can say otherwise."""
    patients: tuple[PatientField, ...] = ()
    corrections: tuple[str, ...] = ()

    @property
    def has_centres(self) -> bool:
        return "z" in self.objects


@dataclass(frozen=True, eq=False)
class Detections:
    name: str
    boxes: pd.DataFrame
    """`case`, `transform`, `score`, a box or a centre, and perhaps `class`."""
    seen: Mapping[str, Sequence[str]]
    """For each transform, the images that the source mentions, with or without boxes."""
    exhaustive: bool = False
    """Whether an image that is not mentioned was lost, rather than found empty."""
    relative: bool = False
    naming: Literal["id", "file"] | None = None
    """What the source calls images by, where its format says so."""
    numbering: Numbering = None
    lines: Mapping[str, str] = field(default_factory=dict)
    """Where each image is first mentioned, in a source that may mention no image outside the reference."""
    notes: tuple[str, ...] = ()
    unmatched: Unmatched = field(default_factory=dict)
    model: str | None = None
    layout: Layout | None = None
    patients: tuple[PatientField, ...] = ()
    corrections: tuple[str, ...] = ()
    written: Mapping[str, str] = field(default_factory=dict)
    """Once aligned: the class that each of the file's own numbers or names was taken for."""


def texts(values: Any) -> "pd.Series[Any]":
    """Return a column that pandas leaves as Python strings, which is far quicker than converting them."""
    return pd.Series(values, dtype=object)


def coded(codes: NDArray[np.integer[Any]], names: Sequence[str]) -> "pd.Series[Any]":
    """Return the column `names[codes]` as a categorical, whose names are looked up and compared only once."""
    places, distinct = pd.factorize(np.array(names, object))
    return pd.Series(pd.Categorical.from_codes(places[codes], pd.Index(distinct, dtype=object)))


def repeated(name: str, times: int) -> "pd.Series[Any]":
    return coded(np.zeros(times, np.int8), [name])


def renamed(column: "pd.Series[Any]", names: Mapping[str, str]) -> "pd.Series[Any]":
    """Return a column with new names in place of those that have one."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return coded(codes, [names.get(name, name) for name in distinct.tolist()]).set_axis(column.index)


def image_table(cases: Collection[str], sizes: Floats | None = None) -> pd.DataFrame:
    sizes = np.full((len(cases), 2), np.nan) if sizes is None else sizes
    return pd.DataFrame(sizes, pd.Index(list(cases), dtype=object), SIZE, np.float64)


def checked_sizes(sizes: Floats, where: Where) -> Floats:
    """Validate widths and heights, and return them with NaN for a pair of blanks or zeros."""
    unknown = (np.nan_to_num(sizes) == 0).all(axis=1)
    if len(wrong := np.flatnonzero(~unknown & ~((sizes > 0) & (sizes < _LARGEST)).all(axis=1))):
        width, height = sizes[wrong[0]]
        raise InputError(
            f"{where(wrong[0])}: the image's size is {width:g} by {height:g}. Give it in pixels."
        )
    return np.where(unknown[:, None], np.nan, sizes)


def box_table(
    numbers: Floats, layout: Layout, columns: Mapping[str, Any], where: Where, options: BoxOptions
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return a table of `columns` with each box as x, y, w and h, and a note on any dropped rows.

    Rows with a `score` are detections, which may have no area. Others are objects, which may not.
    """
    numbers = np.asfortranarray(numbers)  # numpy works along a row of four numbers very slowly.
    if "score" not in columns or options.prediction_size is None:
        _refuse_other_unit(numbers, layout, "prediction" if "score" in columns else "reference", where)
    with np.errstate(invalid="ignore", over="ignore"):
        boxes = as_xywh(numbers, layout)
        x, y, width, height = boxes.T
        is_flat = ~((x + width > x) & (y + height > y)) & ("score" not in columns)
    is_negative = (width < 0) | (height < 0)
    # An ignored object with no area can touch no box, so nothing depends on it.
    is_idle = is_flat & np.isfinite(boxes).all(axis=1) & (np.asarray(columns.get("kind", 0)) >= IGNORED)
    is_idle &= ~is_negative
    faults = {
        "has inverted corners" if layout == "xyxy" else "has a negative size": is_negative,
        "has no area": is_flat & ~is_idle,
    }
    table = pd.DataFrame(dict(columns) | dict(zip(BOX, boxes.T, strict=True)), copy=False)
    table, notes = valid_rows(table.assign(idle=is_idle), numbers, faults, where, options)
    return table[~table.pop("idle")].reset_index(drop=True), notes


def as_xywh(numbers: Floats, layout: Layout) -> Floats:
    """Return boxes that are written in a layout as left, top, width and height."""
    sizes = numbers[:, 2:] - numbers[:, :2] if layout == "xyxy" else numbers[:, 2:]
    return np.hstack([numbers[:, :2] - sizes / 2 if layout in ("cxcywh", "yolo") else numbers[:, :2], sizes])


def as_written(boxes: Floats, layout: Layout) -> Floats:
    """Undo `as_xywh`."""
    starts, sizes = boxes[:, :2], boxes[:, 2:]
    firsts = starts + sizes / 2 if layout in ("cxcywh", "yolo") else starts
    return np.hstack([firsts, starts + sizes if layout == "xyxy" else sizes])


def _refuse_other_unit(numbers: Floats, layout: Layout, side: str, where: Where) -> None:
    """Refuse pixels that look like shares of the image, and shares that look like pixels."""
    is_large = (np.abs(numbers) > _SURELY_PIXELS).any(axis=1)
    if layout == "yolo" and is_large.any():
        raise InputError(
            f"{where(int(is_large.argmax()))}: YOLO's numbers are fractions of the image's size, and these "
            f"are far above 1. For pixels, pass {side}_format=xywh, xyxy or cxcywh."
        )
    if layout != "yolo" and not is_large.any() and (np.abs(numbers - 0.5) < 0.5).any():
        raise InputError(
            f"{where(0)}: every box lies within two pixels of the corner, so these look like fractions of "
            f"the image's size. Write pixels, or centres and sizes with {side}_format=yolo."
            + (" For fractions in another layout, add prediction_size=1." if side == "prediction" else "")
        )


def valid_rows(
    table: pd.DataFrame, numbers: Floats, faults: Mapping[str, Any], where: Where, options: BoxOptions
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Refuse, or drop and count, the rows that have one of `faults` or a number that is not finite."""
    faults = {"has a value that is blank or not finite": ~(np.abs(numbers) < _LARGEST).all(axis=1), **faults}
    if "score" in table:
        faults["has a score that is blank or not finite"] = ~np.isfinite(table["score"].to_numpy())
    faulty = np.logical_or.reduce(list(faults.values()))
    if not faulty.any():
        return table, ()
    count, side = int(faulty.sum()), "prediction" if "score" in table else "reference"
    if options.invalid == "error":
        row = int(np.argmax(faulty))
        fault = next(text for text, rows in faults.items() if rows[row])
        values = ", ".join(f"{number:g}" for number in numbers[row])
        others = f", and {count - 1:,} more cannot be used either" if count > 1 else ""
        raise InputError(
            f"{where(row)}: the box ({values}) of image {table['case'].iloc[row]!r} {fault}{others}. Correct "
            f"it or {side}_format=, or pass invalid=ignore to drop such boxes."
        )
    note = f"Dropped {count:,} invalid {'box' if count == 1 else 'boxes'} of the {side}."
    return table[~faulty].reset_index(drop=True), (note,)


def json_numbers(values: list[Any], where: Where, what: str, *, width: int | None = None) -> Floats:
    """Convert JSON numbers to an array, or lists of `width` of them to a matrix. A null is NaN."""
    rows = values if width else [values]
    if not (
        (not width or (set(map(type, rows)) <= {list} and set(map(len, rows)) <= {width}))
        and set(map(type, chain.from_iterable(rows))) <= _NUMBERS
    ):
        for at, row in enumerate(values if width else ([value] for value in values)):
            if not (isinstance(row, list) and len(row) == (width or 1) and set(map(type, row)) <= _NUMBERS):
                raise InputError(f"{where(at)}: found {repr(values[at])[:80]}, but {what}. Correct it.")
    try:
        numbers = np.fromiter(chain.from_iterable(rows), np.float64, len(values) * (width or 1))
    except OverflowError:
        numbers = np.array([v if v is None else float(str(v)) for v in chain.from_iterable(rows)], np.float64)
    return numbers.reshape(-1, width) if width else numbers
