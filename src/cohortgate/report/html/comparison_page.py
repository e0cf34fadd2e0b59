"""The report of a comparison."""

from collections.abc import Sequence

import numpy as np

from cohortgate.core.errors import counted, listing
from cohortgate.core.figures import Figure
from cohortgate.core.metric import leading_metrics
from cohortgate.gate.cases import LISTED
from cohortgate.gate.judge import Ruling
from cohortgate.gate.verdict import CaseChange, Difference, Judgement, Side, Verdict
from cohortgate.report import wording
from cohortgate.report.html import tables
from cohortgate.report.html.caveats import comparison_caveats
from cohortgate.report.html.check_forests import check_forests, is_plotted
from cohortgate.report.html.distribution import paired
from cohortgate.report.html.page import render
from cohortgate.report.html.tables import Cell, Table
from cohortgate.report.html.task_figures import figure_plates

_MOST_REASONS = 3
_MOST_PAIRED = 4
_MOST_ROWS = 60
_MOST_SUSPECT_METRICS = 3
_DIFFERENCE_HEADINGS = ["Baseline", "Candidate", "Difference", "Patients"]


def comparison_report(
    ruling: Ruling, baseline: Sequence[Figure] = (), candidate: Sequence[Figure] = ()
) -> bytes:
    """`baseline` and `candidate` are the task's figures of each side's first result."""
    judgement, arms = ruling.judgement, ruling.arms
    forests, undrawn = check_forests(judgement)
    names = _foremost(judgement)
    sides = _roles(judgement)
    blocking = [c for c in ruling.checks if c.verdict is judgement.verdict and c.verdict is not Verdict.PASS]
    doubts = [wording.evidence(check) for check in ruling.checks if check.verdict is Verdict.INCONCLUSIVE]
    reasons = [wording.evidence(check) for check in blocking[:_MOST_REASONS]]
    doubts = [] if doubts == reasons else doubts
    return render(
        "comparison.html",
        judgement=judgement,
        title=wording.side_names(judgement),
        sentence=wording.sentence(judgement),
        reasons=reasons,
        counts=f"{counted(judgement.cases, 'case')} of {counted(judgement.patients, 'patient')}",
        forests=forests,
        undrawn=undrawn,
        other_checks=_other_checks(judgement),
        notes=ruling.notes,
        doubts=doubts[:10],
        more_doubts=wording.left_out(len(doubts) - 10, "inconclusive check", "verdict.json"),
        paired=[
            paired(name, arms.declarations[name], arms.case_values(name), judgement.change_limits[name])
            for name in names[:_MOST_PAIRED]
        ],
        unpaired=listing(names[_MOST_PAIRED:], limit=6),
        change_limits=_change_limits(names, judgement),
        broken=_changes("broken", judgement.broken, ruling),
        fixed=_changes("fixed", judgement.fixed, ruling),
        suspect_metrics=_differences("suspect-metrics", judgement.check_reference.metrics),
        suspect_cases=_suspect_cases(ruling),
        history=_differences("history", judgement.history.since_first) if judgement.history else None,
        judged=wording.judged_line(judgement.history.candidates_judged) if judgement.history else "",
        history_scope=wording.since_first_scope(judgement.history) if judgement.history else "",
        cohort_lines=wording.cohort_lines(judgement),
        apart=_apart(judgement),
        case_key=tables.case_key(arms.case_table),
        figures=figure_plates({"baseline": baseline, "candidate": candidate}),
        seeds=len(sides) > 2,
        metrics=_metrics(ruling, names),
        coverage=tables.coverage(list(zip(sides, [*arms.baseline, *arms.candidate], strict=True))),
        makeup=tables.makeup(arms.case_table[~arms.unscored]),
        lost=bool(arms.unscored.any() or arms.ungated),
        caveats=comparison_caveats(ruling),
        fingerprints=_fingerprints(ruling),
    )


def _foremost(judgement: Judgement) -> list[str]:
    """The metrics by which cases are judged: those that block first, and means before their classes."""
    blocking = {check.metric for check in judgement.checks if check.verdict is not Verdict.PASS}
    parts = {part for name in judgement.change_limits for part in judgement.declarations[name].components}
    return sorted(judgement.change_limits, key=lambda name: (name not in blocking, name in parts))


def _roles(judgement: Judgement) -> dict[str, Side]:
    return {
        role if len(sides) == 1 else f"{role} {seed}": side
        for role, sides in (("Baseline", judgement.baseline), ("Candidate", judgement.candidate))
        for seed, side in enumerate(sides, start=1)
    }


def _change_limits(names: Sequence[str], judgement: Judgement) -> str:
    alike: dict[str, list[str]] = {}
    for name in names:
        limit, unit = judgement.change_limits[name], judgement.declarations[name].unit
        alike.setdefault(f"{limit:g} {unit}".rstrip() + " or more" if limit else "any amount", []).append(
            name
        )
    parts = [f"by {amount} in {listing(found, limit=3)}" for amount, found in alike.items()]
    return "; ".join(parts[:6]) + ("; and by other amounts that verdict.json lists" if parts[6:] else "")


