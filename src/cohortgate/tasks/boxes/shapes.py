"""Keep where each object and each kept detection lies, and what became of it.

`shapes.parquet` has them all, for the viewer. Its `role` is `image`, `object` or `mark`. The missed objects
and the false marks are also listed for people, as CSV files and as the report's tables.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortgate.core.figures import Figure, Table
from cohortgate.tasks.boxes.kernel import DEPICTION, FALSE, SCORED
from cohortgate.tasks.boxes.rows import BoxMatches, sheet_bytes
from cohortgate.tasks.boxes.sources.records import BOX, CENTRE, SIZE, Reference
from cohortgate.tasks.boxes.study import BoxStudy
from cohortgate.tasks.boxes.transforms import Transform

SHAPES_FILE, MISSED_FILE, FALSE_FILE = "shapes.parquet", "missed.csv", "false_marks.csv"
MOST_LISTED = 100_000
_MOST_SHOWN = 20
_KINDS = {SCORED: "scored", DEPICTION: "depiction"}
_OUTCOMES = ["ignored", "hit", "invented"]
"""In the order of the kernel's outcomes."""
_HEADINGS = {
    "case": "Case",
    "class": "Class",
    **{axis: axis for axis in CENTRE},
    "w": "Width",
    "h": "Height",
    "diameter": "Diameter",
    "score": "Score",
    "best_score": "Best score",
    "coverage": "Coverage",
}
_MEANINGS = {
    MISSED_FILE: "Each has no box with an IoU of 0.5, or a coverage under 0.9.",
    FALSE_FILE: "Each box finds no object, or is a false mask.",
}
"""Of boxes, which are matched in two ways."""


@dataclass(frozen=True, eq=False)
class Shapes:
    """The tables of one transform. Each has `image`, the place of its case in the study."""

    images: pd.DataFrame
    objects: pd.DataFrame
    marks: pd.DataFrame
    """Only those that the threshold keeps."""

    @classmethod
    def of(cls, study: BoxStudy, reference: Reference, transform: str, found: BoxMatches) -> "Shapes":
        turn, cases = Transform.named(transform), study.images.index
        sizes = turn.canvas(study.images[SIZE].to_numpy()) if study.in_pixels else np.ones((len(cases), 2))
        names = [reference.files.get(case, "") for case in cases]
        images = pd.DataFrame({"image": np.arange(len(cases)), "file": names, "w": sizes[:, 0]})
        place = [*CENTRE, "diameter"] if reference.has_centres else BOX
        objects = study.objects[["image", "object", "class", "kind", *place]].assign(**found.details)
        if turn.degrees:
            bounds = study.scene(transform).bounds
            objects[BOX] = np.hstack([bounds[:, :2], bounds[:, 2:] - bounds[:, :2]])
        marks = found.kept.filter(["image", *place, "score", "outcome", "false_mask"])
        marks.insert(1, "class", _named(found.kept["label"], study.classes))
        return cls(images.assign(h=sizes[:, 1], case=cases), objects, marks)

    def outputs(self) -> tuple[dict[str, bytes], list[Figure]]:
        """Return the bundle's files and the report's tables."""
        missed, false = self._missed(), self._false()
        missed_table, missed_file = self._listed("Missed objects", missed, "largest", MISSED_FILE)
        false_table, false_file = self._listed("False marks", false, "most confident", FALSE_FILE)
        files = {SHAPES_FILE: self._parquet(), MISSED_FILE: missed_file, FALSE_FILE: false_file}
        return files, [missed_table, false_table]

    def _missed(self) -> pd.DataFrame:
        own = self.objects[self.objects["kind"] == SCORED].drop(columns=["kind", "complete"], errors="ignore")
        own = own[~own.filter(["found", "protected"]).all(axis=1)]
        size = own["diameter"] if "diameter" in own else own["w"] * own["h"]
        return own.take(np.argsort(-size.to_numpy(), kind="stable"))

    def _false(self) -> pd.DataFrame:
        own = self.marks.assign(unmatched=self.marks["outcome"] == FALSE).drop(columns="outcome")
        own = own[own.filter(["unmatched", "false_mask"]).any(axis=1)]
        return own.take(np.argsort(-own["score"].to_numpy(), kind="stable"))

    def _listed(self, title: str, rows: pd.DataFrame, first: str, file: str) -> tuple[Table, bytes]:
        listed = rows.head(MOST_LISTED).copy()
        listed.insert(0, "case", self.images["case"].to_numpy()[listed.pop("image")])
        caption = [f"{len(rows):,} at the threshold{f', with the {first} first' if len(rows) > 1 else ''}."]
        if "z" in rows:
            listed = listed.drop(columns=["found", "unmatched"], errors="ignore")
        elif len(rows):
            caption.append(_MEANINGS[file])
        if len(rows) > _MOST_SHOWN:
            caption.append(
                f"{file} has {'all' if len(rows) == len(listed) else 'the first'} {len(listed):,}."
            )
        shown = listed.head(_MOST_SHOWN).filter(list(_HEADINGS))
        if len(self.marks["class"].cat.categories) < 2:
            shown = shown.drop(columns="class")
        table = Table(
            title=title,
            caption=" ".join(caption),
            headings=tuple(_HEADINGS[name] for name in shown.columns),
            rows=tuple(tuple(map(_cell, row)) for row in shown.to_numpy(object)),
        )
        return table, sheet_bytes(listed)

    def _parquet(self) -> bytes:
        objects = self.objects.assign(kind=self.objects["kind"].map(_KINDS).fillna("ignored"))
        marks = self.marks.assign(outcome=_named(self.marks["outcome"], _OUTCOMES))
        parts = {"image": self.images.drop(columns="case"), "object": objects, "mark": marks}
        table = pd.concat(
            [part.astype(dict.fromkeys(part.select_dtypes(bool), "boolean")) for part in parts.values()],
            ignore_index=True,
        )
        roles = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
        table.insert(0, "role", _named(pd.Series(roles), list(parts)))
        table = table.sort_values("image", kind="stable", ignore_index=True)
        table.insert(0, "case", _named(table.pop("image"), self.images["case"].tolist()))
        return table.to_parquet(index=False)


def _named(codes: "pd.Series[int]", names: list[str]) -> "pd.Series[str]":
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names)), codes.index)


def _cell(value: str | float) -> str | float | None:
    return (
        value
        if isinstance(value, str)
        else float(f"{value:.{4 if abs(value) < 1000 else 6}g}")
        if np.isfinite(value)
        else None
    )
