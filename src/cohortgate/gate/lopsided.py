"""Withhold a pass that may rest on the two sides' means being over different classes or cases."""

import math
from collections.abc import Sequence

from cohortgate.core.errors import counted, listing
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.claim import Claim, first_step
from cohortgate.gate.verdict import Check, Verdict
from cohortgate.stats.confidence import TAIL


def unless_lopsided(checks: Sequence[Check], arms: Arms) -> list[Check]:
    """Return the checks, with each such pass made inconclusive."""
    watches = sum(check.rule == "watch" for check in checks)
    found = []
    for check in checks:
        reason = None
        if check.verdict is Verdict.PASS and check.metric and not check.case and arms.baseline:
            tail = first_step(watches) if check.rule == "watch" else TAIL
            reason = _lost_classes(check, arms) or _harm_in_common_cases(check, arms, tail)
        found.append(
            check.model_copy(update={"verdict": Verdict.INCONCLUSIVE, "reason": reason}) if reason else check
        )
    return found


def _lost_classes(check: Check, arms: Arms) -> str | None:
    """Name the classes that left a mean of proportions, as one leaves PPV when it is never called."""
    if check.rule == "watch":
        return None
    vanished = [
        name
        for name in arms.declarations[str(check.metric)].components
        for metric, own in [(arms.declarations[name], arms.outline(name, check.slice))]
        if metric.proportion and math.isnan(own.candidate)
        # One that the baseline had wholly wrong is no loss. Nor is one that neither has, which is NaN.
        if abs(own.baseline - (metric.best or 0)) < 1
    ]
    if vanished:
        return (
            f"the candidate's mean lacks {listing(vanished, limit=5)}, which the baseline's has, so the two "
            "means are not comparable"
        )
    return None


def _harm_in_common_cases(check: Check, arms: Arms, tail: float) -> str | None:
    """Say so if the patients who have a value in the same cases on both sides show harm."""
    target = Target(str(check.metric), check.slice, check.statistic or "mean")
    if check.test not in (None, "margin") or (common := arms.in_common(target)) is None:
        return None
    claim = Claim.no_worse(common, abs(check.limit))
    if not claim.is_testable() or claim.harm.p_value >= tail:
        return None
    return (
        "some cases have a value for only one of the two models. On the other cases, "
        f"{counted(common.patients, 'patient')} are shown to be worse, by {abs(claim.quantity.value):.3g}"
    )
