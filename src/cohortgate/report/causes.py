"""Which checks say most about a verdict: the failures that caused it, and the watches that saw nothing."""

import math
from collections.abc import Sequence

from cohortgate.gate.verdict import Check, Judgement, Verdict


def blocking(judgement: Judgement) -> list[Check]:
    """Return the checks that decide against the candidate, with the cause first."""
    if judgement.verdict is Verdict.INCONCLUSIVE:
        return [check for check in judgement.checks if check.verdict is Verdict.INCONCLUSIVE]
    return failures(judgement.checks)


def failures(checks: Sequence[Check]) -> list[Check]:
    """Return the failed checks: lost cases, then the metric that fails most clearly, from its worst slice.

    Harm in a few subgroups also drags down the whole cohort and the other axes, but by less.
    """
    alike: dict[tuple[object, ...], list[Check]] = {}
    for check in checks:
        if check.verdict is Verdict.FAIL:
            alike.setdefault((check.label, check.test, check.case is None), []).append(check)
    groups = sorted(alike.values(), key=lambda own: (own[0].metric is not None, -max(map(_clarity, own))))
    return [check for own in groups for check in sorted(own, key=_shown_harm, reverse=True)]


def _shown_harm(check: Check) -> float:
    """Return how far past its limit a check is at the least, so that a noisy small slice does not lead."""
    ends = [end for end in (check.low, check.high) if end is not None] or [check.estimate or 0.0]
    if check.good_side == "above":
        return check.limit - max(ends)
    distances = [abs(end - check.ideal) for end in ends]
    return min(distances if check.good_side == "within" else ends) - check.limit


def _clarity(check: Check) -> float:
    """Return the harm in widths of its interval, which compares between metrics of different units."""
    if check.low is None or check.high is None:
        return 0.0
    return _shown_harm(check) / (check.high - check.low) if check.high > check.low else math.inf


def blind_watches(judgement: Judgement) -> list[Check]:
    """Return the watches that could detect nothing in the whole cohort, or all of them if none could see."""
    watched = [check for check in judgement.checks if check.rule == "watch"]
    blind = [check for check in watched if is_blind(check, judgement)]
    return [check for check in blind if check.axis is None or len(blind) == len(watched)]


def is_blind(check: Check, judgement: Judgement) -> bool:
    """Return whether a watch passed that needs a larger drop than the metric has room for."""
    if check.detectable is None or check.baseline is None or check.verdict is not Verdict.PASS:
        return False
    metric = judgement.declarations[str(check.metric)]
    low, high = metric.range
    ends = [-math.inf if low is None else low, math.inf if high is None else high]
    room = max(metric.sign * (metric.score(check.baseline) - metric.score(end)) for end in ends)
    return check.detectable >= room
