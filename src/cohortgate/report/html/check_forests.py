"""Arrange a verdict's checks as forest plots. Where there are too many, those that block come first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cohortgate.core.errors import counted
from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE
from cohortgate.core.ordering import natural
from cohortgate.gate.verdict import Check, Difference, Judgement
from cohortgate.report import wording
from cohortgate.report.html.forest import MOST_ROWS, Forest, Row

_MOST_FORESTS = 10
"""Of single metrics by subgroup, and again of families of metrics."""
_URGENCY = ["fail", "inconclusive", "pass", "untested"]


class _Demand(NamedTuple):
    """What the checks of one plot have in common."""

    name: str
    rule: str
    test: str | None
    limit: float
    broken_by: float | None
    good_side: str


def is_plotted(check: Check) -> bool:
    return check.metric is not None and check.case is None


def check_forests(judgement: Judgement) -> tuple[list[Forest], str]:
    """The plots, and a sentence on the checks that none of them holds."""
    declared, plotted = judgement.declarations, list(filter(is_plotted, judgement.checks))
    groups: dict[_Demand, dict[object, Check]] = {}
    for check in plotted:
        groups.setdefault(_demand(str(check.metric), check), {})[check.slice] = check
    ranked = sorted(
        (list(checks.values()) for checks in groups.values()),
        key=lambda checks: (min(map(_urgency, checks)), not declared[str(checks[0].metric)].components),
    )
    untested: dict[str | None, list[Difference]] = {}
    for figures in judgement.untested:
        untested.setdefault(figures.metric, []).append(figures)

    # Where the plots would be too many, a mean keeps its own and its classes share one.
    crowded = declared.values() if len(groups) > _MOST_FORESTS else []
    classes = {part for metric in crowded for part in metric.components}

    forests: list[Forest] = []
    families: dict[tuple[_Demand, str], list[Check]] = {}
    hidden: list[Difference] = []
    for checks in ranked:
        first, name = checks[0], str(checks[0].metric)
        seen = {check.slice for check in checks}
        small = [f for f in untested.get(name, []) if first.rule == "watch" and f.slice not in seen]
        if len(checks) + len(small) > 1 and name not in classes and len(forests) < _MOST_FORESTS:
            rows = sorted([*checks, *small], key=lambda f: (f.axis or "", natural(f.level or "")))
            forests.append(_forest(name, first, rows, declared, hidden))
            continue
        hidden += small
        for check in checks:
            key = _demand(name.partition("/")[0], check), declared[name].unit
            if check.slice == WHOLE or check.verdict != "pass":
                families.setdefault(key, []).append(check)
            else:
                hidden.append(check)
    pooled = sorted(families.items(), key=lambda family: min(map(_urgency, family[1])))
    for (demand, _), checks in pooled[:_MOST_FORESTS]:
        names = {str(check.metric) for check in checks}
        title = names.pop() if len(names) == 1 else f"{demand.name}/*"
        forests.append(_forest(title, checks[0], checks, declared, hidden))
    hidden += [check for _, checks in pooled[_MOST_FORESTS:] for check in checks]
    forests.sort(key=lambda forest: min(_URGENCY.index(row.status) for row in forest.rows))
    return forests, _left_out([_status(figures) for figures in hidden], "Not drawn in any plot")


def _demand(name: str, check: Check) -> _Demand:
    return _Demand(name, check.rule, check.test, check.limit, check.broken_by, check.good_side)


def _status(figures: Difference) -> str:
    return figures.verdict.value if isinstance(figures, Check) else "untested"


def _estimate(figures: Difference) -> float | None:
    return figures.estimate if isinstance(figures, Check) else figures.difference


def _urgency(figures: Difference) -> int:
    return _URGENCY.index(_status(figures))


def _forest(
    name: str,
    rule: Check,
    found: Sequence[Difference],
    declared: Mapping[str, Metric],
    hidden: list[Difference],
) -> Forest:
    """Rows for which there is no room are added to `hidden`."""
    sign = 1 if rule.good_side == "above" else -1

    def priority(figures: Difference) -> tuple[bool, int, bool, float]:
        heads = figures.metric == name and figures.slice == WHOLE
        return not heads, _urgency(figures), figures.slice != WHOLE, sign * (_estimate(figures) or 0)

    ranked = sorted(found, key=priority) if len(found) > MOST_ROWS else found
    shown, rest = ranked[:MOST_ROWS], ranked[MOST_ROWS:]
    hidden += rest
    of_difference = rule.test in (None, "margin")
    return Forest(
        title=wording.with_unit(name, declared[str(rule.metric)]),
        subtitle=wording.demand_in_full(rule),
        quantity="Difference" if of_difference else "Share broken" if rule.broken_by else "Candidate",
        rows=[_row(figures, name) for figures in shown],
        better="higher" if sign > 0 else "lower",
        origin=0 if of_difference or rule.broken_by else None,
        limit=rule.limit,
        limit_name=("margin" if rule.limit else "limit")
        if of_difference
        else "limit"
        if rule.broken_by
        else "goal",
        signed=of_difference,
        remark=_left_out(
            list(map(_status, rest)), f"Cut to the {MOST_ROWS} rows that matter most. Not drawn"
        ),
    )


def _row(figures: Difference, name: str) -> Row:
    label, whole = str(figures.slice), figures.slice == WHOLE
    if figures.metric != name:
        label = figures.subject
    sides = wording.change(figures.baseline, figures.candidate)
    watched = isinstance(figures, Check) and figures.rule == "watch"
    return Row(
        label=label,
        detail=f"{sides}, {counted(figures.patients, 'patient')}",
        estimate=_estimate(figures),
        low=figures.low,
        high=figures.high,
        patients=figures.patients,
        status=_status(figures),
        overall=whole and figures.metric == name,
        group=figures.axis,
        aside="no harm shown" if watched and _status(figures) == "pass" else "",
    )


def _left_out(statuses: Sequence[str], lead: str) -> str:
    counts = Counter(statuses)
    words = dict(zip(_URGENCY, ["failed", "inconclusive", "passed", "too small to tell"], strict=True))
    parts = [f"{counts[status]:,} {word}" for status, word in words.items() if counts[status]]
    return f"{lead}: {', '.join(parts)}. They are in verdict.json." if parts else ""
