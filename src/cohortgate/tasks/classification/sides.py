"""Settle which findings or classes are scored, and read both sides' values for them."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.metric import RESERVED_NAMES
from cohortgate.core.ordering import natural
from cohortgate.formats.tables.label_table import spell_status
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.sheet import LABELS, UNCERTAIN, Sheet

_MOST_CLASSES = 200
_ROUNDING = 1e-5
"""How far a softmax in single precision may stray past 0 or 1."""


@dataclass(frozen=True, eq=False)
class ValueMatrix:
    """One file's values: a row for each case, and a column for each finding or class. NaN is blank."""

    source: str
    cases: list[str]
    names: list[str]
    values: Floats

    def of(self, cases: Sequence[str]) -> Floats:
        """Return these cases' rows, which are blank for those that the file lacks."""
        rows = pd.Index(self.cases, dtype=object).get_indexer(pd.Index(cases, dtype=object))
        return np.vstack([self.values, np.full(len(self.names), np.nan)])[rows]

    def hashes(self, cases: Sequence[str]) -> dict[str, str]:
        """Hash each case's names and values. Blanks are left out, as other cases can add columns."""
        values = self.of(cases)
        pairs = np.empty(values.shape, [("name", "S16"), ("value", "<f8")])
        pairs["name"] = [hashlib.sha256(name.encode()).digest()[:16] for name in self.names]
        pairs["value"] = values
        filled = ~np.isnan(values)
        content = pairs.view(f"V{pairs.itemsize}")[filled].tobytes()
        edges = pairwise([0, *(filled.sum(axis=1).cumsum() * pairs.itemsize).tolist()])
        return {
            case: hashlib.sha256(content[start:end]).hexdigest()
            for case, (start, end) in zip(cases, edges, strict=True)
        }


@dataclass(frozen=True, eq=False)
class MatchedValues:
    reference: ValueMatrix
    prediction: ValueMatrix
    content: ValueMatrix
    """All the reference's labels, so that the choice of findings does not change the cohort."""
    exclusive: bool = False
    """Whether the columns are classes, of which each case has one."""
    clipped: bool = False
    """Whether rounding had left probabilities just outside 0 to 1."""


def read_sides(reference: Sheet, prediction: Sheet, options: ClassificationOptions) -> MatchedValues:
    names = _chosen(reference, options.findings) if options.findings else reference.names
    if options.classes or (len(names) == 1 and reference.cells[names[0]].labels is None):
        sides = _by_class(reference, prediction, names, options.classes)
    else:
        _refuse_softmax_of_labels(reference, names, prediction)
        if options.findings:
            _chosen(prediction, names)
        else:
            _refuse_differing(reference.source, names, prediction, "choose some with findings=[...]")
        sides = MatchedValues(
            ValueMatrix(reference.source, reference.cases, names, reference.labels(names)),
            ValueMatrix(prediction.source, prediction.cases, names, prediction.values(names)),
            content_of(reference),
        )
    if taken := [name for name in sides.reference.names if name.rpartition("/")[2] in RESERVED_NAMES]:
        raise InputError(
            f"{reference.source}: {listing(map(repr, taken))} cannot name a finding or class, since "
            f"{listing(sorted(RESERVED_NAMES))} are kept for metrics over all findings. Rename it in the "
            "reference and the prediction."
        )
    return _clipped(sides)


def content_of(reference: Sheet) -> ValueMatrix:
    return ValueMatrix(reference.source, reference.cases, reference.names, reference.every_label())


def _clipped(sides: MatchedValues) -> MatchedValues:
    values = sides.prediction.values
    beyond = np.nanmax(np.abs(values - values.clip(0, 1)), initial=0)
    if not 0 < beyond <= _ROUNDING or np.nanmax(values) - np.nanmin(values) <= _ROUNDING:
        return sides
    return replace(sides, prediction=replace(sides.prediction, values=values.clip(0, 1)), clipped=True)


def _chosen(sheet: Sheet, names: list[str]) -> list[str]:
    for name in names:
        if name not in sheet.cells:
            raise InputError(
                f"findings names {name!r}, which {sheet.source} lacks. {suggestion(name, sheet.names)}"
            )
    return names


def _refuse_differing(source: str, names: Sequence[str], other: Sheet, remedy: str) -> None:
    only = [(source, set(names) - set(other.names)), (other.source, set(other.names) - set(names))]
    if differences := [f"Only {owner} has {listing(sorted(own))}." for owner, own in only if own]:
        raise InputError(
            f"The reference and the prediction have different findings. {' '.join(differences)} Give them "
            f"the same names, or {remedy}.",
            mend={"findings": both} if (both := [name for name in names if name in other.cells]) else None,
        )


