"""The options of the report_text task."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from cohortgate.core.metric import RESERVED_NAMES
from cohortgate.core.options import Options, Role
from cohortgate.core.validation import Names
from cohortgate.formats.tables import column_key

Doubted: TypeAlias = Literal["asserted", "denied", "ignored"]
_Findings: TypeAlias = dict[str, Annotated[Names, Field(min_length=1)]] | Names


class ReportTextOptions(Options):
    FILES = ("reference_labels", "prediction_labels")
    OF_ONE_MODEL = ("prediction_labels",)
    UNHASHED = (*FILES, "reference_column", "constant", "keep_texts")

    reference_column: Annotated[str, Role.DEFINITION] = "text"
    """The column that holds the radiologists' reports, such as `reference`."""
    findings: Annotated[_Findings | None, Role.DEFINITION] = None
    """The findings to score: some of the usual 14, as in `[edema,pneumothorax]`, or your own with their
    phrases, as in `{hernia:[hernia,herniation]}`. The finding `no finding` is scored only if you name it,
    since a model that says nothing would get it right in every normal case."""
    doubted: Annotated[Doubted, Role.DEFINITION] = "asserted"
    """What "possible pneumonia" counts as on both sides: `asserted` or `denied`. With `ignored`, a finding
    that the reference doubts is left out, and the model's own doubt counts as a denial."""
    reference_labels: Annotated[str | None, Role.DEFINITION] = None
    """Another tool's labels of the radiologists' reports, such as `labeled_reports.csv`, in place of the
    built-in labeller's. It needs `prediction_labels` too. The labels enter each case's hash."""
    labeller: Annotated[str | None, Role.DEFINITION] = None
    """A name for the tool that made those labels, such as `chexbert`. Results with different names cannot be
    compared."""
    constant: Annotated[str | None, Role.DEFINITION] = Field(None, pattern=r"[^\W_]")
    """The fixed report to score beside the model, such as `No acute disease`. By default it is the reference
    with the highest BLEU-4 against all the others. For `rouge_l` it is whichever of the 50 best such texts
    has the highest ROUGE-L."""
    keep_texts: Annotated[bool, Role.DEFINITION] = False
    """With `true`, the bundle holds both sides' reports in `texts.csv`. They are patient data."""
    prediction_column: Annotated[str, Role.PREDICTION] = "text"
    """The column that holds the model's reports, such as `my_model`. Name it to score one table that holds
    both sides."""
    prediction_labels: Annotated[str | None, Role.PREDICTION] = None
    """The same tool's labels of the model's reports, such as `new_labels.csv`. In a project, each model's
    file in `conf/model/` gives its own under `eval`."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score, such as `new`, where a `model` column names several."""

    @field_validator("reference_column", "prediction_column")
    @classmethod
    def _as_column(cls, heading: str) -> str:
        return column_key(heading)

    @field_validator("findings")
    @classmethod
    def _in_one_order(cls, given: _Findings | None) -> _Findings | None:
        if given is None:
            return None
        names = sorted(set(map(column_key, given)) - {"", *RESERVED_NAMES})
        if not names or len(names) < len(given):
            raise ValueError("name each finding once, and do not use the reserved names all, fg or macro")
        if isinstance(given, dict):
            return dict(sorted((column_key(name), sorted(own)) for name, own in given.items()))
        return names

    @model_validator(mode="after")
    def _one_labeller(self) -> Self:
        if (self.reference_labels is None) != (self.prediction_labels is None):
            raise ValueError("one tool must label both sides, so give reference_labels and prediction_labels")
        if self.reference_labels and isinstance(self.findings, dict):
            raise ValueError("phrases have no effect on another tool's labels. List only the findings' names")
        return self
