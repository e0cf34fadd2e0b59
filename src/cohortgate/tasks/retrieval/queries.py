"""A retrieval study made from reports and labelled queries: a report is relevant if it has the label."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cohortgate.core.errors import InputError, suggestion
from cohortgate.formats.storage.atomic import check_replaceable, replace_folder, write_file
from cohortgate.formats.tables import Table, read_table
from cohortgate.tasks.retrieval.reports import REPORTS, Report, write_reports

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
        if not (uids := [report.uid for report in reports if label in report.problems.lower()]):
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
    check_replaceable(folder, RELEVANCE)
    if labelled.resolve() in [(folder / name).resolve() for name in tables]:
        raise InputError(f"{labelled} would be overwritten. Move it, or name another folder.")
    with replace_folder(folder, outdated=lambda _: ()) as draft:
        write_reports(draft / REPORTS, reports)
        for name, frame in tables.items():
            write_file(draft / name, frame.to_csv(index=False, lineterminator="\n"))
    return len(cases)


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
