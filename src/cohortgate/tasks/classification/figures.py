"""ROC curves, calibration and confusion matrices, as plain data."""

from collections.abc import Callable

import numpy as np

from cohortgate.core.figures import Figure, HeatMap, LinePlot, Series
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.decisions import ScoreKind
from cohortgate.tasks.classification.study import ClassificationStudy, Mask

_ROC_STEPS = 200
_BINS = 10


def figures(
    study: ClassificationStudy, called: Mask, score_kind: ScoreKind, *, exclusive: bool
) -> tuple[Figure, ...]:
    drawn: list[Figure] = [(_class_confusion if exclusive else _confusion)(study, called)]
    if score_kind is not ScoreKind.DECISIONS:
        caption = "Each threshold's sensitivity against its false positive rate. The diagonal is chance."
        drawn.append(_plot(study, _roc, "ROC curves", caption, "1 - specificity", "Sensitivity"))
    if score_kind is ScoreKind.PROBABILITIES:
        caption = (
            f"Cases are grouped by probability, in {_BINS} steps of equal width. A calibrated model follows "
            "the diagonal, and a step with few cases may stray from it by chance."
        )
        drawn.append(_plot(study, _calibration, "Calibration", caption, "Mean probability", "Share positive"))
    return tuple(drawn)


def _plot(
    study: ClassificationStudy,
    points: Callable[[Floats, Mask], Floats],
    title: str,
    caption: str,
    x: str,
    y: str,
) -> LinePlot:
    columns = zip(study.names, study.scores.T, study.positive.T, study.labelled.T, strict=True)
    series = tuple(
        Series(name=name, points=points(scores[known], positive[known]).tolist())
        for name, scores, positive, known in columns
    )
    return LinePlot(
        title=title,
        caption=caption,
        x_label=x,
        y_label=y,
        series=series,
        x_range=(0, 1),
        y_range=(0, 1),
        diagonal=True,
    )


def _roc(scores: Floats, positive: Mask) -> Floats:
    """Return the ROC curve, thinned to the points on both sides of each small step along it."""
    if positive.all() or not positive.any():
        return np.empty((0, 2))
    ranks = np.unique(-scores, return_inverse=True)[1]
    counts = np.array([np.bincount(ranks + 1, own).cumsum() for own in (~positive, positive)]).T
    points = counts / counts[-1]
    steps = np.flatnonzero(np.diff(np.floor(points.mean(axis=1) * _ROC_STEPS)))
    return np.asarray(points[np.unique([0, *steps, *steps + 1])])


def _calibration(scores: Floats, positive: Mask) -> Floats:
    probabilities = scores.clip(0)
    bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], probabilities)
    sizes = np.bincount(bins)
    totals = np.array([np.bincount(bins, own) for own in (probabilities, positive)]).T
    return np.asarray(totals[sizes > 0] / sizes[sizes > 0, None])


def _confusion(study: ClassificationStudy, called: Mask) -> HeatMap:
    cells = {
        "true positive": study.positive & called,
        "false negative": study.positive & ~called,
        "false positive": study.negative & called,
        "true negative": study.negative & ~called,
    }
    return HeatMap(
        title="Confusion matrices",
        caption="A row for each finding.",
        x_label="Outcome",
        y_label="Finding",
        x_ticks=tuple(cells),
        y_ticks=tuple(study.names),
        values=np.array([cell.sum(axis=0) for cell in cells.values()], np.float64).T.tolist(),
        value_label="cases",
    )


def _class_confusion(study: ClassificationStudy, called: Mask) -> HeatMap:
    names, undecided = study.names, ~called.any(axis=1)
    if undecided.any():
        names, called = [*names, "(no class)"], np.column_stack([called, undecided])
    return HeatMap(
        title="Confusion matrix",
        x_label="Predicted class",
        y_label="Reference class",
        x_ticks=tuple(names),
        y_ticks=tuple(study.names),
        values=(study.positive.T.astype(np.float64) @ called).tolist(),
        value_label="cases",
    )
