"""`watch`: scan many slices for harm, as one family of tests. Only harm that is shown blocks."""

from collections.abc import Sequence
from functools import partial

from cohortgate.core.observations import WHOLE
from cohortgate.execution.progress import track
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.checks import capped_losses, check_of, refuse_idle_margin, too_small
from cohortgate.gate.claim import Claim, scan
from cohortgate.gate.rules import Watch
from cohortgate.gate.scope import targets
from cohortgate.gate.verdict import Check, Difference, Verdict

_Key = tuple[Target, float]
"""What is watched, and at which margin."""


def check_watches(rules: Sequence[Watch], arms: Arms) -> tuple[list[Check], list[Difference]]:
    """Return the checks, and the slices that were too small to test."""
    claims: dict[_Key, Claim] = {}
    blind: set[_Key] = set()
    for rule in rules:
        keys = [(target, rule.margin) for target in targets(rule, arms)]
        claims |= {key: _claim(*key, arms) for key in track(keys, "Watching subgroups") if key not in claims}
        if not any(claims[key].is_testable() for key in keys):
            blind.update(keys)
    # A candidate must not escape the test by having no value where the baseline has one.
    blind.update(key for key, claim in claims.items() if claim.baseline_has_enough())

    found = scan({claim: claims[own._replace(part=WHOLE), margin] for (own, margin), claim in claims.items()})
    checks = []
    for (target, margin), claim in track(claims.items(), "Checking subgroups"):
        check = partial(check_of, claim, target, arms, rule="watch", test="margin")
        if finding := found.get(claim):
            reason = capped_losses(claim, target, arms) if finding.verdict is Verdict.FAIL else None
            checks.append(
                check(
                    verdict=finding.verdict,
                    p_value=finding.p_value,
                    detectable=claim.detectable(len(found)),
                    reason=finding.reason or reason,
                )
            )
        elif (target, margin) in blind and target.part == WHOLE:
            checks.append(check(verdict=Verdict.INCONCLUSIVE, reason=too_small(claim.contrast)))
    untested = dict.fromkeys(target for (target, _), claim in claims.items() if claim not in found)
    return checks, [arms.difference(*target) for target in untested]


def _claim(target: Target, margin: float, arms: Arms) -> Claim:
    refuse_idle_margin(target.metric, arms.declarations[target.metric], margin)
    return Claim.no_worse(arms.contrast(*target), margin)
