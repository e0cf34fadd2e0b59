"""The rules that allow for no chance: `never_worse`, `sentinels`, `max_unscored` and `max_missing`."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import WHOLE
from cohortgate.gate.arms import Arms
from cohortgate.gate.checks import check_of
from cohortgate.gate.claim import Claim
from cohortgate.gate.rules import Rules, Scope
from cohortgate.gate.scope import targets
from cohortgate.gate.verdict import Check, Verdict


def check_never_worse(metrics: list[str], arms: Arms) -> list[Check]:
    checks = []
    for target in targets(Scope(metric=metrics, by=["all"]), arms) if metrics else []:
        claim, figures = Claim.no_worse(arms.contrast(*target), 0), arms.difference(*target)
        if figures.difference is not None:
            verdict, reason = Verdict.FAIL if claim.sign * claim.quantity.value < 0 else Verdict.PASS, None
        elif figures.patients or target.part == WHOLE:
            sides = [side for side in ("baseline", "candidate") if getattr(figures, side) is None]
            verdict, reason = Verdict.INCONCLUSIVE, f"undefined for the {' and the '.join(sides)}"
        else:
            continue
        checks.append(check_of(claim, target, arms, rule="never_worse", verdict=verdict, reason=reason))
    return checks


def check_sentinels(cases: Sequence[str], arms: Arms) -> list[Check]:
    if not cases:
        return []
    position = {case: index for index, case in enumerate(arms.case_table["case"])}
    for case in cases:
        if case not in position and case not in arms.ungated:
            raise InputError(
                f"the sentinel {case!r} is not in the cohort. `sentinels` lists the ids of cases that must "
                f"not get worse. {suggestion(case, position)}"
            )

    found: dict[str, list[Check]] = {case: [] for case in cases}
    for name in arms.headlines:
        metric, values = arms.declarations[name], arms.case_values(name)
        worse, estimates = values.worse(metric), metric.sign * values.gain(metric)
        for case, checks in found.items():
            for row in np.flatnonzero(values.cases == position.get(case, -1)):
                before, after, change = (
                    float(v[row]) for v in (values.baseline, values.candidate, values.difference)
                )
                if math.isnan(before) and math.isnan(after):
                    continue
                # A value may vanish because an error did, but not where there was none.
                one_sided = math.isnan(change) or (math.isnan(after) and before == metric.best)
                checks.append(
                    Check(
                        rule="sentinels",
                        metric=name,
                        case=case,
                        verdict=Verdict.INCONCLUSIVE
                        if one_sided
                        else Verdict.FAIL
                        if worse[row]
                        else Verdict.PASS,
                        reason="undefined for one of the two models" if one_sided else None,
                        limit=0,
                        good_side="above" if metric.sign > 0 else "below",
                        patients=1,
                        from_zero=metric.direction == "zero",
                        ideal=metric.ideal,
                        estimate=rounded(float(estimates[row])),
                        **rounded({"baseline": before, "candidate": after, "difference": change}),
                    )
                )
    return [check for case, checks in found.items() for check in checks or [_unseen_sentinel(case, arms)]]


def check_coverage(rules: Rules, arms: Arms) -> list[Check]:
    """Return a check for each kind of lost case that occurs, counting those lost on either side."""
    cases, missing, fate = arms.case_table, arms.missing, "had no prediction"
    remedy = ". If that was meant, raise max_missing in the rules" if len(arms.dropped) else ""
    if len(arms.dropped):
        # Or removing or relabelling the cases that a candidate fails would pass it.
        cases = pd.concat([cases, arms.dropped])
        fate = f"{f'{fate} or ' if missing.any() else ''}were removed or changed since the baseline"
        missing = np.concatenate([missing, np.ones(len(arms.dropped), np.bool_)])
    return [
        *_coverage("max_unscored", rules.max_unscored, arms.lost_shares, "went unscored", arms.case_table),
        *_coverage("max_missing", rules.max_missing, missing.astype(float), fate, cases, remedy),
    ]


def _unseen_sentinel(case: str, arms: Arms) -> Check:
    return Check(
        rule="sentinels",
        metric=None,
        case=case,
        verdict=Verdict.INCONCLUSIVE,
        reason="the case is not shared by the two cohorts"
        if case in arms.ungated
        else "the case is unscored, or has no headline value",
        limit=0,
        good_side="above",
    )


def _coverage(
    rule: Literal["max_unscored", "max_missing"],
    allowance: float,
    lost: NDArray[np.float64],
    fate: str,
    cases: pd.DataFrame,
    remedy: str = "",
) -> list[Check]:
    """Return the check of one allowance, if any case was lost. `lost` has each case's lost share."""
    if not lost.any():
        return []
    table, total = cases[lost > 0], rounded(float(lost.sum()))
    limit = allowance if isinstance(allowance, int) else rounded(allowance * len(lost))
    if total == len(table):
        total, limit = len(table), math.floor(limit)
    within, amount = (
        total <= limit,
        f"{total:,}" if total == len(table) else f"parts that add up to {total:,.2f}",
    )
    named = listing(table["case"], limit=5)
    return [
        Check(
            rule=rule,
            metric=None,
            verdict=Verdict.PASS if within else Verdict.INCONCLUSIVE,
            reason=None if within else f"{amount} of {counted(len(lost), 'case')} {fate}: {named}{remedy}",
            estimate=total,
            limit=limit,
            good_side="below",
            patients=table["patient"].nunique(),
        )
    ]
