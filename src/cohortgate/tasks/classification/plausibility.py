"""Look for the usual causes of an absurd result: another column, order or scale than the one meant.

Each check asks whether another reading of the same files ranks the cases far better, by more than chance
could. None changes a number.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cohortgate.core.errors import listing
from cohortgate.core.ordering import natural
from cohortgate.stats.sums import Floats
from cohortgate.tasks.classification.options import ByFinding
from cohortgate.tasks.classification.sides import MatchedValues
from cohortgate.tasks.classification.study import ClassificationStudy

_MOST_CASES = 20_000
"""A fault of this kind is plain in a sample of this size."""
_BEYOND_CHANCE = 3
"""In standard errors."""
_FAR = 0.15
"""In AUROC."""
_FEWEST_TO_COPY = 30


def doubts(study: ClassificationStudy, sides: MatchedValues, threshold: ByFinding | None) -> list[str]:
    """Return a note on each likely mistake in the files."""
    ranking = _Ranking(study)
    explained = [*_swapped(ranking, study.names)] or [*_reversed(ranking, study.names)]
    return [
        *(explained or _mispaired(ranking, study, sides)),
        *_copied(study, exclusive=sides.exclusive),
        *_percentages(sides, threshold),
        *_joined_classes(sides),
    ]


class _Ranking:
    """The AUROC of any column of scores for any finding, on an even sample of the cases."""

    def __init__(self, study: ClassificationStudy) -> None:
        self.rows = np.arange(0, len(study.scores), 1 + len(study.scores) // _MOST_CASES)
        positive, negative = study.positive[self.rows], study.negative[self.rows]
        positives, negatives = (np.maximum(own.sum(axis=0), 1) for own in (positive, negative))
        self.defined = positive.any(axis=0) & negative.any(axis=0)
        self._contrast = (positive / positives - negative / negatives) * self.defined
        self.error = np.sqrt((positives + negatives + 1) / (12 * positives * negatives))
        """The standard error of each finding's AUROC, were the scores noise."""
        self.matrix = self.of(study.scores)
        self.own = self.matrix.diagonal()

    def of(self, scores: Floats) -> Floats:
        """Return the AUROCs by finding and column: a half, plus the gap between the sides' mean ranks."""
        ranks = pd.DataFrame(np.nan_to_num(scores[self.rows], nan=-np.inf)).rank(pct=True).to_numpy()
        return np.asarray(0.5 + self._contrast.T @ ranks)


def _swapped(ranking: _Ranking, names: list[str]) -> Iterator[str]:
    if (ranking.matrix.argmax(axis=1) == np.arange(len(names))).all():
        return
    from scipy.optimize import linear_sum_assignment  # Slow to import, and most results never come here.

    _, best = linear_sum_assignment(ranking.matrix, maximize=True)
    found = ranking.matrix[np.arange(len(names)), best]
    # Related findings rank each other's cases well, so a swap of two may gain little. But then both gain.
    gains = (found - np.maximum(ranking.own, 0.5)) > np.maximum(_BEYOND_CHANCE * ranking.error, _FAR / 5)
    if len(moved := np.flatnonzero(gains & (gains[best] | (found - ranking.own > _FAR)))):
        fits = (
            f"{names[at]!r} fits the prediction's {names[best[at]]!r} "
            f"(AUROC {found[at]:.2f}, against {ranking.own[at]:.2f})"
            for at in moved
        )
        yield (
            f"The labels may be swapped or shifted: the reference's {listing(fits, limit=4)}. Check that "
            "the prediction's headings, or its class numbers, follow the order of the model's outputs."
        )


def _reversed(ranking: _Ranking, names: list[str]) -> Iterator[str]:
    if len(worse := np.flatnonzero(0.5 - ranking.own > np.maximum(_BEYOND_CHANCE * ranking.error, _FAR))):
        found = listing((f"{names[at]} (AUROC {ranking.own[at]:.2f})" for at in worse), limit=4)
        yield (
            f"The prediction is far worse than chance for {found}, so it may be reversed or inverted. Check "
            "that it is the positive class's column, and that 1 means positive on both sides."
        )


