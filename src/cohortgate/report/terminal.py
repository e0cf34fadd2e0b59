"""Results and verdicts as tables for a terminal."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cohortgate.core import figures
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.printable import clipped, printable
from cohortgate.core.scorecard import Estimate, Summary
from cohortgate.gate.verdict import Judgement
from cohortgate.report import wording
from cohortgate.report.standing import Standing

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_MOST_CHECKS = 25
_LOG_WIDTH = 120
_MOST_SUBGROUPS = 30
_MOST_SUBGROUP_METRICS = 4
_MOST_ROWS_WITH_INTERVALS = 12


def console() -> Console:
    """Return a console that prints text as it is, and wraps nothing in a log or pipe."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)


def say(text: str, style: str = "") -> None:
    """Print one line, with any blank lines that `text` has before and after it."""
    line = text.strip("\n")
    console().print(Text(text.replace(line, clipped(printable(line)), 1), style), soft_wrap=True)


def say_whole(text: str) -> None:
    """Print a text that has lines of its own, such as a model's answer."""
    console().print(Text(printable(text.replace("\r\n", "\n"), keep="\n\t")), soft_wrap=True)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str | Text]], *, text_columns: int = 1
) -> None:
    """Print a table. The first `text_columns` are aligned left, and the figures after them right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(
            Text(printable(heading)), justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    console().print(table, "")


def verdict_text(verdict: str) -> Text:
    return Text(verdict, _COLOURS.get(verdict, ""))


def print_result(summary: Summary, shown: Sequence[figures.Figure] = ()) -> None:
    say(
        f"{summary.task}: {wording.case_counts(summary.cases, summary.patients)}, with 95% intervals\n",
        "bold",
    )
    _print_estimates(summary)
    for statistic in summary.statistics:
        say(f"The {statistic} of the cases\n", "bold")
        _print_estimates(summary.of_statistic(statistic))
    for table in shown:
        if isinstance(table, figures.Table) and table.printed:
            say(f"{table.title}\n", "bold")
            rows = ([c if isinstance(c, str) else wording.figure(c) for c in row] for row in table.rows)
            print_table(table.headings, rows)
    for note in summary.notes:
        say(f"Note: {note}")


def _print_estimates(summary: Summary) -> None:
    _print_families(summary)
    if singles := [name for name in summary.metrics if not _in_family(name, summary)]:
        rows = [
            (
                wording.with_unit(name, summary.declarations[name]),
                _value(e, summary.declarations[name]),
                wording.span(e.low, e.high),
                f"{e.patients:,}",
            )
            for name in singles
            for e in [summary.metrics[name]]
        ]
        print_table(["Metric", "Value", "Interval", "Patients"], rows)
    _print_subgroups(summary)


def print_judgement(
    judgement: Judgement, most_checks: int = _MOST_CHECKS, kept_in: str = "the comparison's verdict.json"
) -> None:
    say(f"{wording.side_names(judgement)}\n", "bold")
    shown = wording.by_urgency(judgement.checks, most_checks)
    headings, *rows = wording.check_table(judgement, shown)
    print_table(headings, ([verdict_text(verdict), *cells] for verdict, *cells in rows), text_columns=4)
    if hidden := len(judgement.checks) - len(shown):
        say(f"{hidden:,} more checks are in {kept_in}, which --out writes.")
    for line in wording.findings(judgement):
        say(line)
    say(f"\n{wording.sentence(judgement)}", f"bold {_COLOURS[judgement.verdict]}")


def print_standings(standings: Sequence[Standing]) -> None:
    for standing in standings:
        say(f"{standing.run}: {standing.sentence}", _COLOURS.get(standing.state, "yellow"))
        for note in standing.notes:
            say(f"  {note}")


class SweepRow(NamedTuple):
    label: str
    summary: Summary
    judgement: Judgement | None
    run_id: str


def print_sweep(runs: Sequence[SweepRow]) -> None:
    names = leading_metrics(runs[0].summary.declarations)[:_MOST_SUBGROUP_METRICS]
    rows: list[list[str | Text]] = [
        [
            run.label,
            verdict_text(run.judgement.verdict if run.judgement else wording.UNDEFINED),
            *(_cell(name, run.summary.metrics, run.summary, interval=False) for name in names),
            run.run_id,
        ]
        for run in runs
    ]
    print_table(["Run", "Verdict", *names, "MLflow run"], rows, text_columns=2)
    if len({(run.summary.fingerprints.cohort, run.summary.fingerprints.definition) for run in runs}) > 1:
        say("Note: these runs differ in cohort or definition, so their figures do not compare.")


def _in_family(name: str, summary: Summary) -> bool:
    """Return whether a name such as `dice/heart` has others beside it that share its first part."""
    family, slash, _ = name.partition("/")
    return bool(slash) and any(
        other != name and other.startswith(family + slash) for other in summary.metrics
    )


def _print_families(summary: Summary) -> None:
    """Print metrics named `family/member`, with a column for each family and a row for each member."""
    parts = [name.split("/", 1) for name in summary.metrics if _in_family(name, summary)]
    families = {family: summary.declarations[f"{family}/{member}"] for family, member in parts}
    members = list(dict.fromkeys(member for _, member in parts))
    roomy = len(members) <= _MOST_ROWS_WITH_INTERVALS
    cell = partial(_cell, estimates=summary.metrics, summary=summary, beside=len(families) <= 2)
    columns = {
        wording.with_unit(family, metric): [
            cell(f"{family}/{member}", interval=roomy or not row) for row, member in enumerate(members)
        ]
        for family, metric in families.items()
    }
    width = console().width if sys.stdout.isatty() else _LOG_WIDTH
    for headings in _side_by_side(columns, width - max(map(cell_len, members), default=0)):
        rows = zip(members, zip(*(columns[heading] for heading in headings), strict=True), strict=True)
        print_table(["", *headings], ([member, *cells] for member, cells in rows if any(cells)))


def _side_by_side(columns: Mapping[str, Sequence[Text]], room: int) -> list[list[str]]:
    """Share the columns' headings out, in order, among tables that each fit the room."""
    tables: list[list[str]] = []
    left = 0
    for heading, cells in columns.items():
        lines = [heading, *(line for cell in cells for line in cell.plain.splitlines())]
        needed = max(map(cell_len, lines)) + 2
        if needed > left:
            tables.append([])
            left = room - 1
        tables[-1].append(heading)
        left -= needed
    return tables


