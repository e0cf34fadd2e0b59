"""The readers' agreement, and the folder that keeps it."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cohortgate.agreement.frames import Readings, brief_of, readings_frame
from cohortgate.agreement.page import agreement_report
from cohortgate.agreement.summary import AgreementSummary
from cohortgate.agreement.tables import headline
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.panel import Panel
from cohortgate.formats.reader_files import could_match
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document, is_damaged
from cohortgate.gate.verdict import Verdict
from cohortgate.report.html import REPORT_FILE
from cohortgate.report.html.page import Page, is_own_page
from cohortgate.results.comparison import COMPARISON, Comparison
from cohortgate.results.display import Brief, Shown
from cohortgate.results.result import BUNDLE, Result

AGREEMENT_FILE = "agreement.json"


class ReaderAndModel(NamedTuple):
    """A reader and the model, against the same majorities."""

    reader: Result
    model: Result | None

    def save(self, folder: Path) -> None:
        self.reader.save(folder / "reader")
        if self.model:
            self.model.save(folder / "model")


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Shown):
    """What `compare_readers` returns: every figure in `summary`, and the results behind them."""

    summary: AgreementSummary
    """The content of `agreement.json`."""
    pooled: ReaderAndModel
    """The `Result` of all readers together as `reader`, and that of the `model` if there is one."""
    by_reader: Mapping[str, ReaderAndModel]
    """The same two results for each reader, by name."""
    comparison: Comparison | None
    """The model as the candidate, and the pooled readers as the baseline."""
    _panel: Panel
    _paths: Sequence[Path | str]
    """The readers' paths or pattern, as given."""

    @property
    def verdict(self) -> Verdict | None:
        """The gate's verdict on the model against the readers, or None without a model."""
        return self.comparison.verdict if self.comparison else None

    def save(self, folder: Path | str) -> None:
        """Write the folder in one step. An earlier one there is replaced, and other files are kept."""
        check_agreement_folder(Path(folder))
        judgement = self.comparison.judgement if self.comparison else None
        with replace_folder(Path(folder), _AGREEMENT) as draft:
            self.pooled.save(draft)
            for name, sides in self.by_reader.items():
                sides.save(draft / "by-reader" / name)
            if self.comparison:
                self.comparison.save(draft / "comparison")
            (draft / REPORT_FILE).write_bytes(agreement_report(self.summary, self.pooled.reader, judgement))
            (draft / AGREEMENT_FILE).write_bytes(json_text(self.summary.model_dump(mode="json")).encode())

    def write_majority(self, path: Path | str) -> list[str]:
        """Write the majority of all readers as a new reference, and return notes on it."""
        check_new(Path(path), self._paths)
        notes, panel = self._panel.write_majority(Path(path)), self._panel
        times = Counter(case for cases in panel.cases.values() for case in cases)
        if lone := [case for case in panel.cohort.cases if times[case] == 1]:
            notes.append(
                f"The majority rests on a single reader in {counted(len(lone), 'case')}: {listing(lone)}."
            )
        return notes

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each reader, side and metric. `reader` is blank for the pooled readers."""
        return readings_frame(self._readings())

    def _readings(self) -> Readings:
        return {
            name: {"reader": own.reader}
            | ({"model": own.model, "model - reader": own.gaps} if own.model and own.gaps else {})
            for name, own in [(None, self.summary.pooled), *self.summary.by_reader.items()]
        }

    def _brief(self) -> Brief:
        summary, judgement = self.summary, self.comparison.judgement if self.comparison else None
        heading = f"{summary.task}: {headline(summary)}, pooled against the other readers"
        return brief_of(heading, self._readings(), summary.declarations, summary.notes, judgement)

    def _page(self) -> Page:
        """The agreement's own page has only tables, so the figures are those of the pooled results."""
        return (self.comparison or self.pooled.reader)._page()


def _written(folder: Path, _: Collection[str]) -> list[str] | None:
    has_page = is_own_page(folder / REPORT_FILE, "Readers' agreement")
    summary = document(folder / AGREEMENT_FILE, "schema_version", "majority_rule", "by_reader", "verdict")
    if not (summary or (has_page and is_damaged(folder / AGREEMENT_FILE))):
        return None
    # A result that the user saved beside these is no part of the output.
    readers = summary["by_reader"] if summary else [own.name for own in folder.glob("by-reader/*")]
    has_model = not summary or summary["verdict"] is not None
    names = [AGREEMENT_FILE, *[REPORT_FILE] * has_page]
    for place in ["", *(f"by-reader/{reader}/" for reader in readers)]:
        for side in ["reader", *["model"] * has_model]:
            names += BUNDLE.within(folder, place + side)
    return names + (COMPARISON.within(folder, "comparison") if has_model else [])


_AGREEMENT = Output("the readers' agreement", AGREEMENT_FILE, _written)


def check_agreement_folder(folder: Path) -> None:
    check_replaceable(folder, _AGREEMENT, [AGREEMENT_FILE, REPORT_FILE])


def check_new(majority: Path, readers: Iterable[Path | str], out: Path | None = None) -> None:
    """Refuse a path for the majority that exists, or that the next run would read or replace."""
    if os.path.lexists(majority):
        raise InputError(f"{majority} exists, and a reference is never overwritten. Name a new path.")
    if patterns := [own for own in readers if could_match(own, majority)]:
        raise InputError(
            f"{patterns[0]} could match {majority}, and the next run would take the majority for a reader. "
            "Write it outside the readers' folder."
        )
    if out and (
        majority.resolve().is_relative_to(out.resolve()) or out.resolve().is_relative_to(majority.resolve())
    ):
        raise InputError(
            f"One of {majority} and {out} holds the other. Keep the majority apart from the output."
        )
