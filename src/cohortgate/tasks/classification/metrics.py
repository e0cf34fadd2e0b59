"""The classification metrics' declarations, their observations, and the scored rows behind AUROC."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.metric import Metric, Ranking
from cohortgate.tasks.classification.decisions import ScoreKind
from cohortgate.tasks.classification.study import ClassificationStudy, Mask

SCORES_FILE = "scores.parquet"
_OF_DECISIONS = {
    "sensitivity": Metric.share(headline=True),
    "specificity": Metric.share(headline=True),
    "ppv": Metric.share(),
    "npv": Metric.share(),
    "f1": Metric.share(),
}
_AUROC = Metric(estimator="auroc", ranking=Ranking(columns=()), range=(0, 1), headline=True)
_BRIER = Metric(direction="lower", range=(0, 1), vacuous=False)
_FAMILIES = {
    ScoreKind.DECISIONS: _OF_DECISIONS,
    ScoreKind.SCORES: _OF_DECISIONS | {"auroc": _AUROC},
    ScoreKind.PROBABILITIES: _OF_DECISIONS | {"auroc": _AUROC, "brier": _BRIER},
}


def declarations(names: list[str], score_kind: ScoreKind) -> dict[str, Metric]:
    declared: dict[str, Metric] = {}
    for family, metric in _FAMILIES[score_kind].items():
        components = [f"{family}/{name}" for name in names]
        declared |= {f"{family}/macro": metric.macro(components)} | dict.fromkeys(components, metric)
    return declared


def observations(study: ClassificationStudy, called: Mask, score_kind: ScoreKind) -> pd.DataFrame:
    """Return the observations that have a denominator, which are about half of all."""
    fractions = {
        f"{family}/{name}": (above, below)
        for family, numerator, denominator in _fractions(study, called, score_kind)
        for name, above, below in zip(study.names, numerator.T, denominator.T, strict=True)
    }
    metrics = sorted(fractions)  # The result's own order, which then needs no sorting.
    numerator, denominator = (np.column_stack(own) for own in zip(*map(fractions.get, metrics), strict=True))
    kept = denominator > 0
    kept[0] = True  # A metric with no row at all would be missing from the subgroups.
    # A case with no row would count as skipped.
    kept[~study.labelled.any(axis=1), metrics.index(next(iter(fractions)))] = True
    cells, cases = np.flatnonzero(kept), np.arange(len(kept), dtype=np.int32).repeat(kept.sum(axis=1))
    columns = {
        "case": pd.Categorical.from_codes(cases, pd.Index(study.cohort.cases)),
        "metric": pd.Categorical.from_codes(cells % len(metrics), pd.Index(metrics)),
        "numerator": numerator.take(cells).astype(np.float64, copy=False),
        "denominator": denominator.take(cells).astype(np.float64),
        "item": pd.Categorical.from_codes(np.zeros(len(cells), np.int8), pd.Index([""])),
    }
    return pd.DataFrame(columns, copy=False)


def rankings(study: ClassificationStudy) -> pd.DataFrame:
    """Return the rows for AUROC. Scores become ranks, since the table's hash rounds off differences."""
    ranks = np.array([np.unique(scores, return_inverse=True)[1] for scores in study.scores.T]).T
    labelled = study.labelled
    rows, columns = np.nonzero(labelled)
    return pd.DataFrame(
        {
            "case": pd.Categorical.from_codes(rows, pd.Index(study.cohort.cases)),
            "curve": pd.Categorical.from_codes(columns, pd.Index([f"auroc/{name}" for name in study.names])),
            "positives": study.positive[labelled].astype(np.float64),
            "score": ranks[labelled].astype(np.float64),
        }
    )


def score_files(study: ClassificationStudy, score_kind: ScoreKind) -> dict[str, bytes]:
    """Keep the scores that the observations do not imply, for the viewer. The rankings have only ranks."""
    if score_kind is not ScoreKind.SCORES:
        return {}
    return {SCORES_FILE: pd.DataFrame(study.scores, study.cohort.cases, study.names).to_parquet()}


def _fractions(
    study: ClassificationStudy, called: Mask, score_kind: ScoreKind
) -> Iterator[tuple[str, NDArray[np.number | np.bool_], NDArray[np.integer | np.bool_]]]:
    labelled = study.labelled
    hit, cleared = study.positive & called, study.negative & ~called
    yield "sensitivity", hit, study.positive
    yield "specificity", cleared, study.negative
    yield "ppv", hit, labelled & called
    yield "npv", cleared, labelled & ~called
    yield "f1", hit * np.int8(2), study.positive.astype(np.int8) + (labelled & called)
    if score_kind is ScoreKind.PROBABILITIES:
        yield "brier", (study.scores.clip(0) - study.positive) ** 2 * labelled, labelled
