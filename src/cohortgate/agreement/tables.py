"""The tables of readers' agreement, for the terminal and the page."""

import math
from collections.abc import Mapping, Sequence

from cohortgate.agreement.iccs import FORMS
from cohortgate.agreement.summary import AgainstOthers, AgreementSummary, Gap
from cohortgate.core.errors import counted
from cohortgate.core.metric import RESERVED_NAMES, leading_metrics
from cohortgate.core.scorecard import Estimate
from cohortgate.report import wording
from cohortgate.report.html.tables import Cell, HtmlTable, count, number

_ROUNDING = 1e-9
_POOLED = "all, pooled"
MOST_ROWS = 1000
LONG = 20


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
        "Each class": _pooled(
            summary, [f"{family}/{own}" for family, members in _families(summary).items() for own in members]
        ),
    }
    return {title: table for title, table in tables.items() if table.rows}


def class_tables(summary: AgreementSummary) -> dict[str, HtmlTable]:
    """Return each class's figures for every pair and reader, for which only the page has room."""
    families = _families(summary)
    classes = list(dict.fromkeys(member for members in families.values() for member in members))
    headings = [
        wording.with_unit(family, summary.declarations[f"{family}/{members[0]}"])
        for family, members in families.items()
    ]

    def table(name: str, who: str, figures: Mapping[str, Mapping[str, Estimate]]) -> HtmlTable:
        rows = [
            [Cell(member), Cell(readers), *(cell(own, f"{family}/{member}") for family in families)]
            for member in classes
            for readers, own in figures.items()
        ]
        remark = wording.left_out(len(rows) - MOST_ROWS, "row", "agreement.json")
        return HtmlTable(name, ["Class", who, *headings], rows[:MOST_ROWS], 2, remark, len(rows) > LONG)

    pairs = {" and ".join(pair.readers): pair.metrics for pair in summary.pairs}
    readers = {name: own.reader for name, own in summary.by_reader.items()}
    tables = {
        "Each class, for readers in pairs": table("class-pairs", "Readers", pairs),
        "Each class, for each reader against the others": table("class-readers", "Reader", readers),
    }
    return tables if classes else {}


