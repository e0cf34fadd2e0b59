"""Arrange a verdict's checks as forest plots. Where there are too many, those that block come first."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeGuard

from cohortgate.core.crossing import level_order
from cohortgate.core.errors import counted
from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE
from cohortgate.gate.rules import GOALS
from cohortgate.gate.verdict import Check, Difference, Judgement
from cohortgate.report import causes, wording
from cohortgate.report.html.forest import MOST_ROWS, Bound, Forest, ForestRow

_MOST_FORESTS = 10
"""Of single metrics by subgroup, and again of families of metrics."""
_MOST_EXPLAINED = 3
_URGENCY = ["fail", "inconclusive", "pass", "untested"]
_BOUNDS = ("guarded", "worst case")
_BETTER: dict[str, Literal["higher", "lower", "zero"]] = {
    "above": "higher",
    "below": "lower",
    "within": "zero",
}


class _Demand(NamedTuple):
    """What the checks of one plot have in common."""

    label: str
    """The metric or its family, with the statistic."""
    rule: str
    test: str | None
    limit: float
    broken_by: float | None
    good_side: str
    from_zero: bool
    ideal: float
    guard: str | None


def is_plotted(check: Check) -> bool:
    return check.metric is not None and check.case is None


def check_forests(judgement: Judgement) -> tuple[list[Forest], str]:
    """Return the plots, and a sentence on the checks that none of them holds."""
    declared, plotted = judgement.declarations, list(filter(is_plotted, judgement.checks))
    groups: dict[_Demand, dict[object, Check]] = {}
    for check in plotted:
        groups.setdefault(_demand(check.label, check), {})[check.slice] = check
    ranked = sorted(
        (list(checks.values()) for checks in groups.values()),
        key=lambda checks: (min(map(_urgency, checks)), not declared[str(checks[0].metric)].components),
    )
    untested: dict[str, list[Difference]] = {}
    for figures in judgement.untested:
        untested.setdefault(figures.label, []).append(figures)

    # Where the plots would be too many, a mean keeps its own and its classes share one.
    crowded = declared.values() if len(groups) > _MOST_FORESTS else []
    classes = {part for metric in crowded for part in metric.components}

    forests: list[Forest] = []
    families: dict[tuple[_Demand, str], list[Check]] = {}
    hidden: list[Difference] = []
    for checks in ranked:
        first, name, label = checks[0], str(checks[0].metric), checks[0].label
        seen = {check.slice for check in checks}
        small = [f for f in untested.get(label, []) if first.rule == "watch" and f.slice not in seen]
        if len(checks) + len(small) > 1 and name not in classes and len(forests) < _MOST_FORESTS:
            rows = sorted([*checks, *small], key=lambda f: (f.axis or "", level_order(f.level or "")))
            forests.append(_forest(label, first, rows, judgement, hidden))
            continue
        hidden += small
        for check in checks:
            key = _demand(label.partition("/")[0], check), declared[name].unit
            if check.slice == WHOLE or check.verdict != "pass":
                families.setdefault(key, []).append(check)
            else:
                hidden.append(check)
    pooled = sorted(families.items(), key=lambda family: min(map(_urgency, family[1])))
    for (demand, _), checks in pooled[:_MOST_FORESTS]:
        labels = {check.label for check in checks}
        title = labels.pop() if len(labels) == 1 else f"{demand.label}/*"
        forests.append(_forest(title, checks[0], checks, judgement, hidden))
    hidden += [check for _, checks in pooled[_MOST_FORESTS:] for check in checks]
    forests.sort(key=lambda forest: min(_URGENCY.index(row.status) for row in forest.rows))
    return forests, _left_out([_status(figures) for figures in hidden], "Not drawn in any plot")


def _demand(label: str, check: Check) -> _Demand:
    return _Demand(label, *(getattr(check, field) for field in _Demand._fields[1:]))


def _status(figures: Difference) -> str:
    return figures.verdict.value if isinstance(figures, Check) else "untested"


def _drawn(figures: Difference, rule: Check) -> tuple[float | None, float | None, float | None]:
    """Return a row's estimate and interval. An untested slice has none for a distance from zero."""
    if isinstance(figures, Check):
        return figures.estimate, figures.low, figures.high
    if rule.from_zero and figures.baseline is not None and figures.candidate is not None:
        return abs(figures.candidate - rule.ideal) - abs(figures.baseline - rule.ideal), None, None
    return figures.difference, figures.low, figures.high


def _urgency(figures: Difference) -> int:
    return _URGENCY.index(_status(figures))


