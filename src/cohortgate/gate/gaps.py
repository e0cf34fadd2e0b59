"""`max_gap`: within the candidate, no subgroup may be worse than the rest of the cohort by more than this."""

import math
from dataclasses import dataclass
from typing import Any, Self

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import WHOLE
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.checks import guard_and_doubt, refuse_idle_margin
from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.rules import Requirement
from cohortgate.gate.scope import targets
from cohortgate.gate.verdict import Check, Verdict
from cohortgate.stats.gap import Gap
from cohortgate.stats.guards import Guard

_CAPPED = "{} widen the interval with extreme values. With those capped, the gap is clearly too wide"


@dataclass(frozen=True, eq=False, kw_only=True)
class _GapSize(Quantity):
    """A gap, or with `from_zero` its size whichever way it points."""

    gap: Gap

    @property
    def value(self) -> float:
        return abs(self.gap.value) if self.from_zero else self.gap.value

    def bound(self, guard: Guard, side: int, copies: float = 1.0) -> float:
        bound = self.gap.bound(guard, side, copies)
        return max(bound, -self.gap.bound(guard, -side, copies)) if self.from_zero else bound


@dataclass(frozen=True, eq=False)
class GapClaim(Claim):
    """The claim that a subgroup is no worse than the rest. A signed bias may differ in neither direction."""

    quantity: _GapSize

    @classmethod
    def at_most(cls, gap: Gap, amount: float, guard: Guard = "usual") -> Self:
        metric = gap.contrast.metric
        size = _GapSize(gap.contrast, metric.direction == "zero", gap=gap)
        return cls(size, -metric.sign * amount + 0.0, metric.sign, guard)

    @property
    def has_interval(self) -> bool:
        return self.quantity.gap.has_interval

    def has_no_width(self) -> bool:
        low, high = self.quantity.gap.interval()
        return high - low <= 10 * self.contrast.noise

    def is_shown_when_capped(self) -> bool:
        gap = self.quantity.gap
        way = -1 if self.quantity.from_zero and gap.value < 0 else 1
        return gap.is_shown_past(way * self.limit, way * self.sign)


def check_gaps(rule: Requirement, arms: Arms, guard: Guard) -> list[Check]:
    """Return a check for each metric in each subgroup. An axis of one level has no rest."""
    wanted = [target for target in targets(rule, arms) if target.part != WHOLE]
    axes = dict.fromkeys(str(target.part.axis) for target in wanted)
    lone = [axis for axis in axes if len(arms.slices_of(axis)) < 2]
    if len(lone) == len(axes) or (lone and rule.by != ["all"]):
        found = f"{listing(lone)} has only one level" if lone else "the results have no subgroups"
        raise InputError(
            f"max_gap compares a subgroup with the rest, but {found}. In `by`, name a column of the cohort "
            "table that has two values or more, as in `by: site`."
        )
    return [_check(rule.amount, target, arms, guard) for target in wanted if target.part.axis not in lone]


def _check(amount: float, target: Target, arms: Arms, guard: Guard) -> Check:
    metric, gap = arms.declarations[target.metric], arms.gap(*target)
    refuse_idle_margin(target.metric, metric, amount)
    claim = GapClaim.at_most(gap, amount, guard)
    verdict = claim.verdict()
    stated = guard_and_doubt(claim, target, verdict)
    if verdict is Verdict.FAIL and not claim.is_past_limit():
        stated["reason"] = _CAPPED.format("a few patients" + " or seeds" * gap.contrast.has_seeds)
    if gap.lacking:
        if verdict is Verdict.PASS and metric.proportion:
            verdict = Verdict.INCONCLUSIVE  # A class leaves PPV when it is never called.
        left_out = (
            f"both means leave out {listing(gap.lacking, limit=5)}, for which the subgroup or the rest has "
            "too few cases"
        )
        stated["reason"] = "; ".join(filter(None, [stated.get("reason"), left_out]))
    low, high = gap.interval()
    worst_case = claim.guarded("worst_case")
    figures: dict[str, Any] = {
        "candidate": gap.subgroup.value,
        "rest": gap.rest.value,
        "estimate": gap.value,
        "low": low,
        "high": high,
        "worst_case": worst_case if math.isfinite(worst_case) else None,
    }
    return Check(
        rule="require",
        test="max_gap",
        metric=target.metric,
        statistic=None if target.statistic == "mean" else target.statistic,
        **target.part._asdict(),
        verdict=verdict,
        limit=claim.limit,
        good_side="within" if metric.direction == "zero" else "above" if metric.sign > 0 else "below",
        patients=gap.subgroup.patients,
        **rounded(figures | stated),
    )