def brief_tables(summary: AgreementSummary, most: int) -> dict[str, HtmlTable]:
    """Return the pooled figures, and the `most` worst findings or classes."""
    names, families = leading_metrics(summary.declarations), _families(summary)
    each = max(1, most // max(1, len(families)))
    classes = [name for family in families for name in _worst(summary, family)[:each]]
    lowest = sorted(summary.kappa, key=lambda name: summary.kappa[name].value or 0)[:most]
    kappas = [
        [Cell(name), _range([pair.kappa[name] for pair in summary.pairs]), cell(summary.kappa, name)]
        for name in lowest
    ]
    iccs = _iccs(summary)
    return {
        "Intraclass correlations": iccs._replace(
            rows=[row for row in iccs.rows if row[1].text == "ICC(A,1)"]
        ),
        "Kappa" + f", in the {most} lowest findings" * (len(summary.kappa) > most): HtmlTable(
            "kappa", ["Finding", "Range of pairs", "All (Fleiss)"], kappas
        ),
        "Pooled against the other readers" + ", with the worst classes" * bool(classes): _pooled(
            summary, [*names, *classes]
        ),
    }


def _pairs(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [*map(Cell, pair.readers), count(pair.cases), *(cell(pair.metrics, name) for name in names)]
        for pair in summary.pairs
    ]
    remark = "Each pair is scored on the cases that both read."
    return HtmlTable("pairs", ["Reference", "Reader", "Cases", *_headings(summary, names)], rows, 2, remark)


def _kappas(summary: AgreementSummary) -> HtmlTable:
    found = [("all (Fleiss)", summary.kappa), *((" and ".join(p.readers), p.kappa) for p in summary.pairs)]
    rows = [
        [Cell(finding), Cell(readers), count(own[finding].denominator), cell(own, finding)]
        for finding in summary.kappa
        for readers, own in found
    ]
    remark = "Cohen's for a pair. Unweighted: 1 is full agreement, and 0 is what chance would give."
    return HtmlTable(
        "kappa", ["Finding", "Readers", "Cases", "Kappa"], rows, 2, remark, long=len(rows) > LONG
    )


def _iccs(summary: AgreementSummary) -> HtmlTable:
    rows = [
        [Cell(quantity), Cell(form), Cell(FORMS[form]), count(own[form].denominator), cell(own, form)]
        for quantity, own in summary.icc.items()
        for form in own
    ]
    remark = "Shrout and Fleiss write 2 for A, and 3 for C. Consistency forgives a reader's constant offset."
    return HtmlTable("icc", ["Quantity", "Form", "Describes", "Cases", "ICC"], rows, 3, remark)


def _readers(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [Cell(reader), count(own.cases), count(own.patients), *(cell(own.reader, name) for name in names)]
        for reader, own in _with_pooled(summary)
    ]
    headings = ["Reader", "Cases", "Patients", *_headings(summary, names)]
    return HtmlTable("readers", headings, rows, remark=summary.majority_rule)


def _model(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    rows = [
        [Cell(heading), Cell(reader), cell(own.reader, name), cell(own.model, name), cell(own.gaps, name)]
        for name, heading in zip(names, _headings(summary, names), strict=True)
        for reader, own in _with_pooled(summary)
        if own.model and own.gaps
    ]
    remark = "The differences are paired by patient. Only the pooled ones decide the verdict."
    return HtmlTable("model", ["Metric", "Reader", "Reader's", "Model's", "Difference"], rows, 2, remark)


def _families(summary: AgreementSummary) -> dict[str, list[str]]:
    """Return the classes of each leading metric that sums up several, such as those of `dice/fg`."""
    leading = (name.partition("/") for name in leading_metrics(summary.declarations))
    families: dict[str, list[str]] = {family: [] for family, _, member in leading if member in RESERVED_NAMES}
    for family, _, member in (name.partition("/") for name in summary.declarations):
        if family in families and member not in RESERVED_NAMES:
            families[family].append(member)
    return {family: members for family, members in families.items() if len(members) > 1}


def _worst(summary: AgreementSummary, family: str) -> list[str]:
    names = (f"{family}/{member}" for member in _families(summary)[family])
    return sorted(names, key=lambda name: _merit(summary, name))


def _pooled(summary: AgreementSummary, names: Sequence[str]) -> HtmlTable:
    pooled = summary.pooled
    columns: dict[str, Mapping[str, Estimate | Gap]] = {"Readers'": pooled.reader}
    if pooled.model and pooled.gaps:
        columns["Model's"], columns["Difference"] = pooled.model, pooled.gaps
    rows = [
        [Cell(heading), _range_of_pairs(summary, name), *(cell(own, name) for own in columns.values())]
        for name, heading in zip(names, _headings(summary, names), strict=True)
    ]
    remark = "Beside the pairs' lowest and highest are the pooled figures against the others' majority."
    return HtmlTable(
        "classes", ["Metric", "Range of pairs", *columns], rows, remark=remark, long=len(rows) > LONG
    )


def _merit(summary: AgreementSummary, name: str) -> float:
    """Return a key that sorts the worst class first: by the model's difference, or the readers' figure."""
    metric, pooled = summary.declarations[name], summary.pooled
    gap = (pooled.gaps or {}).get(name)
    value = gap.difference if gap else pooled.reader[name].value
    return math.inf if value is None else metric.sign * metric.score(value)


def _range_of_pairs(summary: AgreementSummary, name: str) -> Cell:
    return _range([pair.metrics[name] for pair in summary.pairs if name in pair.metrics])


def _range(estimates: Sequence[Estimate]) -> Cell:
    values = [own.value for own in estimates if own.value is not None]
    low, high = min(values, default=None), max(values, default=None)
    return number(low) if low == high else Cell(wording.span(low, high), low)


def _with_pooled(summary: AgreementSummary) -> list[tuple[str, AgainstOthers]]:
    return [*summary.by_reader.items(), (_POOLED, summary.pooled)]


def _headings(summary: AgreementSummary, names: Sequence[str]) -> list[str]:
    return [wording.with_unit(name, summary.declarations[name]) for name in names]


def in_one_line(own: Cell) -> str:
    return f"{own.text} ({own.detail})" if own.detail else own.text


def cell(figures: Mapping[str, Estimate | Gap], name: str) -> Cell:
    if (own := figures.get(name)) is None:
        return number(None)
    signed = isinstance(own, Gap)
    if isinstance(own, Estimate) and own.value and max(abs(own.low or 1), abs(own.high or 1)) < _ROUNDING:
        return number(0.0)  # The readers' biases against one another's means cancel in every case.
    interval = "" if own.low is None else wording.span(own.low, own.high, signed=signed)
    value = own.difference if isinstance(own, Gap) else own.value
    return number(value, signed=signed, detail=interval)._replace(interval=(own.low, own.high))
