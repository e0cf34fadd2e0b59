"""`watch`: scan many slices for harm, as one family of tests. Only harm that is shown blocks."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from cohortgate.core.hashing import rounded
from cohortgate.core.observations import WHOLE
from cohortgate.execution.progress import track
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.checks import capped_losses, figures_of, refuse_idle_margin, too_small
from cohortgate.gate.claim import Claim, HarmTest, Power, scan
from cohortgate.gate.rules import Watch
from cohortgate.gate.scope import targets
from cohortgate.gate.verdict import Check, Difference, Verdict

_Key = tuple[Target, float]
"""What is watched, and at which margin."""


class _Seen(NamedTuple):
    """What is kept of a claim until all have been seen."""

    test: HarmTest | None
    baseline_has_enough: bool
    figures: dict[str, Any]
    """The fields of its check. Empty for a subgroup with no test, which gets no check."""
    power: Power | None
    is_past_limit: bool


def check_watches(rules: Sequence[Watch], arms: Arms) -> tuple[list[Check], list[Difference]]:
    """Return the checks, and the slices that were too small to test."""
    seen: dict[_Key, _Seen] = {}
    blind: set[_Key] = set()
    for rule in rules:
        keys = [(target, rule.margin) for target in targets(rule, arms)]
        # Slice by slice, so that a mean's classes follow it while their data are still at hand.
        by_slice = sorted((key for key in keys if key not in seen), key=lambda key: str(key[0].part))
        new = {key: _see(*key, arms) for key in track(by_slice, "Watching subgroups")}
        seen |= {key: new[key] for key in keys if key in new}
        if not any((test := seen[key].test) and test.is_testable for key in keys):
            blind.update(keys)
    # A candidate must not escape the test by having no value where the baseline has one.
    blind.update(key for key, own in seen.items() if own.baseline_has_enough)

    found = scan(
        {key: own.test for key, own in seen.items() if own.test},
        claim_of=lambda key: _claim(*key, arms),
        cohort_of=lambda key: arms.contrast(*key[0]._replace(part=WHOLE)),
    )
    checks = []
    for key, own in track(seen.items(), "Checking subgroups"):
        target, check = key[0], partial(Check, **own.figures, rule="watch", test="margin")
        if (finding := found.get(key)) and own.power:
            reason = finding.reason
            if finding.verdict is Verdict.FAIL and not own.is_past_limit:
                reason = capped_losses(_claim(*key, arms), target, arms)
            figures = {"p_value": finding.p_value, "detectable": own.power.detectable(len(found))}
            checks.append(check(verdict=finding.verdict, reason=reason, **rounded(figures)))
        elif key in blind and target.part == WHOLE:
            checks.append(check(verdict=Verdict.INCONCLUSIVE, reason=too_small(arms.contrast(*target))))
    untested = dict.fromkeys(key[0] for key in seen if key not in found)
    return checks, [arms.difference(*target) for target in untested]


def _see(target: Target, margin: float, arms: Arms) -> _Seen:
    claim = _claim(target, margin, arms)
    test = HarmTest.of(claim, is_subgroup=target.part != WHOLE)
    figures = figures_of(claim, target, arms) if test or target.part == WHOLE else {}
    return _Seen(
        test=test,
        baseline_has_enough=claim.baseline_has_enough(),
        figures=figures,
        power=claim.power() if test else None,
        is_past_limit=test is not None and claim.is_past_limit(),
    )


def _claim(target: Target, margin: float, arms: Arms) -> Claim:
    refuse_idle_margin(target.metric, arms.declarations[target.metric], margin)
    return Claim.no_worse(arms.contrast(*target), margin)
