"""Read labels and scores that are arrays, as scikit-learn's `predict` and `predict_proba` give them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate.core.arrays import Inputs, Rows
from cohortgate.core.errors import InputError, listing
from cohortgate.formats.tables.arrays import as_rows, as_tables, named
from cohortgate.results.result import Result, read_summary

_SUM_ROUNDING = 0.01
"""How far two probabilities in half precision may be from a sum of 1."""


@contextmanager
def from_arrays(given: Inputs) -> Iterator[Inputs]:
    if isinstance(classes := given.options.get("classes"), np.ndarray | pd.Index):  # A model's `classes_`.
        given = replace(given, options={**given.options, "classes": [str(own) for own in classes]})
    if isinstance(locked := given.options.get("thresholds_from"), Result):
        if (folder := locked.locations.bundle) is None:
            raise InputError("Thresholds are locked in a saved result. Call .save(folder) on it first.")
        if read_summary(folder).document != locked.summary.document:
            raise InputError(f"{folder} now holds another result. Call .save(folder) on this one again.")
        given = replace(given, options={**given.options, "thresholds_from": str(folder)})
    given = as_rows(given)
    labels, scores = given.reference, given.prediction
    is_one_column = isinstance(labels, Rows) and labels.frame.shape[1] == 1
    if is_one_column and isinstance(scores, Rows) and scores.frame.shape[1] > 1:
        given = replace(given, reference=labels if labels.names else named(labels, ["label"], "reference"))
        given = given if scores.names else _with_classes(given, labels, scores)
    by_class = given.options.get("classes") is not None and not is_one_column
    yield as_tables(given, option="classes" if by_class else "findings", default="label")


def _with_classes(given: Inputs, labels: Rows, scores: Rows) -> Inputs:
    """Name the columns of a matrix of scores, or keep the positive one of a binary pair."""
    if (classes := given.options.get("classes")) is not None:
        return replace(given, prediction=named(scores, classes, "prediction"))
    found, count = set(labels.frame.iloc[:, 0].dropna().tolist()) - {-1}, scores.frame.shape[1]
    if count == 2 and found <= {0, 1} and _sums_to_one(scores.frame):
        return replace(given, prediction=scores._replace(frame=scores.frame.iloc[:, 1:]))
    if len(found) != count or len({isinstance(own, str) for own in found}) > 1:
        raise InputError(
            f"The prediction has {count} columns, and the reference has the classes "
            f"{listing(sorted(map(str, found)))}. Name the columns in order, as in classes=model.classes_."
        )
    classes = [str(own if isinstance(own, str) or own % 1 else int(own)) for own in sorted(found)]
    note = f"The prediction's columns are read as {listing(classes)}. Give another order with classes=[...]."
    return replace(
        given,
        prediction=named(scores, classes, "prediction"),
        options={**given.options, "classes": classes},
        notes=(*given.notes, note),
    )


def _sums_to_one(scores: pd.DataFrame) -> bool:
    values = scores.apply(pd.to_numeric, errors="coerce").dropna().to_numpy(float)
    return bool((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=_SUM_ROUNDING))
