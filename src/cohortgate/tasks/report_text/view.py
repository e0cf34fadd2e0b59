"""Show a case's image, each side's report, and what each says of each finding."""

from functools import cached_property
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Excerpt
from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, Side, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.formats.tables.headings import named_columns
from cohortgate.results.case_records import CaseRows
from cohortgate.tasks.report_text.labels import Labels, Texts
from cohortgate.tasks.report_text.options import ReportTextOptions
from cohortgate.tasks.report_text.readers import read_reports
from cohortgate.tasks.report_text.records import FINDINGS_FILE, TEXTS_FILE, content_hash


class _Author:
    """The `reference` or the `prediction` of one result."""

    def __init__(self, side: Side[ReportTextOptions], column: str, source: Path | None) -> None:
        self._side, self._column, self._source = side, column, source
        self._findings, self._kept = (CaseRows(side.files.get(name)) for name in (FINDINGS_FILE, TEXTS_FILE))

    def labels(self, case: str) -> Labels:
        return {row["finding"]: row[self._column] for row in self._findings.of(case) if row[self._column]}

    def has(self, case: str) -> bool:
        return bool(self._side.case(case).get(f"{self._column}_hash"))

    def kept(self, case: str) -> str | None:
        return next((row[self._column] for row in self._kept.of(case)), None)

    def read(self, case: str) -> str:
        """Return the text in the user's own files, if it is still the one that was scored."""
        text = self._texts.get(case, "")
        scored = self._side.case(case)[f"{self._column}_hash"]
        if content_hash(text, self.labels(case), self._side.options) != scored:
            raise InputError(f"{self._source} no longer has the {self._column} that was scored for {case}.")
        return text

    @cached_property
    def _texts(self) -> Texts:
        if self._source is None:
            raise InputError(f"The {self._column}'s file was not found, and the bundle holds no reports.")
        with named_columns(self._side.options.headings):
            return read_reports(self._source, self._side.options, self._column).texts


def open_view(request: ViewRequest[ReportTextOptions]) -> ShowCase:
    images = CaseImages(request.images, request.sides[-1].options)
    references = [_Author(side, "reference", request.reference) for side in request.sides]
    models = {
        side.name: _Author(side, "prediction", side.prediction or _shared_file(side, request.reference))
        for side in request.sides
    }

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        everyone = [*((REFERENCE, own) for own in references), *models.items()]
        authors = {name: own for name, own in everyone if own.has(case)}
        image = images.show(case) if pixels else CaseImage()
        texts, warnings = [], list(image.warnings)
        for name, own in authors.items():
            try:
                if text := own.kept(case) or (own.read(case) if pixels else None):
                    texts.append(Excerpt(label=f"Report: {name}", text=text))
            except InputError as error:
                warnings.append(str(error))
        facts = _facts({name: own.labels(case) for name, own in authors.items()}, metric.partition("/")[2])
        return CaseView(
            films=image.films, facts=facts, texts=tuple(texts), warnings=tuple(dict.fromkeys(warnings))
        )

    return show


def _shared_file(side: Side[ReportTextOptions], reference: Path | None) -> Path | None:
    """Return the reference's file, where the prediction may be another of its columns."""
    return (
        reference if side.options.prediction_column not in ("text", side.options.reference_column) else None
    )


def _facts(said: dict[str, Labels], chosen: str) -> tuple[Fact, ...]:
    """Return the findings that anyone asserts or doubts, and then those that are only denied."""
    facts = []
    for finding in sorted({name for own in said.values() for name in own}):
        values = {who: own.get(finding, "not mentioned") for who, own in said.items()}
        is_raised = not {"asserted", "doubted"}.isdisjoint(values.values())
        facts.append(Fact(finding, values, aside=finding != chosen if chosen else not is_raised))
    return tuple(sorted(facts, key=lambda fact: fact.aside))
