"""The readers' agreement in the terminal: a summary that fits a screen."""

from collections.abc import Mapping, Sequence

from cohortgate.agreement.summary import AgreementSummary
from cohortgate.agreement.tables import agreement_tables, brief_tables, headline, in_one_line
from cohortgate.gate.verdict import Judgement
from cohortgate.report.html.tables import HtmlTable
from cohortgate.report.terminal import print_judgement, print_table, say

MOST_LINES = 5
"""Of findings, or of checks."""
_SCREEN = 24
"""The most rows that the whole tables may have."""


def print_agreement(summary: AgreementSummary, judgement: Judgement | None) -> None:
    say(f"{summary.task}: {headline(summary)}, with 95% intervals\n", "bold")
    tables = agreement_tables(summary)
    is_long = sum(len(table.rows) for table in tables.values()) > _SCREEN
    print_tables(brief_tables(summary, MOST_LINES) if is_long else tables)
    if is_long:
        say("The report and its JSON have every pair, reader and class.")
    say(summary.majority_rule)
    print_closing(summary.notes, judgement, "comparison/verdict.json")


def print_tables(tables: Mapping[str, HtmlTable]) -> None:
    for title, table in tables.items():
        if table.rows:
            say(title, "bold")
            rows = [list(map(in_one_line, row)) for row in table.rows]
            print_table(table.headings, rows, text_columns=table.text_columns)


def print_closing(notes: Sequence[str], judgement: Judgement | None, kept_in: str) -> None:
    for note in notes:
        say(f"Note: {note}")
    if judgement:
        say("")
        print_judgement(judgement.model_copy(update={"notes": []}), MOST_LINES, kept_in)