def _mispaired(ranking: _Ranking, study: ClassificationStudy, sides: MatchedValues) -> Iterator[str]:
    """Yield a note if the scores fit other cases than those that they stand beside, or fit none."""
    if not (defined := ranking.defined).any():
        return
    weights = defined / ranking.error**2
    error, own = weights.sum() ** -0.5, np.average(ranking.own, weights=weights)
    if own > 0.5 + _FAR:
        return
    cases, values = sides.prediction.cases, sides.prediction.values
    given = set(cases)
    meant = {
        "the order of the reference's rows": [case for case in sides.reference.cases if case in given],
        "the order of the ids as text (1, 10, 2)": sorted(cases),
        "the order of the ids as numbers (1, 2, 10)": sorted(cases, key=natural),
        "the ids one row further down": [*cases[1:], cases[0]],
        "the ids one row further up": [cases[-1], *cases[:-1]],
    }
    for cause, order in meant.items():
        rows = pd.Index(order, dtype=object).get_indexer(pd.Index(study.cohort.cases, dtype=object))
        found = np.average(ranking.of(values[rows]).diagonal(), weights=weights)
        if found - max(own, 0.5) > max(_FAR, _BEYOND_CHANCE * error):
            yield (
                f"The ids may pair the wrong cases: the prediction's rows fit {cause} far better (AUROC "
                f"{found:.2f}, against {own:.2f}). Write each id in the same step as its scores."
            )
            return
    if abs(own - 0.5) < 2 * error and _BEYOND_CHANCE * error < _FAR and np.ptp(values, axis=0).any():
        yield (
            f"The prediction is no better than chance (AUROC {own:.2f}). If that is a surprise, check that "
            "the ids pair the right cases: a loader that shuffles leaves them beside other cases' scores."
        )


def _copied(study: ClassificationStudy, *, exclusive: bool) -> Iterator[str]:
    """Yield a note on a column that equals the reference while the others hold scores, or often err."""
    equal = (study.scores == study.positive).all(axis=0) & study.positive.any(axis=0)
    has_scores = ((study.scores > 0) & (study.scores < 1)).any()
    # Decisions may well be right for a rare finding, or for an easy one beside others that are nearly so.
    common = np.minimum(study.positive.sum(axis=0), study.negative.sum(axis=0)) >= _FEWEST_TO_COPY / 2
    wrong = np.where(study.scores == 1, study.negative, study.positive).mean(axis=0)
    equal &= has_scores | (common & (wrong.max() > _FAR) & (not exclusive))
    if equal.any() and len(study.scores) >= _FEWEST_TO_COPY:
        yield (
            f"The prediction equals the reference in every case for {listing(np.array(study.names)[equal])}. "
            "If such a column was copied, or only describes the cases, leave it out with findings=[...]."
        )


def _percentages(sides: MatchedValues, threshold: ByFinding | None) -> Iterator[str]:
    values = sides.prediction.values[~np.isnan(sides.prediction.values).any(axis=1)]
    if not (values.size and values.min() >= 0 and 20 < values.max() <= 100):
        return
    limits = threshold.values() if isinstance(threshold, dict) else [threshold or 0]
    if sides.exclusive and np.allclose(values.sum(axis=1), 100, atol=2):
        yield "Each case's scores add up to 100, so they look like percentages. Divide them by 100."
    elif all(0 < limit < 1 for limit in limits):
        yield (
            f"The scores run to {values.max():g} and look like percentages, but the threshold is below 1. "
            "Give threshold= on their scale, such as 50, or divide them by 100."
        )


def _joined_classes(sides: MatchedValues) -> Iterator[str]:
    names = set(sides.reference.names) if sides.exclusive else set()
    if joined := sorted(n for n in names if len(parts := re.split(" ?[,;+] ?", n)) > 1 and {*parts} <= names):
        yield (
            f"{listing(map(repr, joined), limit=3)} is scored as a class of its own. If such a cell lists "
            "several findings, set them apart with |."
        )
