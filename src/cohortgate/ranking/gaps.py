"""Give a model the worst value wherever it lacks one that a rival has, so that no gap helps it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.core.observations import LOST_SHARE, WHOLE, categorised
from cohortgate.core.scorecard import Scorecard
from cohortgate.stats.sums import Floats, Mask, Sums, Tally, ratio

RULE = (
    "A case that is missing, unscored or blank for a model, and that a rival has, counts as the worst value: "
    "the bad end of the metric's range, or without one the worst that any model has in any case. A metric "
    "with no worst value for one case, such as AUROC, puts such a model last. A case that no model has a "
    "value for is left out, and so is one in which a model had nothing to get wrong, as with two empty masks."
)


class Gaps:
    """What each result lacks. A matrix here has a row for each result and a column for each case."""

    def __init__(
        self, cards: Sequence[Scorecard], declarations: Mapping[str, Metric], names: Collection[str]
    ) -> None:
        """`names` are the metrics, with rows of their own, in which to look."""
        self._cards, self._declarations = cards, declarations
        tallies = [Tally(card.observations, declarations, "case") for card in cards]
        lost = np.array([_lost_shares(card) for card in cards])
        self.lost = lost - lost.min(axis=0)
        """The share of each case that a result lacks, beyond what all of them do."""
        sums = [tally.sums(WHOLE, np.arange(len(tally.owners))) for tally in tallies]
        self._sums = {name: _stacked(sums, tallies[0].columns(name)[0]) for name in names}
        self.owed = {name: self._owed(name) for name in names}
        """By metric, the share of each case that counts as the worst value."""

    def filled(self, at: int) -> pd.DataFrame:
        """Return a result's observations, in which a rival's rows at the worst value stand for its gaps."""
        card = self._cards[at]
        if not (names := [name for name, owed in self.owed.items() if owed[at].any()]):
            return card.observations
        own, borrowed = card.observations, []
        kept = np.ones(len(own))
        for name in names:
            sizes, owed = self._sums[name].denominator, self.owed[name][at]
            share = np.nan_to_num(ratio((1 - owed) * sizes.max(axis=0), sizes[at]))
            rows = (own["metric"] == name).to_numpy()
            kept[rows] = np.where(owed > 0, share, 1)[own["case"].cat.codes.to_numpy()[rows]]
            lenders = np.where(owed > 0, sizes.argmax(axis=0), -1)
            for lender in np.unique(lenders[lenders >= 0]).tolist():
                theirs = self._cards[lender].observations
                theirs = theirs[(theirs["metric"] == name) & (lenders[theirs["case"].cat.codes] == lender)]
                size = theirs["denominator"] * owed[theirs["case"].cat.codes]
                borrowed.append(theirs.assign(numerator=size * self._worst(name, at), denominator=size))
        own = own.assign(numerator=own["numerator"] * kept, denominator=own["denominator"] * kept)
        return categorised(pd.concat([own, *borrowed], ignore_index=True), card.case_table)

    def _owed(self, name: str) -> Floats:
        metric, sums = self._declarations[name], self._sums[name]
        valued = sums.denominator > 0
        offered = (valued & (self.lost == 0)).any(axis=0)
        unknown = np.array([[not _explains_blanks(card, name)] for card in self._cards])
        blank = ~valued & (unknown | _was_possible(metric, ratio(sums.numerator, sums.denominator)))
        return np.asarray(np.where(blank | (~valued & (self.lost > 0)), 1, self.lost) * offered)

    def _worst(self, name: str, at: int) -> float:
        metric, sums = self._declarations[name], self._sums[name]
        # A signed error is put on the side to which the model already leans, so that it cancels nothing.
        lean = sums.numerator[at].sum() - metric.ideal * sums.denominator[at].sum()
        is_high = lean >= 0 if metric.direction == "zero" else metric.direction == "lower"
        if (end := metric.range[bool(is_high)]) is not None:
            return end
        values = ratio(sums.numerator, sums.denominator)
        if metric.direction == "zero":
            return metric.ideal + float(np.nanmax(metric.score(values))) * (1 if is_high else -1)
        return float(np.nanmax(values) if is_high else np.nanmin(values))


def _stacked(sums: Sequence[Sums], column: int) -> Sums:
    return Sums(
        np.array([own.numerator[:, column] for own in sums]),
        np.array([own.denominator[:, column] for own in sums]),
    )


def _lost_shares(card: Scorecard) -> Floats:
    cases = card.case_table.sort_values("case")
    partly = cases[LOST_SHARE].astype(float) if LOST_SHARE in cases else 0.0
    return np.where(cases["status"] == "scored", partly, 1.0)


def _explains_blanks(card: Scorecard, name: str) -> bool:
    """Return whether no value means nothing to get wrong. Without a reference, no task can know that."""
    return card.declarations[name].vacuous and bool((card.case_table["reference_hash"] != "").any())


def _was_possible(metric: Metric, values: Floats) -> Mask:
    """Return the cases in which a model beat the worst score possible, so there was something to get right.

    A pooled proportion, such as PPV, rightly has no denominator in many cases.
    """
    end = metric.range[metric.direction == "lower"]
    if end is None or metric.proportion or metric.direction == "zero":
        return np.zeros(values.shape[1], np.bool_)
    return np.asarray((metric.sign * (values - end) > 0).any(axis=0))
