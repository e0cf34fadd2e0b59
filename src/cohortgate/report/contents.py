"""The figures and tables of a report, by title, and the file that keeps them.

They are gathered from the records that fill the page, so an export cannot disagree with it. A result's are
made again from its bundle. A verdict's or a ranking's folder lacks the cases behind them, and so keeps them.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import Field

from cohortgate.core.hashing import digest
from cohortgate.core.record import Record
from cohortgate.formats.storage.ownership import opens_with
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.forest import Forest
from cohortgate.report.html.page import Page
from cohortgate.report.html.tables import HtmlTable

CONTENTS_FILE = "report_contents.json"
_TABLE_TITLES = {
    "metrics": "Metrics in the whole cohort",
    "coverage": "Denominators",
    "worst": "The worst cases",
    "broken": "Broken cases",
    "fixed": "Fixed cases",
    "other-checks": "Single cases and lost cases",
    "suspect-metrics": "Metrics in which both sides do very badly",
    "suspect-cases": "Cases in which both sides do very badly",
    "history": "Since the first promoted baseline",
    "apart": "Cases that the two cohorts do not share",
    "winners": "The winner of each contest",
}
_ENDINGS = {
    "subgroups": " by subgroup",
    "statistics": " by subgroup",
    "classes": " by class",
    "spreads": ", case by case",
    "paired": ", case by case",
}
"""What a page says in the heading above a figure, by the name under which its template gets the figure."""
_LEFT_OUT = {
    "undrawn": "Not drawn",
    "unpaired": "Not drawn case by case",
    "unspread": "Not drawn case by case",
}

Item = TypeVar("Item")


class Section(NamedTuple):
    """A table and figures under one heading."""

    title: str
    remark: str
    table: HtmlTable
    plates: Sequence[Plate]


class Contents(Record):
    """A report's figures and tables by title, with notes on what is not among them."""

    figures: dict[str, Forest | Plate] = Field(default_factory=dict)
    tables: dict[str, HtmlTable] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, content: Mapping[str, object]) -> "Contents":
        """Gather all the figures and tables in a page's content, however they are nested."""
        found = cls()
        for name, own in content.items():
            found._gather(own, ending=_ENDINGS.get(name, ""))
        found.notes.extend(_notes(content))
        case_key = str(content.get("case_key", "")).replace("Under", "Beside", 1)
        for title, table in found.tables.items():
            if table.headings[:2] == ["Case", "Patient"]:
                found.tables[title] = table._replace(remark=f"{case_key} {table.remark}".strip())
        return found

    def include(self, other: "Contents", heading: str) -> None:
        self.figures.update({f"{heading}: {title}": own for title, own in other.figures.items()})
        self.tables.update({f"{heading}: {title}": own for title, own in other.tables.items()})
        self.notes.extend(other.notes)

    def _gather(self, found: object, heading: str = "", ending: str = "") -> None:
        if isinstance(found, HtmlTable):
            if found.rows:
                title = found.title or heading or _TABLE_TITLES.get(found.name, found.name)
                _add(self.tables, title, found)
        elif isinstance(found, Forest):
            _add(self.figures, found.title + ending, found)
        elif isinstance(found, Plate):
            self._gather_plate(found, f"{heading}: {found.title}" if heading else found.title + ending)
        elif isinstance(found, Section):
            remark = f"{found.remark[:1].upper()}{found.remark[1:].rstrip('.')}." if found.remark else ""
            self._gather(found.table._replace(remark=f"{remark} {found.table.remark}".strip()), found.title)
            self._gather(found.plates, found.title)
        elif isinstance(found, Mapping):
            for title, own in found.items():
                self._gather(own, str(title), ending)
        elif isinstance(found, list | tuple):
            for own in found:
                self._gather(own, heading, ending)

    def _gather_plate(self, plate: Plate, title: str) -> None:
        for side, table in plate.tables:
            self._gather(table._replace(remark=plate.caption), ", ".join(filter(None, [title, side.lower()])))
        if plate.charts or plate.pictures:
            charts = [replace(chart, narrow=None) for chart in plate.charts]
            _add(self.figures, title, Plate(plate.title, plate.caption, charts, plate.pictures))
        elif not plate.tables:
            why = "It tells cases in words, and is in report.html." if plate.entries else plate.caption
            self.notes.append(f"Not drawn: {title}. {why}".strip())


class StoredContents(Record):
    schema_version: int = 1
    drawn_for: str
    """The digest of the verdict or the ranking. An earlier release may replace that, and leave this file."""
    contents: Contents


def stored_contents(page: Page, document: object) -> bytes:
    """Return the file that keeps a page's contents, beside the JSON `document` that the page reports."""
    stored = StoredContents(drawn_for=digest(document), contents=Contents.of(page.content))
    return json.dumps(stored.model_dump(), separators=(",", ":")).encode() + b"\n"


def is_stored_contents(folder: Path) -> bool:
    return opens_with(folder / CONTENTS_FILE, r'\{\s*"schema_version":\s*\d+,\s*"drawn_for"')


def _notes(content: Mapping[str, object]) -> Iterator[str]:
    """Yield what the page says of all its figures, and of those that it leaves out."""
    if basis := content.get("basis"):
        yield str(basis)
    if isinstance(notes := content.get("notes"), list):
        yield from notes
    if content.get("seeds") and content.get("figures"):
        yield "The task's own figures show the first seed only."
    if content.get("lost") and content.get("figures"):
        yield "In the task's own figures, each side is drawn from its own scored cases."
    for name, lead in _LEFT_OUT.items():
        if text := str(content.get(name) or ""):
            yield text if text.startswith("Not drawn") else f"{lead}: {text}."


def _add(items: dict[str, Item], title: str, item: Item) -> None:
    titles = (title if number == 1 else f"{title} ({number})" for number in count(1))
    items[next(own for own in titles if own not in items)] = item
