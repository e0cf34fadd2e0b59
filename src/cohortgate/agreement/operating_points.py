"""Readers as points on a model's ROC curve, and the model at each reader's specificity."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortgate.agreement.study_summary import Matched, MatchedPoint
from cohortgate.agreement.summary import Gap
from cohortgate.core.cohort import Cohort
from cohortgate.core.figures import LinePlot, MarkedPoint, Series
from cohortgate.core.hashing import rounded
from cohortgate.core.panel import REFERENCE, ScoredFinding
from cohortgate.stats.bootstrap import percentiles
from cohortgate.stats.confidence import Interval
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.matched import matched_samples
from cohortgate.stats.reader_contrast import ReaderContrast


class OperatingPoints(NamedTuple):
    contrast: ReaderContrast
    matched: Matched
    plot: LinePlot


def operating_points(
    name: str, finding: ScoredFinding, read: Mapping[str, Cohort], cohort: Cohort
) -> OperatingPoints:
    """Compare a model with each reader in one finding, on the cases that the reader `read`."""
    codes, ids = pd.factorize(pd.Index(cohort.patients), sort=True)
    patient_of = pd.Series(codes, cohort.cases)
    pairs = []
    for reader, own in read.items():
        labels = finding.labels.loc[own.cases, [REFERENCE, reader]].dropna()
        scores = np.asarray(finding.scores[labels.index], np.float64)
        patients = patient_of[labels.index].to_numpy()
        positive, called = (labels.to_numpy() == 1).T
        pairs.append(matched_samples(scores, positive, called, patients, len(ids)))
    contrast = ReaderContrast([own for own, _ in pairs], [own for _, own in pairs], bootstrapped=True)
    by_reader = {}
    for place, (reader, (theirs, model)) in enumerate(zip(read, pairs, strict=True)):
        alone = Contrast([theirs], [model])
        interval = percentiles(contrast.draws[place]) if contrast.sampling else alone.interval()
        by_reader[reader] = _point(alone, model.specificity, interval)
    mean = _point(contrast, fmean(model.specificity for _, model in pairs), contrast.interval())
    return OperatingPoints(contrast, Matched(by_reader=by_reader, mean=mean), _plot(name, finding, by_reader))


def _point(contrast: Contrast, specificity: float, interval: Interval) -> MatchedPoint:
    low, high = interval if interval[0] < interval[1] else (np.nan, np.nan)  # No width proves nothing.
    gap = rounded({"difference": contrast.value, "low": low, "high": high})
    values = {"reader": contrast.baseline_value, "model": contrast.candidate_value}
    return MatchedPoint(
        **rounded(values | {"specificity": specificity}), gap=Gap(**gap, patients=contrast.patients)
    )


def _plot(name: str, finding: ScoredFinding, points: Mapping[str, MatchedPoint]) -> LinePlot:
    marks: Sequence[MarkedPoint] = [
        MarkedPoint(x=rounded(1 - own.specificity), y=own.reader, label=f"Reader {reader}")
        for reader, own in points.items()
        if own.specificity is not None and own.reader is not None
    ]
    return LinePlot(
        title=f"Readers on the model's ROC curve: {name}",
        caption="A reader above the curve found more than the model does at the same specificity. The curve "
        "is of all the study's cases, and each point of those that the reader read.",
        x_label="1 - specificity",
        y_label="Sensitivity",
        series=(Series(name="The model", points=rounded(finding.curve.tolist())),),
        marks=tuple(marks),
        x_range=(0, 1),
        y_range=(0, 1),
        diagonal=True,
    )
