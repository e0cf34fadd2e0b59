"""The report of one result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cohortgate.core.errors import counted, listing
from cohortgate.core.figures import Figure
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.core.scorecard import Estimate, Scorecard, Summary
from cohortgate.report import wording
from cohortgate.report.case_sheet import case_values
from cohortgate.report.html import tables
from cohortgate.report.html.caveats import result_caveats
from cohortgate.report.html.distribution import spread
from cohortgate.report.html.forest import MOST_ROWS, Forest, ForestRow
from cohortgate.report.html.page import Page, render
from cohortgate.report.html.result_subgroups import gaps_and_maps
from cohortgate.report.html.tables import Cell, HtmlTable
from cohortgate.report.html.task_figures import figure_plates
from cohortgate.stats.sums import Floats

_MOST_LEADING = 6
_WORST_CASES = 10


def result_report(card: Scorecard, figures: Sequence[Figure] = (), name: str | None = None) -> Page:
    """Return a result's page. `name` says whose it is, where neither options nor predictions do."""
    summary, declared = card.summary, card.declarations
    leading = leading_metrics(declared) or list(declared)
    names = leading[:_MOST_LEADING]
    values = case_values(card, names)
    scored = (card.case_table["status"] != "unscored").to_numpy()
    gaps, maps = gaps_and_maps(card, names)
    return render(
        "result.html",
        task=card.task,
        model=summary.options.get("model") or summary.model or name,
        prediction=card.fingerprints.prediction[:12],
        counts=wording.case_counts(card.cases, card.summary.patients),
        headlines=[_headline(name, declared[name], card.metrics[name]) for name in names],
        undrawn=listing(leading[_MOST_LEADING:]),
        notes=card.notes,
        subgroups=_by_subgroups(summary, names),
        gaps=gaps,
        maps=maps,
        statistics=[_statistic(statistic, summary, names) for statistic in summary.statistics],
        classes=[_by_class(name, summary) for name in names if len(declared[name].components) > 1],
        spreads=[spread(name, declared[name], own[scored]) for name, own in values.items()],
        worst=_worst_cases(card, values),
        case_key=tables.case_key(card.case_table),
        figures=figure_plates({"": figures}),
        metrics=_metrics("metrics", "Value", summary, names),
        coverage=tables.coverage([(card.task, card)]),
        makeup=tables.makeup(card.case_table[scored]),
        caveats=result_caveats(card),
        fingerprints=[
            *((role.capitalize(), value) for role, value in card.fingerprints.model_dump().items()),
            ("Result", card.digest),
            ("Options", tables.settings(card.summary.options)),
        ],
    )


def _headline(name: str, metric: Metric, estimate: Estimate) -> tuple[str, str, str]:
    value = "undefined" if estimate.value is None else f"{wording.estimate_figure(estimate)} {metric.unit}"
    interval = (
        "no interval" if estimate.low is None else f"95% interval {wording.span(estimate.low, estimate.high)}"
    )
    return name, value, interval


def _statistic(statistic: str, summary: Summary, first: Sequence[str]) -> tuple[str, HtmlTable, list[Forest]]:
    own, heading = summary.of_statistic(statistic), statistic.replace("median", "Median")
    names = [name for name in first if name in own.metrics]
    forests = [
        replace(forest, title=f"{statistic} {forest.title}", quantity=heading)
        for forest in _by_subgroups(own, names)
    ]
    table = _metrics(f"metrics-{statistic}", heading, own, names)
    return statistic, table._replace(title=f"The {statistic} of the cases"), forests


def _by_subgroups(summary: Summary, names: Sequence[str]) -> list[Forest]:
    return [_by_subgroup(name, summary) for name in summary.shown_by_subgroup(names) if summary.subgroups]


def _by_subgroup(name: str, summary: Summary) -> Forest:
    rows = [
        _row(str(Slice(axis, level)), found[name], group=axis)
        for axis, levels in summary.subgroups.items()
        for level, found in levels.items()
        if name in found
    ]
    return _forest(name, summary, str(WHOLE), rows, "subgroup")


def _by_class(name: str, summary: Summary) -> Forest:
    rows = [_row(part, summary.metrics[part], group=name) for part in summary.declarations[name].components]
    return _forest(name, summary, "mean", rows, "row")


def _row(label: str, estimate: Estimate, *, group: str | None = None) -> ForestRow:
    detail = f"{counted(estimate.patients, 'patient')}, denominator {tables.count(estimate.denominator).text}"
    figures = estimate.value, estimate.low, estimate.high, estimate.patients
    return ForestRow(label, detail, *figures, overall=group is None, group=group)


def _forest(name: str, summary: Summary, overall: str, rows: list[ForestRow], noun: str) -> Forest:
    metric, remark = summary.declarations[name], ""
    if len(rows) > MOST_ROWS:
        remark = (
            f"The {MOST_ROWS} worst are shown. {wording.left_out(len(rows) - MOST_ROWS, noun, 'result.json')}"
        )
        rows = sorted(
            rows, key=lambda row: (row.estimate is None, metric.sign * metric.score(row.estimate or 0.0))
        )
    return Forest(
        title=wording.with_unit(name, metric),
        subtitle="",
        quantity="Value",
        rows=[_row(overall, summary.metrics[name]), *rows[:MOST_ROWS]],
        better=metric.direction,
        ideal=metric.ideal,
        origin=summary.metrics[name].value,
        remark=remark,
        possible=metric.range,
    )


def _worst_cases(card: Scorecard, values: Mapping[str, Floats]) -> HtmlTable:
    """Return each metric's worst few, short of those that are perfect."""
    ids, found = card.case_table["case"], []
    for name, own in values.items():
        metric = card.declarations[name]
        rows = np.flatnonzero(~np.isnan(own) & (own != metric.best))
        rows = rows[np.argsort(metric.sign * metric.score(own[rows]), kind="stable")[:_WORST_CASES]]
        found += [(ids.iloc[row], wording.with_unit(name, metric), float(own[row])) for row in rows]
    cells = tables.case_cells(card.case_table, {case for case, *_ in found})
    return HtmlTable(
        "worst",
        ["Case", "Patient", "Metric", "Value"],
        [[*cells[case], Cell(name), tables.number(value)] for case, name, value in found],
        text_columns=3,
        remark=f"Up to {_WORST_CASES} for each metric, with ties in order of id. Every case is in cases.csv.",
        long=True,
    )


def _metrics(table: str, quantity: str, summary: Summary, first: Sequence[str]) -> HtmlTable:
    names = tables.listed_metrics(summary.declarations, first)
    rows = [
        [
            tables.metric_cell(name, summary.declarations[name]),
            tables.number(estimate.value, apart=(estimate.low, estimate.high)),
            Cell(
                wording.span(estimate.low, estimate.high),
                estimate.low,
                interval=(estimate.low, estimate.high),
            ),
            tables.count(estimate.patients),
            tables.count(estimate.denominator),
        ]
        for name in names
        for estimate in [summary.metrics[name]]
    ]
    remark = wording.left_out(len(summary.declarations) - len(names), "metric", "result.json")
    return HtmlTable(
        table, ["Metric", quantity, "95% interval", "Patients", "Denominator"], rows, remark=remark
    )
