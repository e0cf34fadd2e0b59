"""Read the figures and tables of any folder that has a report."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from cohortgate.agreement.outputs import AGREEMENT_FILE
from cohortgate.agreement.page import agreement_report
from cohortgate.agreement.study_page import study_report
from cohortgate.agreement.study_summary import STUDY_FILE, StudySummary
from cohortgate.agreement.summary import AgreementSummary
from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.formats.documents import read_json
from cohortgate.ranking.outputs import DETAILS_FILE, RANKING_FILE
from cohortgate.ranking.page import sections
from cohortgate.ranking.standings import Standings
from cohortgate.ranking.summary import Details, RankingSummary
from cohortgate.report.contents import CONTENTS_FILE, Contents, StoredContents
from cohortgate.report.html import result_report
from cohortgate.report.html.check_forests import check_forests
from cohortgate.report.html.comparison_page import differences_table
from cohortgate.report.html.verdict_page import other_checks
from cohortgate.results.comparison import VERDICT_FILE, read_judgement
from cohortgate.results.result import RESULT_FILE, Result
from cohortgate.results.stored import read_stored


def read_contents(folder: Path) -> Contents:
    """Return the figures and tables of a result, a verdict, a ranking or the readers' agreement."""
    for marker, read in _READERS.items():
        if (folder / marker).is_file():
            return read(folder)
    cause = f"has none of {listing(_READERS)}" if folder.is_dir() else "is not a folder"
    inner = [path.parent for marker in _READERS for path in sorted(folder.glob(f"*/{marker}"))]
    example = f", such as {listing(inner, limit=3)}" if inner else ""
    raise InputError(
        f"{folder} {cause}. Give one that score, compare, check, rank or agreement wrote{example}."
    )


def _result(folder: Path) -> Contents:
    result = Result.load(folder)
    return Contents.of(result_report(result, result.figures).content)


def _verdict(folder: Path) -> Contents:
    judgement = read_judgement(folder / VERDICT_FILE)
    if stored := _stored(folder, VERDICT_FILE, "Compare again."):
        return stored
    forests, undrawn = check_forests(judgement)
    tables = [other_checks(judgement)]
    if judgement.baseline:
        tables.insert(0, differences_table("metrics", judgement.differences))
    found = Contents.of({"forests": forests, "tables": tables, "undrawn": undrawn})
    found.notes.append(
        f"This folder has no {CONTENTS_FILE} for its verdict, so the figures and tables of single cases and "
        f"the task's figures are left out. {'Compare' if judgement.baseline else 'Check'} again to get them."
    )
    return found


def _ranking(folder: Path) -> Contents:
    summary = read_stored(folder / RANKING_FILE, RankingSummary, remedy="Rank again.")
    if stored := _stored(folder, RANKING_FILE, "Rank again."):
        return stored
    details = read_stored(folder / DETAILS_FILE, Details, remedy="Rank again.")
    found = Contents.of(sections(Standings(summary, details, {}, {}, {}, np.empty(0), {})))
    found.notes.extend(details.notes)
    found.notes.append(
        f"This folder has no {CONTENTS_FILE} for its ranking, so the spread over cases, the ranks in the "
        "resamples, the units and the denominators are left out. Rank again to get them."
    )
    return found


def _agreement(folder: Path) -> Contents:
    summary = read_stored(folder / AGREEMENT_FILE, AgreementSummary, remedy="Run agreement again.")
    found = Contents.of(agreement_report(summary, Result.load(folder / "reader"), None).content)
    found.include(_result(folder / "reader"), "The readers, pooled")
    if summary.verdict:
        found.include(_verdict(folder / "comparison"), "The model against the readers")
    return found


def _study(folder: Path) -> Contents:
    summary = read_stored(folder / STUDY_FILE, StudySummary, remedy="Run agreement again.")
    return Contents.of(study_report(summary).content)


def _stored(folder: Path, marker: str, remedy: str) -> Contents | None:
    if not (folder / CONTENTS_FILE).is_file():
        return None
    stored = read_stored(folder / CONTENTS_FILE, StoredContents, remedy=remedy)
    return stored.contents if stored.drawn_for == digest(read_json(folder / marker)) else None


_READERS: dict[str, Callable[[Path], Contents]] = {
    RESULT_FILE: _result,
    VERDICT_FILE: _verdict,
    RANKING_FILE: _ranking,
    AGREEMENT_FILE: _agreement,
    STUDY_FILE: _study,
}
