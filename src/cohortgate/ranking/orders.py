"""Ranks, and how they vary. A matrix here has a column for each model, and larger scores are better.

Its first row is the cohort itself, and the others are the resamples.
"""

from collections.abc import Sequence

import numpy as np

from cohortgate.core.hashing import rounded
from cohortgate.core.ordering import natural
from cohortgate.ranking.summary import Figure, Place
from cohortgate.stats.bootstrap import percentiles
from cohortgate.stats.confidence import TAIL
from cohortgate.stats.contrast import NOISE
from cohortgate.stats.sums import Floats, Mask, ratio


def beats(one: Floats, other: Floats) -> Mask:
    """Return where a score is larger than another by more than rounding. Any score beats none."""
    larger = one - other > NOISE * np.fmax(np.abs(one), np.abs(other))
    return np.asarray(larger | (np.isnan(other) & ~np.isnan(one)))


def ranks_of(scores: Floats) -> Floats:
    """Rank each row. Ties share the lowest rank, no score is last, and a row with no scores is NaN."""
    ranks = np.column_stack([1 + beats(scores, own[:, None]).sum(axis=1) for own in scores.T])
    return np.where(np.isnan(scores).all(axis=1, keepdims=True), np.nan, ranks)


def places(names: Sequence[str], values: Floats, ranks: Floats) -> list[Place]:
    """Return the models in rank order. `values` are the cohort's own."""
    drawn = ranks[1:][~np.isnan(ranks[1:, 0])]
    low, high = np.quantile(drawn, [TAIL, 1 - TAIL], axis=0, method="inverted_cdf")
    found = [
        Place(
            name=name,
            rank=int(ranks[0, at]),
            value=rounded(float(values[at])),
            rank_low=int(min(low[at], ranks[0, at])),
            rank_high=int(max(high[at], ranks[0, at])),
            first_share=rounded(float(np.mean(drawn[:, at] == 1))),
        )
        for at, name in enumerate(names)
    ]
    return sorted(found, key=lambda place: (place.rank, natural(place.name)))


def kendall_taus(ranks: Floats) -> Floats:
    """Return Kendall's tau-b between the first row and each other. It is NaN where a row is all ties."""
    one, other = np.triu_indices(ranks.shape[1], 1)
    signs = np.sign(ranks[:, one] - ranks[:, other])
    untied = np.abs(signs).sum(axis=1)
    return ratio(signs[1:] @ signs[0], np.sqrt(untied[1:] * untied[0]))


def tau_figure(ranks: Floats) -> Figure:
    taus = kendall_taus(ranks)
    return figure(np.nan if np.isnan(taus).all() else float(np.nanmedian(taus)), *percentiles(taus))


def figure(value: float, low: float | None, high: float | None) -> Figure:
    return Figure(**rounded({"value": value, "low": low, "high": high}))
