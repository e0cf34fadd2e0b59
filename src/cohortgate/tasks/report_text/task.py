"""Score generated reports against radiologists', by their findings and by their wording."""

from collections.abc import Mapping, Sequence
from functools import cache

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.tables import model_of
from cohortgate.formats.tables.patients import overlooked_patients
from cohortgate.tasks.report_text import metrics
from cohortgate.tasks.report_text.constant import AgainstConstant, variety_note
from cohortgate.tasks.report_text.labels import Labelling, Labels, Texts, label
from cohortgate.tasks.report_text.metrics import Fractions, Report
from cohortgate.tasks.report_text.options import ReportTextOptions
from cohortgate.tasks.report_text.plausibility import doubts, language_doubts
from cohortgate.tasks.report_text.readers import read_reports, select_cohort
from cohortgate.tasks.report_text.records import bundle_files, content_hash
from cohortgate.tasks.report_text.wording import Cider, Phrases, best_for_rouge, by_typicality, words_of


def measure(request: Request[ReportTextOptions]) -> Measurement:
    options = request.options
    cohort, references, predictions, model = _read(request)
    labelling = label(references, predictions, options)
    study = _Study(references, labelling, options)
    written = study.reports(predictions, labelling.prediction)
    fractions = study.fractions(written)
    values = metrics.values_of(fractions)
    beside = AgainstConstant(values, *study.constant())
    declared = metrics.declarations(labelling.findings)
    sides = {"reference": study.references, "prediction": written}

    def hashes(texts: Texts, labels: Mapping[str, Labels]) -> dict[str, str]:
        return {case: content_hash(text, labels[case], options) for case, text in texts.items() if text}

    return Measurement(
        options=options.resolved(
            labeller=labelling.labeller, findings=options.findings or labelling.findings
        ),
        cohort=cohort,
        declarations=declared,
        rows=metrics.rows_of(fractions, cohort.cases),
        reference_hashes=hashes(references, labelling.reference),
        prediction_hashes=hashes(predictions, labelling.prediction),
        notes=(
            *([] if options.reference_labels else language_doubts(sides)),
            *doubts(study.references, written, values, study.cider),
            variety_note(references.values(), predictions.values()),
            *beside.notes(),
        ),
        files=bundle_files(references, predictions, labelling, options),
        figures=beside.tables(labelling.findings),
        may_be_undefined=declared.keys(),
        model=model,
    )


def _read(request: Request[ReportTextOptions]) -> tuple[Cohort, Texts, Texts, str | None]:
    """Return the cohort, each side's text for each of its cases, and the model's name if the table has it."""
    options = request.options
    if request.prediction is None and options.prediction_column in ("text", options.reference_column):
        raise InputError(
            "The report_text task needs a prediction. Give a table of `case` and `text` or a folder of text "
            "files, or name a column of the reference's own file with prediction_column=."
        )
    source = request.reference if request.prediction is None else request.prediction
    reference = read_reports(request.reference, options, "reference")
    prediction = read_reports(source, options, "prediction")
    cohort = select_cohort(reference, prediction, request.listed, options)
    if blank := [case for case in cohort.cases if not words_of(reference.texts[case])]:
        raise InputError(
            f"{reference.name} has no words for {counted(len(blank), 'case')}: {listing(blank, limit=5)}. "
            "Fill them in, or leave them out of the cohort."
        )
    written = [case for case, text in prediction.texts.items() if text]
    cohort = cohort.match(written, options, source=prediction.name)
    table = prediction.table
    overlooked = overlooked_patients(table, list(prediction.texts), cohort) if table else []
    for note in dict.fromkeys([*reference.notes, *prediction.notes, *overlooked]):
        cohort = cohort.noting(note)
    true, own = (
        {case: side.texts.get(case, "") for case in cohort.cases} for side in (reference, prediction)
    )
    return cohort, true, own, model_of(table) if table else None


class _Study:
    """The cohort's references, against which the model and the constant report are scored alike."""

    def __init__(self, references: Texts, labelling: Labelling, options: ReportTextOptions) -> None:
        self._cases, self._labelling, self._options = list(references), labelling, options
        self._phrases = cache(lambda text: Phrases(words_of(text)))
        self.references = self.reports(references, labelling.reference)
        self.cider = Cider([own.phrases for own in self.references])

    def reports(self, texts: Texts, labels: Mapping[str, Labels]) -> list[Report]:
        return [Report(self._phrases(texts[case]), labels[case]) for case in self._cases]

    def fractions(self, written: Sequence[Report]) -> Fractions:
        findings, doubted = self._labelling.findings, self._options.doubted
        clinical = metrics.finding_fractions(self.references, written, findings, doubted)
        return clinical | metrics.wording_fractions(self.references, written, self.cider)

    def constant(self) -> tuple[Mapping[str, float], str]:
        """Return the values of one report that is given for every case, and where it comes from."""
        if (text := self._options.constant) is None:
            phrases = [own.phrases for own in self.references]
            ranked = by_typicality(phrases)
            at, (other, rouge) = ranked[0], best_for_rouge(phrases, ranked)
            origin = f"the most typical reference, that of {self._cases[at]}"
            origin += f", or for rouge_l that of {self._cases[other]}" * (other != at)
            values = metrics.values_of(self.fractions([self.references[at]] * len(self._cases)))
            return {**values, "rouge_l": rouge}, origin
        if (labels := self._labelling.of_text(text)) is not None:
            report, origin = Report(self._phrases(text), labels), "the text of constant="
        else:
            written = [Report(self._phrases(text), {})] * len(self._cases)
            fractions = metrics.wording_fractions(self.references, written, self.cider)
            return metrics.values_of(fractions), "the text of constant=, which neither table of labels has"
        return metrics.values_of(self.fractions([report] * len(self._cases))), origin


def _view(request: ViewRequest[ReportTextOptions]) -> ShowCase:
    from cohortgate.tasks.report_text.view import open_view

    return open_view(request)


TASK = Task(name="report_text", version=1, options=ReportTextOptions, measure=measure, quick=True, view=_view)
