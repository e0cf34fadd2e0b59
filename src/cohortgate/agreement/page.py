"""The page of readers' agreement. The reports of its bundles have the subgroups and the single cases."""

from urllib.parse import quote

from cohortgate.agreement.summary import AgreementSummary
from cohortgate.agreement.tables import agreement_tables, class_tables, headline
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.verdict import Judgement
from cohortgate.report import wording
from cohortgate.report.html.page import Page, render
from cohortgate.report.html.tables import Cell, HtmlTable, count, makeup, settings

_CAVEATS = (
    (
        "Not the truth",
        "Readers who agree may all be wrong, and a model that is right where they are not loses.",
    ),
    ("These readers only", "The intervals allow for other patients, and not for other readers."),
    (
        "Independence",
        "Readers who saw one another's marks agree more, and so does a model trained on their labels.",
    ),
    ("Not a clinical claim", "cohortgate is an evaluation tool, not a medical device."),
)


def agreement_report(summary: AgreementSummary, readers: Scorecard, judgement: Judgement | None) -> Page:
    """Return the page as HTML. `readers` is their pooled result."""
    links = {"The comparison, with every check and subgroup": "comparison"} if judgement else {}
    links |= {"The readers, pooled": "reader"} | ({"The model, pooled": "model"} if judgement else {})
    links |= {
        f"Reader {name}": f"by-reader/{quote(name, errors='surrogateescape')}/reader" for name in summary.read
    }
    rows = [
        [Cell(name), *map(count, (read, summary.cases - read, own.cases, own.ties))]
        for name, read in summary.read.items()
        for own in [summary.by_reader[name]]
    ]
    headings = ["Reader", "Cases read", "Not read", "Read by another too", "Labels left out as ties"]
    return render(
        "agreement.html",
        task=summary.task,
        headline=headline(summary),
        verdict=summary.verdict,
        sentence=judgement and wording.sentence(judgement),
        tables=agreement_tables(summary) | class_tables(summary),
        notes=summary.notes,
        links=links,
        coverage=HtmlTable("coverage", headings, rows),
        makeup=makeup(readers.case_table),
        caveats=_CAVEATS,
        fingerprints=[
            ("Cohort", readers.fingerprints.cohort),
            ("Definition", readers.fingerprints.definition),
            ("Options", settings(summary.options)),
        ],
    )
