"""A reader study, and the folder that keeps it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cohortgate.agreement.frames import Figure, Readings, brief_of, readings_frame
from cohortgate.agreement.study_page import headline, study_report
from cohortgate.agreement.study_summary import STUDY_FILE, StudySummary
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document, is_damaged
from cohortgate.gate.verdict import Verdict
from cohortgate.report.html import REPORT_FILE
from cohortgate.report.html.page import Page, is_own_page
from cohortgate.results.display import Brief, Shown
from cohortgate.results.result import BUNDLE, Result


@dataclass(frozen=True, eq=False, repr=False)
class ReaderStudy(Shown):
    """What `study_readers` returns: every figure in `summary`, and the results behind them."""

    summary: StudySummary
    by_reader: Mapping[str, Mapping[str, Result]]
    """Each reader's result under `reader`, and any under `model` and `aided` on the same cases."""

    @property
    def verdict(self) -> Verdict | None:
        """The verdict of the rules, or None without any."""
        return self.summary.judgement.verdict if self.summary.judgement else None

    def save(self, folder: Path | str) -> None:
        """Write the folder in one step. An earlier one there is replaced, and other files are kept."""
        check_study_folder(Path(folder))
        with replace_folder(Path(folder), _STUDY) as draft:
            for name, sides in self.by_reader.items():
                for side, result in sides.items():
                    result.save(draft / "by-reader" / name / side)
            (draft / REPORT_FILE).write_bytes(study_report(self.summary))
            (draft / STUDY_FILE).write_bytes(json_text(self.summary.model_dump(mode="json")).encode())

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each reader, side and metric. `reader` is blank for the mean over readers."""
        return readings_frame(self._readings())

    def _readings(self) -> Readings:
        found, summary = {}, self.summary
        for name, own in [(None, summary.mean), *summary.by_reader.items()]:
            sides: dict[str, dict[str, Figure]] = {"reader": dict(own.reader)}
            for side, beside in (("model", own.model), ("aided", own.aided)):
                if beside:
                    sides |= {side: dict(beside.metrics), f"{side} - reader": dict(beside.gaps)}
            for finding, matched in summary.matched.items():
                point = matched.mean if name is None else matched.by_reader[name]
                sides["model - reader"][f"matched_sensitivity/{finding}"] = point.gap
            found[name] = sides
        return found

    def _brief(self) -> Brief:
        summary = self.summary
        heading = f"{summary.task}: {headline(summary)}, with 95% intervals over readers and patients"
        return brief_of(heading, self._readings(), summary.declarations, summary.notes, summary.judgement)

    def _page(self) -> Page:
        return study_report(self.summary)


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    has_page = is_own_page(folder / REPORT_FILE, "Reader study")
    summary = document(folder / STUDY_FILE, "schema_version", "by_reader", "mean", "matched")
    if not (summary or (has_page and is_damaged(folder / STUDY_FILE))):
        return None
    # A result that the user saved beside these is no part of the output.
    readers = summary["by_reader"] if summary else [own.name for own in folder.glob("by-reader/*")]
    sides = [side for side in ("reader", "model", "aided") if not summary or summary["mean"].get(side)]
    places = [f"by-reader/{reader}/{side}" for reader in readers for side in sides]
    return [STUDY_FILE, *[REPORT_FILE] * has_page, *(n for at in places for n in BUNDLE.within(folder, at))]


_STUDY = Output("a reader study", STUDY_FILE, _written)


def check_study_folder(folder: Path) -> None:
    check_replaceable(folder, _STUDY, [STUDY_FILE, REPORT_FILE])
