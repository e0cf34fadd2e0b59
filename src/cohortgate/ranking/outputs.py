"""A ranking, and the folder that keeps it."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from cohortgate.execution.progress import step
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document, is_damaged, opens_with
from cohortgate.ranking import exports
from cohortgate.ranking.page import ranking_report
from cohortgate.ranking.standings import Standings
from cohortgate.report.contents import CONTENTS_FILE, is_stored_contents, stored_contents
from cohortgate.report.html import REPORT_FILE
from cohortgate.report.html.page import Page, is_own_page
from cohortgate.results.display import Brief, Shown
from cohortgate.results.locations import LOCATIONS_FILE, bundles_file, has_own_locations

RANKING_FILE, DETAILS_FILE = "ranking.json", "details.json"
_TABLES = {
    "ranking.csv": (exports.as_csv, ",".join(exports.CSV_COLUMNS)),
    "ranking.md": (exports.as_markdown, exports.MARKDOWN_OPENING),
    "ranking.tex": (exports.as_latex, exports.LATEX_OPENING),
}


class Leaderboard(Shown, Standings):
    """What `rank` returns: the orders in `contests` and `overall`, and the evidence on them in `details`."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each contest and model. The overall order comes first, with a blank contest."""
        frame = exports.as_frame(self).astype(dict.fromkeys(("value", "estimate", "low", "high"), float))
        return frame.assign(like_best=frame["like_best"].map({"yes": True, "no": False}).astype("boolean"))

    def _brief(self) -> Brief:
        return exports.as_brief(self)

    def _page(self) -> Page:
        return ranking_report(self)

    @step("Writing the ranking")
    def save(self, folder: Path | str) -> None:
        """Write the folder in one step. An earlier ranking there is replaced, and other files are kept."""
        check_ranking_folder(Path(folder))
        page, summary = ranking_report(self), self.summary.model_dump(mode="json")
        contents = {name: write(self) for name, (write, _) in _TABLES.items()} | {
            **bundles_file(Path(folder), self.results),
            REPORT_FILE: page,
            CONTENTS_FILE: stored_contents(page, summary),
            DETAILS_FILE: json_text(self.details.model_dump(mode="json")).encode(),
            RANKING_FILE: json_text(summary).encode(),
        }
        with replace_folder(Path(folder), _RANKING) as draft:
            for name, content in contents.items():
                (draft / name).write_bytes(content)


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    has_page = is_own_page(folder / REPORT_FILE, "Ranking of ")

    def is_ours(name: str, *keys: str) -> bool:
        return bool(document(folder / name, "schema_version", *keys)) or (
            has_page and is_damaged(folder / name)
        )

    known = {name: opens_with(folder / name, opening) for name, (_, opening) in _TABLES.items()} | {
        REPORT_FILE: has_page,
        CONTENTS_FILE: is_stored_contents(folder),
        LOCATIONS_FILE: has_own_locations(folder),
        DETAILS_FILE: is_ours(DETAILS_FILE, "resamples", "contests"),
        RANKING_FILE: is_ours(RANKING_FILE, "method", "contests", "overall"),
    }
    return [name for name in known if known[name]] if known[RANKING_FILE] else None


_RANKING = Output("a ranking", RANKING_FILE, _written)


def check_ranking_folder(folder: Path) -> None:
    check_replaceable(folder, _RANKING, [RANKING_FILE, DETAILS_FILE, REPORT_FILE, CONTENTS_FILE, *_TABLES])
