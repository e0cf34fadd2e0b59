"""All that a ranking found, as its tables and its page read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cohortgate.core.metric import Metric
from cohortgate.core.scorecard import Scorecard
from cohortgate.ranking.summary import Details, Method, Place, RankingSummary
from cohortgate.stats.sums import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Standings:
    summary: RankingSummary
    """The content of `ranking.json`."""
    details: Details
    """The content of `details.json`, such as the intervals and each pair's p-value."""
    results: Mapping[str, Sequence[Scorecard]]
    """Each model's seeds. The arrays below list the models in this order."""
    declarations: Mapping[str, Metric]
    drawn_ranks: Mapping[str, Floats]
    """By contest: a row for each resample, and a column for each model."""
    drawn_overall: Floats
    case_values: Mapping[str, Floats]
    """By contest: a row for each model, and a column for each case."""

    @property
    def method(self) -> Method:
        return self.summary.method

    @property
    def contests(self) -> dict[str, list[Place]]:
        """For each metric, the models in rank order, in the same form as `overall`."""
        return self.summary.contests

    @property
    def overall(self) -> list[Place]:
        """The models, in the order of their mean rank over the contests.

        Each has a `name`, `rank` and `value`, its range of ranks from `rank_low` to `rank_high`, and
        `first_share`, the share of resamples in which it came first.
        """
        return self.summary.overall

    @property
    def notes(self) -> list[str]:
        """Remarks that bear on the ranking, as sentences."""
        return self.details.notes

    @property
    def card(self) -> Scorecard:
        """One of the results, for what all of them share."""
        return next(iter(self.results.values()))[0]
