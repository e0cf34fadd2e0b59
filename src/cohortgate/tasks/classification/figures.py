"""A classifier's curves and confusion matrices, as plain data."""

import numpy as np
import pandas as pd

from cohortgate.core.figures import Figure, HeatMap, Histogram, LinePlot, MarkedPoint, Series
from cohortgate.stats.sums import Floats
from cohortgate.stats.threshold_curves import Sweep
from cohortgate.tasks.classification.decisions import ScoreKind
from cohortgate.tasks.classification.study import ClassificationStudy, Mask

_BARS = 30
_RISKS = 40
_BAND = "The band holds each point's 95% interval over patients."
_RING = "A ring marks the operating point."
_ROC = LinePlot(
    title="ROC curves",
    caption=f"AUC is the area, with its 95% interval. The diagonal is chance. {_RING} {_BAND}",
    x_label="1 - specificity",
    y_label="Sensitivity",
    series=(),
    x_range=(0, 1),
    y_range=(0, 1),
    diagonal=True,
    apart=True,
)
_PRECISION = LinePlot(
    title="Precision-recall curves",
    caption=f"AP is the area, the average precision. Chance is the prevalence. {_RING} {_BAND}",
    x_label="Recall (sensitivity)",
    y_label="Precision (PPV)",
    series=(),
    x_range=(0, 1),
    y_range=(0, 1),
    apart=True,
)
_CALIBRATION = LinePlot(
    title="Calibration",
    caption=(
        "Cases are grouped by probability, and a calibrated model follows the diagonal. The axes are on a "
        f"square-root scale, which spreads out small probabilities. {_BAND} Under it are the probabilities "
        "of the positives, upwards, and of the negatives, downwards, each scaled to its tallest bar. O/E is "
        "the number of positives over the number that the probabilities expect."
    ),
    x_label="Mean probability",
    y_label="Share positive",
    series=(),
    diagonal=True,
    apart=True,
    square_root=True,
)
_DECISION = LinePlot(
    title="Decision curves",
    caption=(
        "The net benefit of treating each case whose probability reaches a risk. A model is of use where it "
        "lies above both treating all and treating none, which is zero. A loss of more than the prevalence "
        f"is not drawn. {_BAND}"
    ),
    x_label="Risk threshold",
    y_label="Net benefit",
    series=(),
    apart=True,
)


def figures(
    study: ClassificationStudy, called: Mask, score_kind: ScoreKind, *, exclusive: bool
) -> tuple[Figure, ...]:
    confusion = (_class_confusion if exclusive else _confusion)(study, called)
    if score_kind is ScoreKind.DECISIONS:
        return (confusion,)
    plots = [_ROC, _PRECISION, *[_CALIBRATION, _DECISION] * (score_kind is ScoreKind.PROBABILITIES)]
    patients, found = pd.factorize(pd.Index(study.cohort.patients))[0], []
    for name, *columns, known in zip(
        study.names, study.scores.T, study.positive.T, called.T, study.labelled.T, strict=True
    ):
        scores, positive, said = (column[known] for column in columns)
        if positive.all() or not positive.any():
            found.append([Series(name=name, points=())] * len(plots))
            continue
        sweep = Sweep(scores, positive, patients[known])
        found.append([_roc(name, sweep, positive, said), _precision(name, sweep, positive, said)])
        if score_kind is ScoreKind.PROBABILITIES:
            found[-1] += [_calibration(name, sweep, scores.clip(0), positive), _decision(name, sweep)]
    by_plot = zip(plots, zip(*found, strict=True), strict=True)
    return confusion, *(plot.model_copy(update={"series": series}) for plot, series in by_plot)


def _roc(name: str, sweep: Sweep, positive: Mask, called: Mask) -> Series:
    return Series(
        name=name,
        points=sweep.roc().tolist(),
        band=sweep.roc_band().tolist(),
        mark=_operating_point(called[~positive], called[positive]),
        summary=f"AUC {sweep.auroc:.3f}",
        metric=f"auroc/{name}",
    )


def _precision(name: str, sweep: Sweep, positive: Mask, called: Mask) -> Series:
    return Series(
        name=name,
        points=sweep.precision_recall().tolist(),
        band=sweep.precision_band().tolist(),
        mark=_operating_point(called[positive], positive[called]) if called.any() else None,
        summary=f"AP {sweep.average_precision:.3f}",
        metric=f"average_precision/{name}",
        guide=Series(name="chance", points=((0, sweep.prevalence), (1, sweep.prevalence))),
    )


def _operating_point(across: Mask, up: Mask) -> MarkedPoint:
    return MarkedPoint(x=across.mean(), y=up.mean(), label="operating point")


def _calibration(name: str, sweep: Sweep, probabilities: Floats, positive: Mask) -> Series:
    groups, highest = sweep.calibration(), float(probabilities.max()) or 1.0
    bars = np.minimum((np.sqrt(probabilities / highest) * _BARS).astype(np.intp), _BARS - 1)
    above, below = (np.bincount(bars[own], minlength=_BARS).tolist() for own in (positive, ~positive))
    edges = highest * np.linspace(0, 1, _BARS + 1) ** 2
    return Series(
        name=name,
        points=groups[:, :2].tolist(),
        band=groups[:, [0, 2, 3]].tolist(),
        histogram=Histogram(edges=edges.tolist(), above=above, below=below),
        summary=f"O/E {positive.sum() / expected:.2f}" if (expected := probabilities.sum()) else "",
    )


def _decision(name: str, sweep: Sweep) -> Series:
    """The risks follow from the prevalence alone, so both sides of a comparison have the same."""
    prevalence = sweep.prevalence
    highest = min(20 * prevalence / (1 + 19 * prevalence), max(0.8, (1 + prevalence) / 2))
    risks = np.linspace(0, highest, _RISKS + 1)
    benefit, low, high = sweep.net_benefit(risks).T
    shown = benefit >= -prevalence
    # Treating all is drawn until it loses a tenth of the prevalence.
    until = np.linspace(0, min(highest, 1.1 * prevalence / (1 + 0.1 * prevalence)), 12)
    treat_all = np.column_stack([until, (prevalence - until) / (1 - until)])
    return Series(
        name=name,
        points=tuple((x, y if kept else None) for x, y, kept in zip(risks, benefit, shown, strict=True)),
        band=np.column_stack([risks, low, high])[np.logical_and.accumulate(shown)].tolist(),
        guide=Series(name="treat all", points=treat_all.tolist()),
    )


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
