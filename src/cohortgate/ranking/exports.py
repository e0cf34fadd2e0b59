"""The leaderboard as CSV, Markdown and LaTeX, and in the terminal."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from cohortgate.core.errors import listing
from cohortgate.core.printable import printable
from cohortgate.formats.tables import csv_bytes
from cohortgate.ranking import wording
from cohortgate.ranking.gaps import RULE
from cohortgate.ranking.standings import Standings
from cohortgate.report.latex import latex_escape, latex_table
from cohortgate.report.markdown import escape, markdown_table
from cohortgate.report.table_files import lines_bytes
from cohortgate.report.terminal import print_table, say
from cohortgate.report.wording import with_unit
from cohortgate.results.display import MOST_ROWS, Brief

CSV_COLUMNS = (
    *("contest", "rank", "name", "value", "rank_low", "rank_high", "first_share"),
    *("estimate", "low", "high", "like_best"),
)
MARKDOWN_OPENING = "<!-- A ranking by cohortgate -->"
LATEX_OPENING = "% A ranking by cohortgate"
_BRACKETS = "In brackets are 95% intervals, and the range of ranks over resamples of patients."
_KEY = f"{_BRACKETS} The best is bold."
_MOST_CONTESTS, _MOST_SUBGROUPS = 12, 20
_BRIEF_COLUMNS = 7


class _Entry(NamedTuple):
    text: str
    detail: str = ""
    is_best: bool = False


def as_csv(found: Standings) -> bytes:
    return csv_bytes(as_frame(found))


def as_frame(found: Standings) -> pd.DataFrame:
    """Return a row for each contest and model. The overall order comes first, with a blank contest."""
    rows = [dict(place) for place in found.overall]
    for name, order in found.contests.items():
        details = found.details.contests[name]
        for place in order:
            own, like_best = details.figures[place.name], "yes" if place.name in details.like_best else "no"
            figures = {"estimate": own.value, "low": own.low, "high": own.high, "like_best": like_best}
            rows.append({"contest": name, **dict(place), **figures})
    return pd.DataFrame(rows, columns=list(CSV_COLUMNS))


def as_brief(found: Standings) -> Brief:
    headings, *rows = ([_joined(entry) for entry in row[:_BRIEF_COLUMNS]] for row in _entries(found))
    key = f"{wording.basis(found)} {_BRACKETS}"
    shown = rows[:MOST_ROWS]
    lost = len(rows) * len(found.contests) - len(shown) * min(len(found.contests), _BRIEF_COLUMNS - 3)
    return Brief(
        wording.headline(found), [headings, *shown], 2, [key, *wording.findings(found), *found.notes], lost
    )


def as_markdown(found: Standings) -> bytes:
    headings, *rows = _texts(found, escape, "**{}**", "{} ({})")
    rule = ["--:", ":--", *["--:"] * (len(headings) - 2)]
    table = markdown_table(headings, rows, rule)
    notes = [f"- {escape(note)}" for note in [*found.notes, RULE]]
    return lines_bytes(
        [MARKDOWN_OPENING, "", table, "", f"{escape(wording.basis(found))} {_KEY}", "", *notes]
    )


def as_latex(found: Standings) -> bytes:
    """Return a table in which each interval lies under its value, since a page is narrow."""
    stacked = r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{} \\ {{\scriptsize ({})}}\end{{tabular}}"
    headings, *rows = _texts(found, latex_escape, r"\textbf{{{}}}", stacked)
    return lines_bytes(
        [
            rf"{LATEX_OPENING}. It needs \usepackage{{booktabs,graphicx}}.",
            *(f"% {printable(note)}" for note in [*found.notes, RULE]),
            *latex_table(
                latex_escape(f"{wording.basis(found)} {_KEY}"),
                "rl" + "r" * (len(headings) - 2),
                headings,
                rows,
            ),
        ]
    )


def print_ranking(found: Standings) -> None:
    say(wording.basis(found))
    headings, *rows = _entries(found)
    print_table(
        ["Rank", "Model", "Range", "First", headings[2].text],
        [
            [str(place.rank), place.name, wording.rank_range(place), wording.share(place), _joined(row[2])]
            for place, row in zip(found.overall, rows, strict=True)
        ],
        text_columns=2,
    )
    if 1 < len(found.contests) <= _MOST_CONTESTS:
        print_table(
            ["Contest", "First", "Cannot be told from it", "Tau"], contest_rows(found, 3), text_columns=3
        )
    if subgroups := found.details.subgroups[:_MOST_SUBGROUPS]:
        firsts = (
            [f"{own.axis} = {own.level}", listing(wording.firsts(own.overall), limit=3), f"{own.patients:,}"]
            for own in subgroups
        )
        print_table(["Subgroup", "First", "Patients"], firsts, text_columns=2)
    if hidden := len(found.details.subgroups) - len(subgroups):
        say(f"{hidden:,} more subgroups are in the report.")
    say(wording.headline(found), "bold")
    for line in wording.findings(found):
        say(line)
    for note in found.notes:
        say(f"Note: {note}")


def contest_rows(found: Standings, most: int) -> list[list[str]]:
    """Return each contest's name, winners, the models that cannot be told from them, and Kendall's tau."""
    rows = []
    for name, order in found.contests.items():
        best, details = wording.firsts(order), found.details.contests[name]
        near = listing((own for own in details.like_best if own not in best), limit=most)
        rows.append([name, listing(best, limit=most), near or "none", wording.tau_text(details.tau)[0]])
    return rows


def _entries(found: Standings) -> list[list[_Entry]]:
    """Return the headings, and a row for each model with its figure in each contest."""
    has_many = len(found.contests) > 1
    headings = ["Rank", "Model", *["Mean rank"] * has_many]
    rows = {
        place.name: [
            _Entry(str(place.rank), wording.rank_range(place)),
            _Entry(place.name, is_best=place.rank == 1),
            *[_Entry(wording.mean_rank(place), is_best=place.rank == 1)] * has_many,
        ]
        for place in found.overall
    }
    for name, order in found.contests.items():
        headings.append(
            f"{name}, mean rank" if found.method == "mean_rank" else with_unit(name, found.declarations[name])
        )
        texts = wording.figure_texts(found.details.contests[name].figures)
        for place in order:
            value, interval = texts[place.name]
            if found.method == "significance" and place.value is not None:
                value = f"beats {place.value:.0f}, at {value}"
            rows[place.name].append(_Entry(value, interval, place.rank == 1))
    return [[_Entry(heading) for heading in headings], *rows.values()]


def _texts(found: Standings, escaped: Callable[[str], str], bold: str, detailed: str) -> list[list[str]]:
    def text(entry: _Entry) -> str:
        main = bold.format(escaped(entry.text)) if entry.is_best else escaped(entry.text)
        return detailed.format(main, escaped(entry.detail)) if entry.detail else main

    return [[text(entry) for entry in row] for row in _entries(found)]


def _joined(entry: _Entry) -> str:
    return f"{entry.text} ({entry.detail})" if entry.detail else entry.text
