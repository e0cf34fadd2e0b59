"""A cohort's objects and detections, in the one order that breaks every tie."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.stats.sums import Indices
from cohortgate.tasks.boxes.kernel import Scene
from cohortgate.tasks.boxes.sources.records import BOX, CENTRE, SIZE, Detections, Reference, texts
from cohortgate.tasks.boxes.transforms import Transform

_PLAIN_NUMBERS = re.compile(r"(?:(?:0|[1-9][0-9]{0,17}),)++")
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)


@dataclass(frozen=True, eq=False)
class BoxStudy:
    """A cohort's tables. In them, `image` indexes `images`, and `label` indexes `classes`."""

    images: pd.DataFrame
    objects: pd.DataFrame
    """Sorted by image, then by id where there are any, then by box."""
    boxes: pd.DataFrame
    """Sorted by image, falling score and box."""
    classes: list[str]
    in_pixels: bool

    @classmethod
    def of(
        cls, reference: Reference, detections: Detections, cohort: Cohort, transforms: Collection[str]
    ) -> "BoxStudy":
        images = reference.images.loc[_in_order(reference, cohort.cases)]
        boxes = detections.boxes[detections.boxes["transform"].isin(transforms)]
        objects, boxes = (
            _inside(table.assign(image=_places(table["case"], images.index)))
            for table in (reference.objects, boxes)
        )
        classes = sorted({*objects["class"].unique(), *boxes["class"].unique()})
        objects, boxes = (t.assign(label=_places(t["class"], pd.Index(classes))) for t in (objects, boxes))
        shape = _shape(objects)
        keys: list[Any] = [
            objects["image"],
            *_id_order(objects),
            *(objects[c] for c in [*shape, "label", "kind"]),
        ]
        objects = objects.take(_sorted_by(keys)).reset_index(drop=True)
        if "object" not in objects:
            objects["object"] = texts(objects.groupby("image").cumcount().astype(str).tolist())
        keys = [boxes["image"], -boxes["score"], *(boxes[c] for c in [*_shape(boxes), "label"])]
        boxes = boxes.take(_sorted_by(keys)).reset_index(drop=True)
        return cls(images, objects, boxes, classes, not reference.relative)

    def boxes_under(self, transform: str) -> pd.DataFrame:
        return self.boxes[self.boxes["transform"] == transform]

    def starts(self, table: pd.DataFrame) -> Indices:
        """Return where each image's rows begin, and where the last one's end."""
        return np.searchsorted(table["image"].to_numpy(), np.arange(len(self.images) + 1))

    def scene(self, name: str) -> Scene:
        transform, boxes, sizes = Transform.named(name), self.boxes_under(name), self.images[SIZE].to_numpy()
        unsized = np.isnan(sizes[:, :1])
        if transform.degrees and unsized.any():
            raise InputError(
                f"Scoring {name} needs the size of {listing(self.images.index[unsized[:, 0]], limit=3)}. "
                "Give it in the reference or with images=, or choose transforms=[none]."
            )
        shapes = self.objects[BOX].to_numpy()
        corners = shapes[:, None, :2] + shapes[:, None, 2:] * _CORNERS
        corners = transform.moved(corners, sizes[self.objects["image"]])
        canvases = np.hstack([np.zeros_like(sizes), transform.canvas(sizes)])
        arrays = {
            "limits": np.where(unsized, (-np.inf, -np.inf, np.inf, np.inf), canvases),
            "object_starts": self.starts(self.objects),
            "bounds": np.hstack([corners.min(axis=1), corners.max(axis=1)]),
            "corners": corners if transform.degrees % 90 else corners[:0],
            "areas": shapes[:, 2] * shapes[:, 3],
            "kinds": self.objects["kind"],
            "object_classes": self.objects["label"],
            "box_starts": self.starts(boxes),
            "boxes": boxes[BOX],
            "scores": boxes["score"],
            "box_classes": boxes["label"],
        }
        # numba compiles again for each layout of an array, and for one that is read-only.
        return Scene(
            **{key: np.array(value, order="C") for key, value in arrays.items()}, in_pixels=self.in_pixels
        )

    def reference_hashes(self) -> dict[str, str]:
        """Hash each image's size and objects, whatever their ids and order."""
        described = [subgroup_column(axis) for axis in sorted(axes_of(self.objects))]
        numbers = [*_shape(self.objects), *self.objects.filter(["diameter", "luma"]), "kind"]
        sizes = [f"{width:g}x{height:g}" for width, height in self.images[SIZE].to_numpy().tolist()]
        return self._hashes(self.objects, numbers, ["class", *described], sizes)

    def prediction_hashes(self) -> dict[str, str]:
        numbers = [*_shape(self.boxes), "score"]
        return self._hashes(self.boxes, numbers, ["class", "transform"], [""] * len(self.images))

    def _hashes(
        self, table: pd.DataFrame, numbers: list[str], words: list[str], prefixes: list[str]
    ) -> dict[str, str]:
        """Hash each image's rows, at single precision, so that another file format changes nothing."""
        parts = [np.ascontiguousarray(table[numbers].to_numpy("<f4") + np.float32(0)).view("<u4")]
        for column in words:
            codes, levels = pd.factorize(table[column], use_na_sentinel=False)
            marks = b"".join(hashlib.sha256(f"{column}={level}".encode()).digest()[:8] for level in levels)
            parts.append(np.frombuffer(marks, "<u4").reshape(-1, 2)[codes])
        rows = np.hstack(parts)
        rows = np.ascontiguousarray(rows[_sorted_by([table["image"], *rows.T])])
        starts = self.starts(table).tolist()
        return {
            case: hashlib.sha256(prefix.encode() + rows[start:end].tobytes()).hexdigest()
            for case, prefix, start, end in zip(self.images.index, prefixes, starts, starts[1:], strict=False)
        }