def _print_subgroups(summary: Summary) -> None:
    names = summary.shown_by_subgroup(leading_metrics(summary.declarations)[:_MOST_SUBGROUP_METRICS])
    rows: list[list[str | Text]] = [
        [
            f"{axis} = {level}",
            *(_cell(name, found, summary, beside=len(names) <= 2) for name in names),
            f"{max((found[name].patients for name in names if name in found), default=0):,}",
        ]
        for axis, levels in summary.subgroups.items()
        for level, found in levels.items()
    ]
    if rows:
        headings = [wording.with_unit(name, summary.declarations[name]) for name in names]
        print_table(["Subgroup", *headings, "Patients"], rows[:_MOST_SUBGROUPS])
    if len(rows) > _MOST_SUBGROUPS:
        say(f"{len(rows) - _MOST_SUBGROUPS:,} more subgroups are in result.json.")


def _cell(
    name: str,
    estimates: Mapping[str, Estimate],
    summary: Summary,
    *,
    interval: bool = True,
    beside: bool = False,
) -> Text:
    if name not in estimates:
        return Text()
    estimate = estimates[name]
    cell = Text(_value(estimate, summary.declarations[name]))
    if interval and estimate.low is not None:
        bounds = wording.span(estimate.low, estimate.high)
        cell.append(f" ({bounds})" if beside else f"\n{bounds}", "dim")
    return cell


def _value(estimate: Estimate, metric: Metric) -> str:
    """Format a value, with its count where it is a proportion and no headline."""
    if metric.proportion and metric.has_rows and not metric.headline and estimate.value is not None:
        count = round(estimate.value * estimate.denominator)
        return f"{wording.figure(estimate.value)} ({count:,}/{estimate.denominator:,})"
    return wording.estimate_figure(estimate)
