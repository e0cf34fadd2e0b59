"""The report of one model that was held to goals."""

from collections.abc import Sequence

import numpy as np

from cohortgate.core.errors import listing
from cohortgate.core.figures import Figure
from cohortgate.core.hashing import rounded
from cohortgate.gate.arms import Arms
from cohortgate.gate.judge import ComparisonData
from cohortgate.report import wording
from cohortgate.report.html import tables
from cohortgate.report.html.distribution import spread
from cohortgate.report.html.page import Page
from cohortgate.report.html.tables import HtmlTable
from cohortgate.report.html.task_figures import figure_plates
from cohortgate.report.html.verdict_page import verdict_report

_MOST_SPREADS = 4


def goal_report(ruling: ComparisonData, figures: Sequence[Figure] = ()) -> Page:
    """Return the page. `figures` are the task's figures of the model's first result."""
    arms = ruling.arms
    blocking_first = sorted(ruling.checks, key=wording.urgency)
    checked = list(dict.fromkeys(check.metric for check in blocking_first if check.metric))
    by_case = [name for name in checked if not np.isnan(arms.case_values(name).candidate).all()]
    return verdict_report(
        "goals.html",
        ruling,
        spreads=[
            spread(name, arms.declarations[name], arms.case_values(name).candidate)
            for name in by_case[:_MOST_SPREADS]
        ],
        unspread=listing(by_case[_MOST_SPREADS:], limit=6),
        figures=figure_plates({"": figures}),
        metrics=_metrics(arms, checked[:_MOST_SPREADS]),
    )


def _metrics(arms: Arms, first: Sequence[str]) -> HtmlTable:
    rows = []
    for name in tables.listed_metrics(arms.declarations, first):
        own = arms.candidate_alone(name)
        rows.append(
            [
                tables.metric_cell(name, arms.declarations[name]),
                tables.with_interval(own.value, *rounded(own.interval())),
                tables.count(own.patients),
            ]
        )
    remark = wording.left_out(len(arms.declarations) - len(rows), "metric", "verdict.json")
    return HtmlTable("metrics", ["Metric", "Value", "Patients"], rows, remark=remark)
