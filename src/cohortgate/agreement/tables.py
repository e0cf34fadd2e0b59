"""The tables of readers' agreement, which the terminal and the page share."""

from collections.abc import Mapping, Sequence

from cohortgate.agreement.iccs import FORMS
from cohortgate.agreement.summary import AgainstOthers, AgreementSummary, Gap
from cohortgate.core.errors import counted
from cohortgate.core.metric import leading_metrics
from cohortgate.core.scorecard import Estimate
from cohortgate.gate.verdict import Judgement
from cohortgate.report import wording
from cohortgate.report.html.tables import Cell, HtmlTable, count, number
from cohortgate.report.terminal import print_judgement, print_table, say

_ROUNDING = 1e-9
_POOLED = "all, pooled"


def headline(summary: AgreementSummary) -> str:
    pooled = summary.pooled
    return (
        f"{counted(len(summary.read), 'reader')}, compared on {counted(pooled.cases, 'case')} of "
        f"{counted(pooled.patients, 'patient')}"
    )


def agreement_tables(summary: AgreementSummary) -> dict[str, HtmlTable]:
    """Return the tables that have rows, by title."""
    names = leading_metrics(summary.declarations)
    one, several = ("mean", "means") if summary.icc else ("majority", "majorities")
    tables = {
        "Intraclass correlations": _iccs(summary),
        "Readers in pairs": _pairs(summary, names),
        "Kappa": _kappas(summary),
        f"Each reader against the {one} of the others": _readers(summary, names),
        f"The model against the same {several}": _model(summary, names),
    }
    return {title: table for title, table in tables.items() if table.rows}


def print_agreement(summary: AgreementSummary, judgement: Judgement | None) -> None:
    say(f"{summary.task}: {headline(summary)}, with 95% intervals\n", "bold")
    for title, table in agreement_tables(summary).items():
        say(title, "bold")
        rows = [[f"{c.text} ({c.detail})" if c.detail else c.text for c in row] for row in table.rows]
        print_table(table.headings, rows, text_columns=table.text_columns)
    say(summary.majority_rule)
    for note in summary.notes:
        say(f"Note: {note}")
    if judgement:
        say("")
        print_judgement(judgement.model_copy(update={"notes": []}))


def _pairs(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [*map(Cell, pair.readers), count(pair.cases), *(_cell(pair.metrics, name) for name in names)]
        for pair in summary.pairs
    ]
    remark = "Each pair is scored on the cases that both read."
    return HtmlTable("pairs", ["Reference", "Reader", "Cases", *_headings(summary, names)], rows, 2, remark)


def _kappas(summary: AgreementSummary) -> HtmlTable:
    found = [("all (Fleiss)", summary.kappa), *((" and ".join(p.readers), p.kappa) for p in summary.pairs)]
    rows = [
        [Cell(finding), Cell(readers), count(own[finding].denominator), _cell(own, finding)]
        for finding in summary.kappa
        for readers, own in found
    ]
    remark = "Cohen's for a pair. Unweighted: 1 is full agreement, and 0 is what chance would give."
    return HtmlTable("kappa", ["Finding", "Readers", "Cases", "Kappa"], rows, 2, remark, long=len(rows) > 20)


def _iccs(summary: AgreementSummary) -> HtmlTable:
    rows = [
        [Cell(quantity), Cell(form), Cell(FORMS[form]), count(own[form].denominator), _cell(own, form)]
        for quantity, own in summary.icc.items()
        for form in own
    ]
    remark = "Shrout and Fleiss write 2 for A, and 3 for C. Consistency forgives a reader's constant offset."
    return HtmlTable("icc", ["Quantity", "Form", "Describes", "Cases", "ICC"], rows, 3, remark)


def _readers(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [Cell(reader), count(own.cases), count(own.patients), *(_cell(own.reader, name) for name in names)]
        for reader, own in _with_pooled(summary)
    ]
    headings = ["Reader", "Cases", "Patients", *_headings(summary, names)]
    return HtmlTable("readers", headings, rows, remark=summary.majority_rule)


def _model(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [Cell(heading), Cell(reader), _cell(own.reader, name), _cell(own.model, name), _cell(own.gaps, name)]
        for name, heading in zip(names, _headings(summary, names), strict=True)
        for reader, own in _with_pooled(summary)
        if own.model and own.gaps
    ]
    remark = "The differences are paired by patient. Only the pooled ones decide the verdict."
    return HtmlTable("model", ["Metric", "Reader", "Reader's", "Model's", "Difference"], rows, 2, remark)


def _with_pooled(summary: AgreementSummary) -> list[tuple[str, AgainstOthers]]:
    return [*summary.by_reader.items(), (_POOLED, summary.pooled)]


def _headings(summary: AgreementSummary, names: Sequence[str]) -> list[str]:
    return [wording.with_unit(name, summary.declarations[name]) for name in names]


def _cell(figures: Mapping[str, Estimate | Gap], name: str) -> Cell:
    if (own := figures.get(name)) is None:
        return number(None)
    signed = isinstance(own, Gap)
    if isinstance(own, Estimate) and own.value and max(abs(own.low or 1), abs(own.high or 1)) < _ROUNDING:
        return number(0.0)  # The readers' biases against one another's means cancel in every case.
    interval = "" if own.low is None else wording.span(own.low, own.high, signed=signed)
    return number(own.difference if isinstance(own, Gap) else own.value, signed=signed, detail=interval)
