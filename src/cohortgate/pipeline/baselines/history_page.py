"""The headline metrics over the promoted baselines. No line joins two figures of different cohorts."""

from collections.abc import Sequence
from itertools import pairwise

from cohortgate.pipeline.baselines.history import Step, headlines_of, line_title, steps
from cohortgate.pipeline.baselines.promotion import Promotion
from cohortgate.report import wording
from cohortgate.report.html import tables
from cohortgate.report.html.chart import FULL, Chart, Plate
from cohortgate.report.html.page import render
from cohortgate.report.html.scale import Scale, Tick
from cohortgate.report.html.tables import Cell, HtmlTable

_MOST_CHARTS = 24
_MOST_TICKS = 20
_MOST_NAMED_BREAKS = 10


def history_report(lines: Sequence[Sequence[Promotion]]) -> bytes:
    sections = []
    for number, line in enumerate(lines):
        names, found = headlines_of(line), steps(line)
        plates = [Plate(name, "", [_chart(name, found)]) for name in names[:_MOST_CHARTS]]
        remark = wording.left_out(len(names) - _MOST_CHARTS, "metric", "baselines.json")
        sections.append((line_title(line), _table(f"line-{number}", found), plates, remark))
    return render("history.html", sections=sections)


def _table(name: str, found: Sequence[Step]) -> HtmlTable:
    rows = [
        [
            Cell(f"{number}. {own.name}", number, f"run {own.run_id}"),
            Cell(own.at[:10], detail=f"by {own.by}"),
            Cell(change, detail=own.reason or ""),
            Cell(own.verdict or wording.UNDEFINED),
            tables.count(own.cases),
            tables.count(own.patients),
        ]
        for number, (own, _, change) in enumerate(found, start=1)
    ]
    return HtmlTable(
        name, ["Baseline", "Promoted", "What changed", "Its verdict", "Cases", "Patients"], rows, 4
    )


def _chart(metric: str, found: Sequence[Step]) -> Chart:
    points = {
        index: estimate
        for index, step in enumerate(found)
        if (estimate := step.promotion.headlines.get(metric)) and estimate.value is not None
    }
    values = {index: estimate.value or 0.0 for index, estimate in points.items()}
    x = Scale(-0.5, len(found) - 0.5, ())
    y = Scale.over(figure for own in points.values() for figure in (own.value, own.low, own.high))
    numbered = range(0, len(found), -(-len(found) // _MOST_TICKS))
    ticks = [Tick(float(x.share(index)), str(index + 1)) for index in numbered]
    chart = Chart(
        metric,
        "Baseline, in order of promotion",
        "With its 95% interval",
        ticks,
        y.labelled,
        FULL,
        150,
        False,
    )

    for index, step in enumerate(found):
        if step.moved:
            chart.line("limit", x.share([index - 0.5] * 2), [0, 1])
            if len(found) <= _MOST_NAMED_BREAKS or step.moved == "definition":
                chart.write("limit-name", float(x.share(index - 0.5)), 1.06, step.moved)
    for before, after in pairwise(points):
        if after == before + 1 and not found[after].moved:
            chart.line("curve s0", x.share([before, after]), y.share([values[before], values[after]]))
    for index, own in points.items():
        if own.low is not None and own.high is not None:
            chart.line("origin", x.share([index] * 2), y.share([own.low, own.high]))
    chart.stamp("marker s0", "circle", x.share(list(values)), y.share(list(values.values())))
    chart.key("Same cohort, another model", ("line", "curve s0"))
    if any(step.moved for step in found):
        chart.key("The cohort or definition changed", ("upright", "limit"))
    return chart