def _refuse_softmax_of_labels(reference: Sheet, names: list[str], prediction: Sheet) -> None:
    if len(names) > 1 or names[0] in prediction.cells or len(prediction.names) < 2:
        return
    classes = set(map(spell_status, prediction.names))
    if set(reference.classes(names[0], classes)) - {"", str(UNCERTAIN)} <= classes:
        raise InputError(
            f"{prediction.source} has scores for each value of {names[0]!r} in {reference.source}. Score "
            f"them as classes with classes=[{','.join(sorted(classes, key=natural))}], or keep only the "
            f"positive class's scores, under the heading {names[0]!r}."
        )


def _refuse_top_classes(prediction: Sheet, classes: list[str], columns: list[str]) -> None:
    """Refuse a prediction that scores only each case's top classes: it never ranked the rest last."""
    most = max(Counter(prediction.row_cases).values(), default=len(classes))
    if prediction.is_long and most < len(classes):
        decisions = (
            f"only `case` and the chosen class, under the heading {columns[0]!r}"
            if len(columns) == 1
            else "a column of 1 and 0 for each class"
        )
        raise InputError(
            f"{prediction.source} scores at most {most} of the {len(classes)} classes in any case. Give "
            f"every class a score in every case. To score the decisions alone, give {decisions}."
        )


def _by_class(
    reference: Sheet, prediction: Sheet, columns: list[str], classes: list[str] | None
) -> MatchedValues:
    classes = classes or _classes_in(reference, columns[0])
    if len(columns) == 1:
        labels = _one_hot(reference, columns[0], classes)
    else:
        labels = reference.labels(_class_columns(reference, classes))
        if len(wrong := np.flatnonzero((labels >= 0).all(axis=1) & (labels.sum(axis=1) != 1))):
            raise InputError(
                f"{reference.source}: these cases do not have exactly one of the classes: "
                f"{listing(reference.cases[row] for row in wrong)}. Correct them, or leave out classes=."
            )
    if len(columns) == 1 and columns[0] in prediction.cells and columns[0] not in classes:
        values = _one_hot(prediction, columns[0], classes)
        values[values == UNCERTAIN] = np.nan
    else:
        _refuse_top_classes(prediction, classes, columns)
        values = prediction.values(_class_columns(prediction, classes))
    truth = ValueMatrix(reference.source, reference.cases, classes, labels)
    return MatchedValues(
        truth, ValueMatrix(prediction.source, prediction.cases, classes, values), truth, exclusive=True
    )


def _classes_in(sheet: Sheet, column: str) -> list[str]:
    classes = sorted(set(sheet.classes(column)) - {"", str(UNCERTAIN)}, key=natural)
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise InputError(
            f"{sheet.source}: {column!r} holds neither labels (1, 0, -1 or blank) nor the names of 2 to "
            f"{_MOST_CLASSES} classes, but {listing(classes, limit=3)}. Check that the reference comes "
            "before the prediction in the command, or name the classes, as in classes=[benign,malignant]."
        )
    if not all(map(str.isdecimal, classes)) and sum(name in LABELS for name in classes) > 1:
        sheet.cells[column].refuse_other_than_labels(column)  # A slip among labels is no third class.
    return classes


def _class_columns(sheet: Sheet, classes: list[str]) -> list[str]:
    """Return each class's column. There may be no others, since one could have the highest score."""
    columns = {spell_status(name): name for name in sheet.names}
    if len(columns) < len(sheet.names) or columns.keys() != set(classes):
        raise InputError(
            f"{sheet.source} has the columns {listing(sheet.names)}, but the classes are {listing(classes)}. "
            "Give it one column for each class, or one of class names with the same heading on both sides. "
            "classes=[...] can add a class that no reference case has."
        )
    return [columns[name] for name in classes]


def _one_hot(sheet: Sheet, column: str, classes: list[str]) -> Floats:
    rows = {"": np.full(len(classes), np.nan), str(UNCERTAIN): np.full(len(classes), UNCERTAIN)}
    rows |= dict(zip(classes, np.eye(len(classes)), strict=True))
    statuses = sheet.classes(column, classes)
    if foreign := sorted(set(statuses) - rows.keys()):
        raise InputError(
            f"{sheet.source}: {column!r} holds {listing(map(repr, foreign), limit=3)}, but the classes are "
            f"{listing(classes)}. Spell them alike in the reference and the prediction, or list them all "
            "with classes=[...]. Scores need a reference of 1 and 0, or a column for each class."
        )
    return np.array([rows[status] for status in statuses], np.float64).reshape(-1, len(classes))
