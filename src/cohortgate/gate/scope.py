"""Find the metrics and slices that a rule names. A name that matches nothing is an error."""

import re
from collections.abc import Iterable

from cohortgate.core.crossing import CROSS
from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.rules import Scope


def targets(scope: Scope, arms: Arms) -> list[Target]:
    """Return each metric of a rule, in the whole cohort and then in the subgroups that apply to it."""
    metrics, slices = metrics_named(scope.metric, arms), _slices_named(scope, arms)
    if scope.by != ["all"]:
        for part in slices:
            if not any(arms.applies(metric, part) for metric in metrics):
                remedy = (
                    " in every result. Score the older ones again."
                    if arms.applies_to_some(metrics[0], part)
                    else ". Remove it from `by`."
                )
                raise InputError(f"the subgroup axis {part.axis!r} does not apply to {metrics[0]}{remedy}")
    if scope.statistic != "mean" and (
        ranked := [name for name in metrics if not arms.declarations[name].has_case_values]
    ):
        raise InputError(
            f"{ranked[0]} is computed over many cases together. It has no value for a single case, and so no "
            f"{scope.statistic}. Remove `statistic`."
        )
    parts = [WHOLE, *slices]
    return [
        Target(name, part, scope.statistic) for name in metrics for part in parts if arms.applies(name, part)
    ]


def metrics_named(patterns: Iterable[str], arms: Arms) -> list[str]:
    found = []
    for pattern in patterns:
        wildcard = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
        matches = (
            [pattern] if pattern in arms.declarations else list(filter(wildcard.fullmatch, arms.declarations))
        )
        if not matches:
            raise InputError(
                f"the results have no metric {pattern!r}. {suggestion(pattern, arms.declarations)}"
            )
        if moved := [name for name in matches if name in arms.incomparable]:
            raise InputError(
                f"{moved[0]} depends on the whole cohort, and the two cohorts differ. "
                "Score both models on one cohort, or leave it out of the rules."
            )
        found += matches
    return list(dict.fromkeys(found))


def _slices_named(scope: Scope, arms: Arms) -> list[Slice]:
    if scope.by == ["all"]:
        return arms.slices
    levels: dict[str, list[str]] = {}
    for part in arms.slices:
        levels.setdefault(str(part.axis), []).append(str(part.level))

    found = []
    for name in scope.by:
        if CROSS in name and name.casefold() not in map(str.casefold, levels):
            parts = arms.slices_of(name)
            axis = str(parts[0].axis)
            levels[axis] = [str(part.level) for part in parts]
        else:
            axis = _one_of(name, levels, "subgroup axis")
        wanted = scope.by[name] if isinstance(scope.by, dict) else levels[axis]
        found += [Slice(axis, _one_of(level, levels[axis], f"{axis} level")) for level in wanted]
    return list(dict.fromkeys(found))


def _one_of(name: str, known: Iterable[str], what: str) -> str:
    """Return the known name that is meant, in another letter case if that is unambiguous."""
    names = list(known)
    alike = (name.casefold(), name.removesuffix(".0"))  # A cohort table's 3.0 is the level 3.
    matches = [name] if name in names else [other for other in names if other.casefold() in alike]
    if len(matches) != 1:
        raise InputError(f"the results have no {what} {name!r}. {suggestion(name, names)}")
    return matches[0]