def _forest(
    name: str,
    rule: Check,
    found: Sequence[Difference],
    judgement: Judgement,
    hidden: list[Difference],
) -> Forest:
    """Return one rule's forest plot. Rows for which there is no room are added to `hidden`."""
    better, metric = _BETTER[rule.good_side], judgement.declarations[str(rule.metric)]
    axis = Metric(direction=better, ideal=rule.ideal if better == "zero" else 0)

    def priority(figures: Difference) -> tuple[bool, int, bool, float]:
        heads = figures.label == name and figures.slice == WHOLE
        goodness = axis.sign * axis.score(_drawn(figures, rule)[0] or 0.0)
        return not heads, _urgency(figures), figures.slice != WHOLE, goodness

    ranked = sorted(found, key=priority) if len(found) > MOST_ROWS else found
    shown, rest = ranked[:MOST_ROWS], ranked[MOST_ROWS:]
    hidden += rest
    of_difference, is_gap = wording.is_signed(rule), rule.test == "max_gap"
    change = "Gap" if is_gap else "Difference"
    if rule.from_zero:
        change = f"Change in distance from {wording.ideal(rule.ideal)}"
    return Forest(
        title=wording.with_guard(wording.with_unit(name, metric) + ", gap to the rest" * is_gap, rule),
        subtitle=" ".join([wording.demand_in_full(rule), *_wide_failures(shown, name)]),
        quantity=change if of_difference else "Share broken" if rule.broken_by else "Candidate",
        rows=[_row(figures, name, rule, judgement) for figures in shown],
        better=better,
        ideal=axis.ideal,
        origin=0 if of_difference or rule.broken_by else None,
        limit=rule.limit,
        limit_name=("margin" if rule.limit and not is_gap else "limit")
        if of_difference
        else "limit"
        if rule.broken_by
        else "goal",
        signed=of_difference,
        possible=_possible(metric, rule),
        remark=_left_out(
            list(map(_status, rest)), f"Cut to the {MOST_ROWS} rows that matter most. Not drawn"
        ),
    )


def _possible(metric: Metric, rule: Check) -> tuple[float | None, float | None]:
    """Return the least and greatest value that a rule's quantity can have."""
    low, high = metric.range
    if not wording.is_signed(rule):
        return (0, 1) if rule.test == "broken_by" else metric.range
    return (None, None) if low is None or high is None else (low - high, high - low)


def _fails_despite_interval(figures: Difference) -> TypeGuard[Check]:
    """Return whether the test for harm failed a check whose interval reaches the good side of its limit."""
    if not isinstance(figures, Check) or figures.rule not in ("require", "watch"):
        return False
    low, high = figures.low, figures.high
    spans = low is not None and high is not None and low <= figures.limit <= high
    return spans and figures.verdict == "fail" and bool(figures.reason)


def _wide_failures(shown: Sequence[Difference], name: str) -> list[str]:
    """Return a sentence for each row whose failure its interval does not explain."""
    told = [
        f"Why {_label(check, name)} fails: {check.reason}."
        for check in filter(_fails_despite_interval, shown)
    ]
    more = wording.left_out(len(told) - _MOST_EXPLAINED, "reason", "verdict.json")
    return [*told[:_MOST_EXPLAINED], *filter(None, [more])]


def _label(figures: Difference, name: str) -> str:
    return str(figures.slice) if figures.label == name else figures.subject


def _aside(figures: Difference, judgement: Judgement) -> str:
    if _fails_despite_interval(figures):
        return "harm shown despite the wide interval"
    if not isinstance(figures, Check) or (figures.rule, figures.verdict) != ("watch", "pass"):
        return ""
    return "could detect nothing" if causes.is_blind(figures, judgement) else "no harm shown"


def _row(figures: Difference, name: str, rule: Check, judgement: Judgement) -> ForestRow:
    sides = (
        [wording.against_rest(figures.candidate, figures.rest)]
        if isinstance(figures, Check) and figures.test == "max_gap"
        else []
        if figures.baseline is None and rule.test in GOALS
        else [wording.change(figures.baseline, figures.candidate)]
    )
    return ForestRow(
        _label(figures, name),
        ", ".join([*sides, counted(figures.patients, "patient")]),
        *_drawn(figures, rule),
        patients=figures.patients,
        status=_status(figures),
        overall=figures.slice == WHOLE and figures.label == name,
        group=figures.axis,
        aside=_aside(figures, judgement),
        bounds=_bounds(figures) if isinstance(figures, Check) else (),
    )


def _bounds(check: Check) -> list[Bound]:
    # With no guard, the bound is the end of the interval.
    guarded = None if check.guard == "none" else check.guarded
    # `within` bounds the distance from the ideal, which is drawn on the estimate's side.
    centre = check.ideal if check.good_side == "within" else 0
    side = -1 if check.good_side == "within" and (check.estimate or 0) < centre else 1
    return [
        Bound(name, centre + side * value, wording.bound(value, check))
        for name, value in zip(_BOUNDS, (guarded, check.worst_case), strict=True)
        if value is not None
    ]


def _left_out(statuses: Sequence[str], lead: str) -> str:
    counts = Counter(statuses)
    words = dict(zip(_URGENCY, ["failed", "inconclusive", "passed", "too small to tell"], strict=True))
    parts = [f"{counts[status]:,} {word}" for status, word in words.items() if counts[status]]
    return f"{lead}: {', '.join(parts)}. They are in verdict.json." if parts else ""
