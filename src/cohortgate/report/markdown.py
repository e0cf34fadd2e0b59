"""Verdicts as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from cohortgate.core.printable import clipped, printable
from cohortgate.gate.verdict import Judgement, Verdict
from cohortgate.report import wording
from cohortgate.report.standing import Standing

_MOST_CHECKS = 25
"""A comment on a pull request holds 65,536 characters."""
_MARKUP = re.compile(
    r"[\\`*\[\]<>|#~&$@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is no emphasis.
    r"|:(?=\S)|(?<=www)\."  # Bare links, and emoji.
    r"|^[-+](?!\d)"  # A list or a rule.
)
_NUMBERED = re.compile(r"^\d+(?=[.)](?: |$))")


def escape(text: str) -> str:
    """Escape text so that it renders as itself, on one line."""
    return _NUMBERED.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split()))))


def verdict_markdown(judgement: Judgement) -> str:
    shown = wording.by_urgency(judgement.checks, _MOST_CHECKS)
    headings, *cells = wording.check_table(judgement, shown)
    rows = [
        [verdict if verdict == Verdict.PASS else f"**{verdict}**", *map(escape, rest)]
        for verdict, *rest in cells
    ]
    remarks = wording.findings(judgement)
    if hidden := len(judgement.checks) - len(shown):
        remarks.insert(0, f"{hidden:,} more checks are in verdict.json.")
    return _blocks(
        f"**{escape(wording.sentence(judgement))}**",
        f"{'Compared' if judgement.baseline else 'Checked'} {escape(wording.side_names(judgement))}.",
        markdown_table(headings, rows),
        _bullets(remarks),
    )


def summary_markdown(standings: Sequence[Standing]) -> str:
    sections = [
        _blocks(
            f"### {escape(standing.run)}",
            verdict_markdown(standing.judgement)
            if standing.judgement
            else escape(clipped(standing.sentence)),
            *map(escape, standing.notes),
        )
        for standing in standings
    ]
    overview = markdown_table(
        ["Run", "Verdict"], ([escape(standing.run), standing.state] for standing in standings)
    )
    return _blocks("## cohortgate", overview, *sections)


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]], rule: Sequence[str] = ()) -> str:
    """Return a table of texts that are escaped. `rule` has each column's alignment, such as `--:`."""
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [headings, rule or ["---"] * len(headings), *rows]
    )


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def _blocks(*blocks: str) -> str:
    return "\n\n".join(block.rstrip() for block in blocks if block) + "\n"
