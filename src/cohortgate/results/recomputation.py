"""Find where a recorded verdict differs from the one that is computed today."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.comparable import Named
from cohortgate.gate.rules import read_rules
from cohortgate.gate.verdict import Difference, Judgement, Verdict
from cohortgate.report.wording import sentence
from cohortgate.results.comparison import Comparison

_NOT_RECOMPUTED = {"history", "notes"}
"""Keys that are not compared: neither the history of baselines nor the wording is part of a verdict."""
_WORDING = {"reason", "caveat"}
_OF_METHOD = _WORDING | {
    *("method", "verdict", "low", "high", "guarded", "worst_case"),
    *("p_value", "detectable", "patients_needed", "would_settle_as"),
}


def compared_again(
    recorded: Judgement, baseline: Sequence[Named], candidate: Sequence[Named], rules: Mapping[str, Any]
) -> Comparison:
    """Compare the results on the terms that a recorded verdict states."""
    return Comparison.of(
        baseline,
        candidate,
        read_rules(rules),
        on_shared=recorded.cohort_change is not None,
        removed=recorded.removed_before_scoring,
        waive=[own.name for own in recorded.waived],
    )


def differences(recorded: Judgement, again: Judgement) -> list[str]:
    """Return the places that differ. Of another method's verdict, only what no method changes is compared.

    Only the keys that were stored count, so that a later release may add some.
    """
    stored = recorded.model_dump(mode="json", exclude=_NOT_RECOMPUTED, exclude_unset=True)
    today = again.model_dump(mode="json")
    if recorded.has_todays_method:
        return list(_unequal(stored, today, "", _WORDING | {"method"}))
    follows = recorded.verdict is Verdict.worst(check.verdict for check in recorded.checks)
    found = _unequal(_watches_pooled(stored), _watches_pooled(today), "", _OF_METHOD)
    return [*([] if follows else ["verdict"]), *found]


def method_remark(recorded: Judgement, again: Judgement) -> str:
    """Say what was not compared of an earlier method's verdict, and what it would be today. Else nothing."""
    if recorded.has_todays_method:
        return ""
    outcome = (
        f"Today's verdict would be the same: {again.verdict}."
        if again.verdict is recorded.verdict
        else f"Today's verdict would differ. {sentence(again)}"
    )
    return (
        f"This verdict is of an earlier statistical method ({recorded.method}, and today's is "
        f"{again.method}). Its values, differences, patients, cases and hashes come out as recorded. "
        f"Its intervals, p-values and verdicts were not compared. {outcome}"
    )


def with_ties_in_order(recorded: Judgement, today: Comparison) -> Judgement | None:
    """Judge again with AP's ties in their stored order, as the first release did. None unless it agrees."""
    from cohortgate.stats.estimators.ap import TIES_IN_ORDER  # It imports numba, which is slow.

    def earlier(card: Scorecard) -> Scorecard:
        declared = {
            name: own.model_copy(update={"parameters": {TIES_IN_ORDER: 1}}) if own.estimator == "ap" else own
            for name, own in card.declarations.items()
        }
        return replace(card, summary=card.summary.model_copy(update={"declarations": declared}))

    sides = {"baseline": today.judgement.baseline, "candidate": today.judgement.candidate}
    baseline, candidate = (
        [Named(side.name, earlier(card)) for side, card in zip(named, cards, strict=True)]
        for named, cards in zip(sides.values(), today.results, strict=True)
    )
    again = compared_again(recorded, baseline, candidate, today.judgement.rules).judgement
    return None if differences(recorded, again := again.model_copy(update=sides)) else again


def _watches_pooled(document: dict[str, Any]) -> dict[str, Any]:
    """Put the watched slices in one list, since the method decides which of them can be tested."""
    checks = document["checks"]
    watched = {
        Difference.model_validate(figures).subject: figures
        for own in [*(check for check in checks if check["rule"] == "watch"), *document["untested"]]
        for figures in [{key: value for key, value in own.items() if key in Difference.model_fields}]
    }
    return document | {
        "checks": [check for check in checks if check["rule"] != "watch"],
        "untested": None,
        "watched": [watched[subject] for subject in sorted(watched)],
    }


def _unequal(old: Any, new: Any, place: str, skipped: set[str]) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if key not in skipped):
            yield from _unequal(old[key], new.get(key), f"{place}.{key}".lstrip("."), skipped)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, now) in enumerate(zip(old, new, strict=True)):
            yield from _unequal(before, now, f"{place}[{index}]", skipped)
    elif isinstance(old, float) and isinstance(new, float):
        # The last digits depend on the processor.
        if not math.isclose(old, new, rel_tol=1e-8, abs_tol=1e-12):
            yield place
    elif old != new:
        yield place
