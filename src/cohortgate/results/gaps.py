"""`Result.gaps`: the subgroups that a user names, each against the rest of the cohort."""

from collections.abc import Sequence

from cohortgate.core.metric import leading_metrics
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.arms import Arms
from cohortgate.gate.rules import Scope
from cohortgate.gate.scope import targets
from cohortgate.stats.subgroups import SubgroupGap, recorded


def subgroup_gaps(
    card: Scorecard, metric: str | Sequence[str] | None, by: str | Sequence[str] | None, statistic: str
) -> list[SubgroupGap]:
    asked = {
        "metric": metric or leading_metrics(card.declarations) or list(card.declarations),
        "by": by or "all",
        "statistic": statistic,
    }
    arms = Arms([], [card])
    return [
        recorded(target.metric, target.part, arms.gap(*target))
        for target in targets(Scope.parse(asked, source="gaps"), arms)
        if target.part.axis is not None and len(arms.slices_of(target.part.axis)) > 1
    ]
