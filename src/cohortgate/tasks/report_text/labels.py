"""Find what each text asserts, denies or doubts: by the built-in labeller, or in another tool's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from cohortgate.clinical_text.chest import NO_FINDING
from cohortgate.clinical_text.labeller import CHEST_FINDINGS, VERSION, Labeller
from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.ids import is_like_id, is_like_patient, unique_ids
from cohortgate.formats.tables import read_table
from cohortgate.tasks.report_text.options import ReportTextOptions
from cohortgate.tasks.report_text.wording import words_of

Labels: TypeAlias = Mapping[str, str]
"""`asserted`, `denied` or `doubted`, by finding. One that the text does not mention is left out."""
Texts: TypeAlias = Mapping[str, str]

_ONLY_BY_NAME = {NO_FINDING}
"""Not scored by default, since a model that says nothing would get it right in every normal case."""
_TEXT_HEADINGS = ("report impression", "reports", "text")
_CODES = {1: "asserted", 0: "denied", -1: "doubted"}
_CLASSES = {0: "", 1: "asserted", 2: "denied", 3: "doubted"}
"""The network's own classes, which CheXbert's early versions save."""


@dataclass(frozen=True, eq=False)
class Labelling:
    """Both sides' labels, by case."""

    labeller: str
    findings: list[str]
    reference: Mapping[str, Labels]
    prediction: Mapping[str, Labels]
    of_text: Callable[[str], Labels | None]
    """Labels one more text, or gives None if the other tool never saw it."""


def label(references: Texts, predictions: Texts, options: ReportTextOptions) -> Labelling:
    if options.reference_labels and options.prediction_labels:
        true, own = (_LabelTable(path, options) for path in options.paths.values())
        names = list(options.findings or sorted(set(true.findings) - _ONLY_BY_NAME))
        by_case = true.of_cases(references, names), own.of_cases(predictions, names)

        def look_up(text: str) -> Labels | None:
            found = (table.of_text(text) for table in (true, own))
            return next((labels for labels in found if labels is not None), None)

        return Labelling(options.labeller or "another tool", names, *by_case, look_up)

    built_in = f"cohortgate {VERSION}"
    if options.labeller not in (None, built_in):
        raise InputError(
            f"labeller={options.labeller} only names a tool. Give its labels with reference_labels= and "
            "prediction_labels=, or leave it out."
        )
    phrases = options.findings if isinstance(options.findings, dict) else CHEST_FINDINGS
    names = list(options.findings or sorted(phrases.keys() - _ONLY_BY_NAME))
    for name in names:
        if name not in phrases:
            raise InputError(
                f"findings names {name!r}, which is not one of the built-in chest findings. Give each "
                "finding its phrases, as in findings={hernia:[hernia,herniation]}. "
                f"{suggestion(name, phrases)}"
            )
    labeller = Labeller(phrases)

    @cache
    def of_text(text: str) -> Labels:
        found = labeller.label(text) if text else {}
        return {name: found[name] for name in names if name in found}

    sides = ({case: of_text(text) for case, text in own.items()} for own in (references, predictions))
    return Labelling(built_in, names, next(sides), next(sides), of_text)


class _LabelTable:
    """A column for each finding. CheXbert and the CheXpert labeler save no ids, only the text of each row."""

    def __init__(self, path: str, options: ReportTextOptions) -> None:
        self._table = table = read_table(path, what="labels")
        text = next((own for own in _TEXT_HEADINGS if own in table.columns), None)
        self.findings = [
            own
            for own in table.columns
            if own not in ("case", "split", *_TEXT_HEADINGS) and not (is_like_id(own) or is_like_patient(own))
        ]
        if not self.findings or not (text or "case" in table.columns):
            raise InputError(
                f"{table.name} needs a column for each finding, and `case` or the labelled texts, under "
                "`Report Impression`, `Reports` or `text`. Add them, or name one with columns={case:HEADING}."
            )
        self._by_words: dict[tuple[str, ...], list[int]] = {}
        self._texts = table.text(text) if text else np.empty(0, object)
        for row, own in enumerate(self._texts):
            self._by_words.setdefault(words_of(own), []).append(row)
        cases = (
            unique_ids(table.filled("case"), options, source=table.name) if "case" in table.columns else []
        )
        self._by_case = {case: row for row, case in enumerate(cases)}
        self._rows: list[Labels] = []

    def of_cases(self, texts: Texts, names: list[str]) -> dict[str, Labels]:
        self._rows = self._read(names)
        found = {case: self._of_case(case, text) if text else {} for case, text in texts.items()}
        if absent := [case for case, own in found.items() if own is None]:
            raise InputError(
                f"{self._table.name} has no labels for the reports of {counted(len(absent), 'case')}: "
                f"{listing(absent, limit=5)}. Check that reference_labels and prediction_labels are not "
                "swapped, and that the labeller was given exactly these texts."
            )
        return {case: own for case, own in found.items() if own is not None}

    def of_text(self, text: str) -> Labels | None:
        rows = self._by_words.get(words_of(text), [])
        # Punctuation can change a label, so the very same text goes first.
        rows = [row for row in rows if self._texts[row].split() == text.split()] or rows
        for row in rows:
            if self._rows[row] != self._rows[rows[0]]:
                raise InputError(
                    f"{self._table.where(row)} gives other labels to the text of "
                    f"{self._table.where(rows[0])}. Add a `case` column, which tells them apart."
                )
        return self._rows[rows[0]] if rows else None

    def _of_case(self, case: str, text: str) -> Labels | None:
        if not self._by_case:
            return self.of_text(text)
        row = self._by_case.get(case)
        if row is None or (len(self._texts) and words_of(self._texts[row]) != words_of(text)):
            return None
        return self._rows[row]

    def _read(self, names: list[str]) -> list[Labels]:
        table = self._table
        for name in names:
            if name not in self.findings:
                raise InputError(
                    f"{table.name} has no column {name!r}. Choose the findings with findings=[...]. "
                    f"{suggestion(name, self.findings)}"
                )
        cells = np.column_stack([table.numbers(name) for name in names])
        codes = _CLASSES if np.isin(cells, list(_CLASSES)).all() and (cells > 1).any() else _CODES
        for row, column in np.argwhere(~np.isin(cells, list(codes)) & ~np.isnan(cells)).tolist():
            raise InputError(
                f"{table.where(row)}: {table.heading(names[column])!r} is {cells[row, column]:g}. Write 1 "
                "for asserted, 0 for denied, -1 for doubted, and leave the rest blank."
            )
        return [
            {name: said for name, cell in zip(names, row, strict=True) if (said := codes.get(cell))}
            for row in cells.tolist()
        ]
