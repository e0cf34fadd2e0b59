"""`require`: what must be shown. The 95% interval and its guard decide, and "cannot tell" blocks."""

import math

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.metric import Metric
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.checks import capped_losses, check_of, guard_and_doubt, refuse_idle_margin
from cohortgate.gate.claim import Claim
from cohortgate.gate.gaps import check_gaps
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.rules import Requirement
from cohortgate.gate.scope import targets
from cohortgate.gate.verdict import Check, Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.guards import Guard


def check_requirement(rule: Requirement, arms: Arms, guard: Guard) -> list[Check]:
    """Return a rule's checks. `guard` applies unless the rule has its own."""
    if rule.test == "max_gap":
        return check_gaps(rule, arms, rule.guard or guard)
    return [_check(rule, target, arms, rule.guard or guard) for target in targets(rule, arms)]


def _check(rule: Requirement, target: Target, arms: Arms, guard: Guard) -> Check:
    claim = _claim(rule, target, arms, guard)
    verdict = claim.verdict()
    stated = guard_and_doubt(claim, target, verdict)
    if rule.test == "within":
        low, high = claim.contrast.interval()
        stated |= {"estimate": claim.contrast.value, "low": low, "high": high}
        stated |= {"good_side": "within", "from_zero": False}
    if verdict is Verdict.FAIL:
        stated["reason"] = capped_losses(claim, target, arms)
    return check_of(
        claim,
        target,
        arms,
        rule="require",
        test=rule.test,
        broken_by=rule.broken_by,
        verdict=verdict,
        **stated,
    )


def _claim(rule: Requirement, target: Target, arms: Arms, guard: Guard) -> Claim:
    name, metric = target.metric, arms.declarations[target.metric]
    if rule.test == "margin":
        refuse_idle_margin(name, metric, rule.amount)
        return Claim.no_worse(arms.contrast(*target), rule.amount, guard)
    if rule.max_share is not None:
        refuse_idle_margin(name, metric, math.nextafter(rule.amount, 0))
        return Claim(Quantity(_broken_share(target, rule.amount, arms)), rule.max_share, -1, guard)
    if rule.test == "within" and metric.range[0] is not None and metric.range[0] >= 0:
        raise InputError(
            f"{name} is never negative, and `within` is for a metric that can err either way, such as a "
            f"bias. Use `at_most: {rule.amount:g}`."
        )
    if np.clip(rule.amount, *metric.range) != rule.amount:
        raise InputError(
            f"{name} can never be {rule.amount:g}. Give the goal in the metric's own unit: 90% is 0.9."
        )
    quantity = Quantity(arms.candidate_alone(*target), from_zero=rule.test == "within")
    return Claim(quantity, rule.amount, 1 if rule.test == "at_least" else -1, guard)


def _broken_share(target: Target, broken_by: float, arms: Arms) -> Contrast:
    """Return, for each patient, whether any of their cases got worse by `broken_by` or more."""
    name, part, _ = target
    if not arms.declarations[name].has_case_values:
        raise InputError(
            f"{name} has no value for a single case, so broken_by, which counts the cases that got worse, "
            "cannot apply. Use a margin, as in `margin: 0.02`."
        )
    values = arms.case_values(name, part)
    defined = ~np.isnan(values.difference)
    patients = arms.patient_codes[values.cases[defined]]
    broken = np.bincount(patients, values.worse(arms.declarations[name], broken_by)[defined])
    outcome = broken[np.bincount(patients) > 0] > 0
    return Contrast([], [sample_of(Metric.share("lower"), outcome, np.ones(len(outcome)))])
