"""A reader study's tables, on its page and in the terminal."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from cohortgate.agreement.study_summary import STUDY_FILE, Beside, MatchedPoint, Readings, StudySummary
from cohortgate.agreement.tables import LONG, MOST_ROWS, cell
from cohortgate.agreement.terminal import MOST_LINES, print_closing, print_tables
from cohortgate.core.errors import counted
from cohortgate.core.metric import leading_metrics
from cohortgate.report import wording
from cohortgate.report.html.check_forests import check_forests
from cohortgate.report.html.page import Page, render
from cohortgate.report.html.tables import Cell, HtmlTable, count, number, settings
from cohortgate.report.html.task_figures import figure_plates
from cohortgate.report.html.verdict_page import other_checks
from cohortgate.report.terminal import say

_OVER_BOTH = "The intervals allow for other readers and other patients (Obuchowski, Rockette and Hillis)."
_OVER_PATIENTS = "The intervals are about this reader, and allow for other patients."
_MATCHED = "The model at the readers' specificities"
_CAVEATS = (
    ("The reference", "It is taken as the truth. One that these readers helped to make favours them."),
    ("Other readers", "The means' intervals hold for readers who are drawn as these were."),
    ("Order of reading", "A second reading may gain from the memory of the first, and not from the model."),
    ("Not a clinical claim", "cohortgate is an evaluation tool, not a medical device."),
)


def study_report(summary: StudySummary) -> Page:
    judgement, leading = summary.judgement, leading_metrics(summary.declarations)
    tables = {
        **({"Lost cases": other_checks(judgement)} if judgement else {}),
        **_means(summary, leading),
        _MATCHED: _matched(summary, list(summary.matched)),
        "The model at each reader's specificity": _each_matched(summary),
        "Each reader against the reference": _readers(summary, leading),
        **_each_beside(summary, leading),
        **{f"{title}, in every metric": own for title, own in _means(summary, summary.declarations).items()},
    }
    forests, undrawn = check_forests(judgement) if judgement else ([], "")
    rows = [[Cell(name), count(own.cases), count(own.patients)] for name, own in summary.by_reader.items()]
    return render(
        "reader_study.html",
        task=summary.task,
        headline=headline(summary),
        verdict=judgement and judgement.verdict.value,
        sentence=judgement and wording.sentence(judgement),
        sides=judgement and wording.sentence_case(wording.side_names(judgement)),
        forests=forests,
        undrawn=undrawn,
        tables={title: table for title, table in tables.items() if table.rows},
        figures=figure_plates({"": summary.figures}),
        notes=[*(wording.findings(judgement) if judgement else ()), *summary.notes],
        links={
            f"Reader {name}": f"by-reader/{quote(name, errors='surrogateescape')}/reader"
            for name in summary.by_reader
        },
        coverage=HtmlTable("coverage", ["Reader", "Cases", "Patients"], rows),
        makeup=[],
        caveats=[own for own in _CAVEATS if summary.mean.aided or own[0] != "Order of reading"],
        fingerprints=[("Options", settings(summary.options))],
    )


def print_study(summary: StudySummary) -> None:
    say(f"{summary.task}: {headline(summary)}, with 95% intervals over readers and patients\n", "bold")
    worst = sorted(summary.matched, key=lambda name: summary.matched[name].mean.gap.difference or 0)
    title = _MATCHED + f", in the {MOST_LINES} findings where it does worst" * (len(worst) > MOST_LINES)
    means = _means(summary, leading_metrics(summary.declarations))
    print_tables(means | {title: _matched(summary, worst[:MOST_LINES])})
    say("The report has each reader and every metric.")
    print_closing(summary.notes, summary.judgement, STUDY_FILE)


def headline(summary: StudySummary) -> str:
    return (
        f"{counted(len(summary.by_reader), 'reader')} against a reference, on "
        f"{counted(summary.mean.cases, 'case')} of {counted(summary.mean.patients, 'patient')}"
    )


def _beside(readings: Readings) -> dict[tuple[str, str, str], Beside]:
    """Return what is compared with the readers, by a table's title and the headings of its two sides."""
    sides = {
        ("The model against the readers", "Readers", "Model"): readings.model,
        ("The readers with and without the model", "Unaided", "Aided"): readings.aided,
    }
    return {words: own for words, own in sides.items() if own}


def _compared(readings: Readings, other: Beside, name: str) -> list[Cell]:
    return [cell(readings.reader, name), cell(other.metrics, name), cell(other.gaps, name)]


def _metric(summary: StudySummary, name: str) -> Cell:
    return Cell(wording.with_unit(name, summary.declarations[name]))


def _table(name: str, headings: Sequence[str], rows: list[list[Cell]], texts: int, remark: str) -> HtmlTable:
    remark = f"{remark} {wording.left_out(len(rows) - MOST_ROWS, 'row', STUDY_FILE)}".strip()
    return HtmlTable(name, headings, rows[:MOST_ROWS], texts, remark, len(rows) > LONG)


def _means(summary: StudySummary, names: Iterable[str]) -> dict[str, HtmlTable]:
    mean, names = summary.mean, list(names)
    tables = {}
    for (title, *sides), other in _beside(mean).items():
        rows = [[_metric(summary, name), *_compared(mean, other, name)] for name in names]
        key = f"mean-{sides[1].lower()}-{len(names)}"
        tables[title] = _table(key, ["Metric", *sides, "Difference"], rows, 1, _OVER_BOTH)
    rows = [[_metric(summary, name), cell(mean.reader, name)] for name in names]
    alone = _table(f"mean-{len(names)}", ["Metric", "Mean"], rows, 1, _OVER_BOTH)
    return tables or {"The readers against the reference": alone}


def _readers(summary: StudySummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [Cell(reader), count(own.cases), *(cell(own.reader, name) for name in names)]
        for reader, own in summary.by_reader.items()
    ]
    headings = ["Reader", "Cases", *(_metric(summary, name).text for name in names)]
    return _table("readers", headings, rows, 1, _OVER_PATIENTS)


def _each_beside(summary: StudySummary, names: Sequence[str]) -> dict[str, HtmlTable]:
    tables = {}
    for words in _beside(summary.mean):
        title, *sides = words
        rows = [
            [_metric(summary, name), Cell(reader), *_compared(own, _beside(own)[words], name)]
            for name in names
            for reader, own in summary.by_reader.items()
        ]
        headings = ["Metric", "Reader", *sides, "Difference"]
        tables[f"{title}, one by one"] = _table(f"each-{sides[1].lower()}", headings, rows, 2, _OVER_PATIENTS)
    return tables


def _point(point: MatchedPoint) -> list[Cell]:
    return [*map(number, (point.specificity, point.reader, point.model)), cell({"": point.gap}, "")]


def _matched(summary: StudySummary, findings: Sequence[str]) -> HtmlTable:
    rows = [[Cell(name), *_point(summary.matched[name].mean)] for name in findings]
    headings = ["Finding", "Specificity", "Readers' sensitivity", "Model's", "Difference"]
    return _table("matched", headings, rows, 1, f"These are means over the readers. {_OVER_BOTH}")


def _each_matched(summary: StudySummary) -> HtmlTable:
    rows = [
        [Cell(name), Cell(reader), *_point(point)]
        for name, own in summary.matched.items()
        for reader, point in own.by_reader.items()
    ]
    headings = ["Finding", "Reader", "Specificity", "Reader's sensitivity", "Model's", "Difference"]
    remark = f"{_OVER_PATIENTS} They allow for the reader's specificity being an estimate too."
    return _table("each-matched", headings, rows, 2, remark)