def _places(column: "pd.Series[Any]", names: "pd.Index[Any]") -> Indices:
    """Return the place of each of a column's values among the names, or -1."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return names.get_indexer(pd.Index(np.asarray(distinct), dtype=object))[codes]


def _inside(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["image"] >= 0]


def _sorted_by(keys: Sequence[Any]) -> Indices:
    """Return the stable order of rows by several keys, of which the first is the image.

    Two keys go through numpy's unstable sorts, which are far quicker. Only the ties get a full sort.
    """
    columns = [np.asarray(key) for key in keys]
    by_second, rows = np.argsort(columns[1]), len(columns[1])
    order: Indices = by_second.take(np.sort(columns[0][by_second] * rows + np.arange(rows)) % rows)
    first, second = (column[order] for column in columns[:2])
    ties = (first[:-1] == first[1:]) & ~(second[:-1] < second[1:])
    places = np.flatnonzero(np.append(ties, False) | np.append(False, ties))
    tied = np.sort(order[places])
    order[places] = tied[np.lexsort([column[tied] for column in columns[::-1]])]
    return order


def _shape(table: pd.DataFrame) -> list[str]:
    return CENTRE if "z" in table else BOX


def _in_order(reference: Reference, cases: Sequence[str]) -> list[str]:
    """Sort cases by COCO's id, or else by name, with whole numbers in order of size."""
    if reference.ids:
        chosen = set(cases)
        return [case for case in reference.images.index if case in chosen]
    return sorted(cases, key=_by_number)


def _id_order(objects: pd.DataFrame) -> list[Indices]:
    if "object" not in objects:
        return []
    codes, ids = pd.factorize(objects["object"])
    if _PLAIN_NUMBERS.fullmatch(joined := ",".join([*ids.tolist(), ""])) and joined.count(",") == len(ids):
        return [np.array(list(map(int, ids.tolist())), np.int64)[codes]]
    ranks = {name: rank for rank, name in enumerate(sorted(ids.tolist(), key=_by_number))}
    return [np.array([ranks[name] for name in ids.tolist()], np.intp)[codes]]


def _by_number(name: str) -> tuple[int, str, str]:
    digits = name.lstrip("0")
    return (len(digits), digits, name) if name.isdecimal() else (2**62, name, name)
