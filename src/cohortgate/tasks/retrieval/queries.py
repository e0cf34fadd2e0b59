"""A retrieval study made from reports and labelled queries: a report is relevant if it has the label."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cohortgate.core.errors import InputError, suggestion
from cohortgate.formats.storage.atomic import check_replaceable, replace_folder, write_file
from cohortgate.formats.storage.ownership import Output, check_not_an_input, opens_with
from cohortgate.formats.tables import Table, read_table
from cohortgate.tasks.retrieval.reports import REPORTS, Report, read_reports, write_reports

QUERIES, RELEVANCE, COHORT = "queries.csv", "relevance.csv", "cohort.csv"


def read_queries(path: Path) -> dict[str, str]:
    """Read each case's query."""
    table = read_table(path, required=["case", "query"])
    return dict(zip(_distinct(table, list(table.filled("case"))), table.filled("query"), strict=True))


def write_study(reports: Sequence[Report], labelled: Path, folder: Path) -> int:
    """Write the reports, queries, relevance table and cohort, and return the number of queries."""
    table = read_table(labelled, required=["label", "query"])
    texts = table.filled("query")
    names = table.filled("case") if "case" in table.columns else [_slug(text) for text in texts]
    cases, labels = _distinct(table, list(names)), [label.lower() for label in table.filled("label")]
    relevant = []
    for row, (case, label) in enumerate(zip(cases, labels, strict=True)):
        if not (uids := _relevant(reports, label)):
            known = {name.strip().lower() for report in reports for name in report.problems.split(";")}
            raise InputError(
                f"{table.where(row)}: no report has {label!r} among its `problems`. "
                f"{suggestion(label, known - {''})}"
            )
        relevant += [(case, uid, 1) for uid in uids]
    # Queries for one label share their relevant reports, and so are not independent.
    cohort = {"case": cases, "patient": labels}
    if "phrasing" in table.columns:
        cohort["phrasing"] = list(table.text("phrasing"))
    tables = {
        QUERIES: pd.DataFrame({"case": cases, "query": texts}),
        RELEVANCE: pd.DataFrame(relevant, columns=["case", "document", "relevance"]),
        COHORT: pd.DataFrame(cohort),
    }
    for name in [REPORTS, *tables]:
        check_not_an_input(folder / name, [labelled])
    check_replaceable(folder, _STUDY)
    with replace_folder(folder, _STUDY) as draft:
        write_reports(draft / REPORTS, reports)
        for name, frame in tables.items():
            write_file(draft / name, frame.to_csv(index=False, lineterminator="\n"))
    return len(cases)


def _relevant(reports: Sequence[Report], label: str) -> list[str]:
    return [report.uid for report in reports if label in report.problems.lower()]


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    """Know a study by its relevance, which follows from its reports. One judged by hand looks the same."""
    with suppress(InputError):
        reports, cohort = read_reports(folder / REPORTS), read_table(folder / COHORT, required=["patient"])
        table = read_table(folder / RELEVANCE, required=["case", "document", "relevance"])
        labels = zip(cohort.text(cohort.columns[0]), cohort.text("patient"), strict=True)
        derived = [(case, uid, "1") for case, label in labels for uid in _relevant(reports, label)]
        if derived == list(zip(*map(table.text, table.columns), strict=True)):
            headings = {QUERIES: "case,query\n", COHORT: "case,patient(?:,phrasing)?\n"}
            return [REPORTS, RELEVANCE, *(n for n, own in headings.items() if opens_with(folder / n, own))]
    return None


_STUDY = Output("a retrieval study", RELEVANCE, _written)


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower())) or text


def _distinct(table: Table, cases: list[str]) -> list[str]:
    if not cases:
        raise InputError(f"{table.name} has no queries. Add some.")
    if (repeated := pd.Index(cases).duplicated()).any():
        row = int(repeated.argmax())
        raise InputError(
            f"{table.where(row)}: {cases[row]!r} is there twice. Give each query its own `case`."
        )
    return cases