def _other_checks(judgement: Judgement) -> Table:
    checks = [check for check in judgement.checks if not is_plotted(check)]
    rows = [
        [
            Cell(row.verdict),
            Cell(row.rule),
            Cell(wording.subject(check) if check.case else row.where),
            tables.number(check.baseline),
            tables.number(check.candidate),
            Cell(row.estimate, check.estimate),
        ]
        for check in wording.by_urgency(checks, _MOST_ROWS)
        for row in [wording.check_row(check)]
    ]
    headings = ["Verdict", "Rule", "Where", "Baseline", "Candidate", "Found"]
    return Table(
        "other-checks", headings, rows, 3, wording.left_out(len(checks) - len(rows), "check", "verdict.json")
    )


def _changes(change: str, listed: Sequence[CaseChange], ruling: Ruling) -> Table:
    cells = tables.case_cells(ruling.arms.case_table, {found.case for found in listed})
    rows = [
        [
            *cells[found.case],
            Cell(wording.with_unit(found.metric, ruling.arms.declarations[found.metric])),
            tables.number(found.baseline),
            tables.number(found.candidate),
            tables.number(found.difference, signed=True),
        ]
        for found in listed
    ]
    remarks = [
        wording.left_out(int((ruling.changes["change"] == change).sum()) - len(rows), "row", "cases.csv")
    ]
    if any(found.baseline is None or found.candidate is None for found in listed):
        remarks.append("A side with no value had nothing to get wrong, and counts as perfect.")
    headings = ["Case", "Patient", "Metric", *_DIFFERENCE_HEADINGS[:3]]
    return Table(change, headings, rows, 3, " ".join(remarks).strip(), long=True)


def _difference_cells(figures: Difference) -> list[Cell]:
    interval = "" if figures.low is None else wording.span(figures.low, figures.high, signed=True)
    return [
        tables.number(figures.baseline),
        tables.number(figures.candidate),
        tables.number(figures.difference, signed=True, detail=interval),
        tables.count(figures.patients),
    ]


def _differences(name: str, found: Sequence[Difference]) -> Table:
    rows = [[Cell(figures.subject), *_difference_cells(figures)] for figures in found[:_MOST_ROWS]]
    remark = wording.left_out(len(found) - len(rows), "row", "verdict.json")
    return Table(name, ["Metric", *_DIFFERENCE_HEADINGS], rows, remark=remark)


def _apart(judgement: Judgement) -> Table:
    shared = {figures.metric: figures.candidate for figures in judgement.differences}
    rows = [
        [
            Cell(group.capitalize(), detail=f"seed {seed}" if len(seeds) > 1 else ""),
            tables.metric_cell(name, judgement.declarations[name]),
            tables.number(estimate.value, detail=wording.span(estimate.low, estimate.high)),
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
    return Table("apart", headings, rows[:_MOST_ROWS], 2, remark)


def _suspect_cases(ruling: Ruling) -> Table:
    arms, cases = ruling.arms, ruling.judgement.check_reference.cases
    names = leading_metrics(arms.declarations)[:_MOST_SUSPECT_METRICS] if cases else []
    rows = tables.case_cells(arms.case_table, cases)
    positions = np.flatnonzero(arms.case_table["case"].isin(cases))
    for name in names:
        values = arms.case_values(name)
        sides = np.full((len(arms.case_table), 2), np.nan)
        sides[values.cases] = np.column_stack([values.baseline, values.candidate])
        for cells, (before, after) in zip(rows.values(), sides[positions].tolist(), strict=True):
            cells.append(Cell(wording.change(before, after), tables.number(after).key))
    headings = ["Case", "Patient", *(wording.with_unit(name, arms.declarations[name]) for name in names)]
    remark = f"The list stops at {LISTED} cases, in order of id." if len(cases) >= LISTED else ""
    return Table("suspect-cases", headings, list(rows.values()), 2, remark, long=True)


def _metrics(ruling: Ruling, judged: Sequence[str]) -> Table:
    arms, found = ruling.arms, {figures.metric: figures for figures in ruling.judgement.differences}
    rows = []
    for name in tables.listed_metrics(arms.declarations, judged[:_MOST_PAIRED]):
        # Not the bundles' own denominators, which may count cases that the other side left unscored.
        contrast = arms.contrast(name)
        before, after = (
            tables.count(float(np.mean([sample.sizes.sum() for sample in side])))
            for side in (contrast.baseline, contrast.candidate)
        )
        both = (
            after if before == after else Cell(f"{before.text} \N{RIGHTWARDS ARROW} {after.text}", after.key)
        )
        rows.append(
            [tables.metric_cell(name, arms.declarations[name]), *_difference_cells(found[name]), both]
        )
    remark = wording.left_out(len(found) - len(rows), "metric", "verdict.json")
    return Table("metrics", ["Metric", *_DIFFERENCE_HEADINGS, "Denominator"], rows, remark=remark)


def _fingerprints(ruling: Ruling) -> list[tuple[str, str]]:
    judgement, cards = ruling.judgement, [*ruling.arms.baseline, *ruling.arms.candidate]
    shared = judgement.candidate[0].fingerprints
    lines = [("Cohort", shared.cohort), ("Definition", shared.definition)]
    if judgement.cohort_change:
        lines.insert(1, ("Baseline's cohort", judgement.baseline[0].fingerprints.cohort))
    for (role, side), card in zip(_roles(judgement).items(), cards, strict=True):
        lines += [
            (f"{role} prediction", side.fingerprints.prediction),
            (f"{role} result", side.result),
            (f"{role} options", tables.settings(card.summary.options)),
        ]
    if judgement.history:
        lines.append(("First baseline result", judgement.history.first_baseline.result))
    return [*lines, ("Rules", judgement.rules_hash), ("Rules as stated", tables.settings(judgement.rules))]
