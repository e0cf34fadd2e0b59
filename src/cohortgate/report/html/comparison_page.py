"""The report of a comparison."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cohortgate.core.errors import counted, listing
from cohortgate.core.figures import Figure
from cohortgate.core.metric import leading_metrics
from cohortgate.core.views import REFERENCE, Fact
from cohortgate.gate.cases import LISTED
from cohortgate.gate.judge import ComparisonData
from cohortgate.gate.verdict import CaseChange, Difference, Judgement, Verdict
from cohortgate.report import causes, wording
from cohortgate.report.html import tables
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.distribution import paired
from cohortgate.report.html.page import Page
from cohortgate.report.html.subgroup_map import difference_maps
from cohortgate.report.html.tables import Cell, HtmlTable
from cohortgate.report.html.task_figures import figure_plates
from cohortgate.report.html.verdict_page import verdict_report

_MOST_FACTS = 3
_MOST_MAPS = 3
_MOST_PAIRED = 4
_MOST_ROWS = 60
_MOST_SUSPECT_METRICS = 3
_DIFFERENCE_HEADINGS = ["Baseline", "Candidate", "Difference", "Patients"]


class Facts(NamedTuple):
    """What the task says of each case and metric."""

    found: Mapping[tuple[str, str], Sequence[Fact]]
    why_not: str = ""
    """Why a row is absent, if the task could otherwise have told."""


def comparison_report(
    ruling: ComparisonData,
    baseline: Sequence[Figure] = (),
    candidate: Sequence[Figure] = (),
    *,
    facts: Facts | None = None,
    pictures: Sequence[Plate] = (),
) -> Page:
    """Return a comparison's page. `baseline` and `candidate` are the task's figures of each side."""
    judgement, arms = ruling.judgement, ruling.arms
    names = _foremost(judgement)
    crossed = [check.slice for check in judgement.checks if check.axis]
    leading = leading_metrics(arms.declarations)[:_MOST_MAPS]
    return verdict_report(
        "comparison.html",
        ruling,
        maps=difference_maps(arms, leading, list(dict.fromkeys([*arms.slices, *crossed]))),
        paired=[
            paired(name, arms.declarations[name], arms.case_values(name), judgement.change_limits[name])
            for name in names[:_MOST_PAIRED]
        ],
        unpaired=listing(names[_MOST_PAIRED:], limit=6),
        change_limits=_change_limits(names, judgement),
        broken=_changes("broken", judgement.broken, ruling, facts or Facts({})),
        pictures=pictures,
        fixed=_changes("fixed", judgement.fixed, ruling, facts or Facts({})),
        suspect_metrics=differences_table("suspect-metrics", judgement.check_reference.metrics),
        suspect_cases=_suspect_cases(ruling),
        history=differences_table("history", judgement.history.since_first) if judgement.history else None,
        judged=wording.judged_line(judgement.history.candidates_judged) if judgement.history else "",
        history_scope=wording.since_first_scope(judgement.history) if judgement.history else "",
        cohort_lines=wording.cohort_lines(judgement),
        apart=_apart(judgement),
        case_key=tables.case_key(arms.case_table, _blocking_axes(judgement)),
        figures=figure_plates({"baseline": baseline, "candidate": candidate}),
        metrics=_metrics(ruling, names),
        lost=bool(arms.unscored.any() or arms.ungated),
    )


def _foremost(judgement: Judgement) -> list[str]:
    """Return the metrics by which cases are judged: those that block first, and means before classes."""
    blocking = {check.metric for check in judgement.checks if check.verdict is not Verdict.PASS}
    parts = {part for name in judgement.change_limits for part in judgement.declarations[name].components}
    return sorted(judgement.change_limits, key=lambda name: (name not in blocking, name in parts))


def _blocking_axes(judgement: Judgement) -> list[str]:
    return [check.axis for check in causes.blocking(judgement) if check.axis]


def _change_limits(names: Sequence[str], judgement: Judgement) -> str:
    alike: dict[str, list[str]] = {}
    for name in names:
        limit, unit = judgement.change_limits[name], judgement.declarations[name].unit
        alike.setdefault(f"{limit:g} {unit}".rstrip() + " or more" if limit else "any amount", []).append(
            name
        )
    parts = [f"by {amount} in {listing(found, limit=3)}" for amount, found in alike.items()]
    return "; ".join(parts[:6]) + ("; and by other amounts that verdict.json lists" if parts[6:] else "")


def _changes(change: str, listed: Sequence[CaseChange], ruling: ComparisonData, facts: Facts) -> HtmlTable:
    axes = _blocking_axes(ruling.judgement)
    cells = tables.case_cells(ruling.arms.case_table, {found.case for found in listed}, axes)
    rows = [
        [
            *cells[found.case],
            Cell(wording.with_unit(found.metric, ruling.arms.declarations[found.metric])),
            *tables.sides(found.baseline, found.candidate),
            tables.number(found.difference, signed=True),
        ]
        for found in listed
    ]
    remarks = [
        wording.left_out(int((ruling.changes["change"] == change).sum()) - len(rows), "row", "cases.csv")
    ]
    if any(found.baseline is None or found.candidate is None for found in listed):
        remarks.append(
            "A model with no value had nothing to get wrong, as when both masks are empty, and counts as "
            "perfect."
        )
    own_facts = [facts.found.get((found.case, found.metric)) for found in listed]
    told = [_what_changed(own or ()) for own in own_facts]
    if alike := sum(bool(own) and not lines for own, lines in zip(own_facts, told, strict=True)):
        remarks.append(f"In {counted(alike, 'row')}, the sides' volumes, counts or labels do not differ.")
    if facts.why_not and (untold := own_facts.count(None)):
        remarks.append(f"What changed is left out of {counted(untold, 'row')}: {facts.why_not}.")
    headings = ["Case", "Patient", "Metric", *_DIFFERENCE_HEADINGS[:3]]
    if any(told):
        for row, lines in zip(rows, told, strict=True):
            row.insert(3, Cell("", changes=lines))
        headings.insert(3, "What changed")
    return HtmlTable(change, headings, rows, 3 + any(told), " ".join(remarks).strip(), long=True)


def _what_changed(facts: Sequence[Fact]) -> list[tuple[str, ...]]:
    """Return the label, both sides and the reference of the first facts on which the sides differ."""
    lines = [
        (fact.label, *(fact.values.get(side, "") for side in ("baseline", "candidate", REFERENCE)))
        for fact in facts
        if not fact.aside and fact.values.get("baseline") != fact.values.get("candidate")
    ]
    return lines[:_MOST_FACTS]


def _difference_cells(figures: Difference) -> list[Cell]:
    return [
        *tables.sides(figures.baseline, figures.candidate),
        tables.with_interval(figures.difference, figures.low, figures.high, signed=True),
        tables.count(figures.patients),
    ]


def differences_table(name: str, found: Sequence[Difference]) -> HtmlTable:
    rows = [[Cell(figures.subject), *_difference_cells(figures)] for figures in found[:_MOST_ROWS]]
    remark = wording.left_out(len(found) - len(rows), "row", "verdict.json")
    return HtmlTable(name, ["Metric", *_DIFFERENCE_HEADINGS], rows, remark=remark)


def _apart(judgement: Judgement) -> HtmlTable:
    shared = {figures.metric: figures.candidate for figures in judgement.differences}
    rows = [
        [
            Cell(group.capitalize(), detail=f"seed {seed}" if len(seeds) > 1 else ""),
            tables.metric_cell(name, judgement.declarations[name]),
            tables.with_interval(estimate.value, estimate.low, estimate.high),
            tables.count(estimate.patients),
            tables.number(shared[name]),
        ]
        for group, seeds in (judgement.cohort_change.apart.items() if judgement.cohort_change else ())
        for seed, found in enumerate(seeds, start=1)
        for name, estimate in found.items()
        if name in leading_metrics(judgement.declarations)
    ]
    headings = ["Cases", "Metric", "Candidate", "Patients", "Candidate on the shared cases"]
    remark = wording.left_out(len(rows) - _MOST_ROWS, "row", "verdict.json")
    return HtmlTable("apart", headings, rows[:_MOST_ROWS], 2, remark)


def _suspect_cases(ruling: ComparisonData) -> HtmlTable:
    arms, cases = ruling.arms, ruling.judgement.check_reference.cases
    names = leading_metrics(arms.declarations)[:_MOST_SUSPECT_METRICS] if cases else []
    rows = tables.case_cells(arms.case_table, cases, _blocking_axes(ruling.judgement))
    positions = np.flatnonzero(arms.case_table["case"].isin(cases))
    for name in names:
        values = arms.case_values(name)
        sides = np.full((len(arms.case_table), 2), np.nan)
        sides[values.cases] = np.column_stack([values.baseline, values.candidate])
        for cells, (before, after) in zip(rows.values(), sides[positions].tolist(), strict=True):
            cells.append(Cell(wording.change(before, after), tables.number(after).key))
    headings = ["Case", "Patient", *(wording.with_unit(name, arms.declarations[name]) for name in names)]
    remark = f"The list stops at {LISTED} cases, in order of id." if len(cases) >= LISTED else ""
    return HtmlTable("suspect-cases", headings, list(rows.values()), 2, remark, long=True)


def _metrics(ruling: ComparisonData, judged: Sequence[str]) -> HtmlTable:
    arms, found = ruling.arms, {figures.metric: figures for figures in ruling.judgement.differences}
    rows = []
    for name in tables.listed_metrics(arms.declarations, judged[:_MOST_PAIRED]):
        # Not the bundles' own denominators, which may count cases that the other side left unscored.
        before, after = map(tables.count, arms.outline(name).denominators)
        both = (
            after if before == after else Cell(f"{before.text} \N{RIGHTWARDS ARROW} {after.text}", after.key)
        )
        rows.append(
            [tables.metric_cell(name, arms.declarations[name]), *_difference_cells(found[name]), both]
        )
    remark = wording.left_out(len(found) - len(rows), "metric", "verdict.json")
    return HtmlTable("metrics", ["Metric", *_DIFFERENCE_HEADINGS, "Denominator"], rows, remark=remark)
