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
    findings: Annotated[_Findings | None, Role.DEFINITION] = None
    """The names of the findings to score, or the user's own findings with their phrases."""
    doubted: Annotated[Doubted, Role.DEFINITION] = "asserted"
    """What a doubted finding counts as. `ignored` leaves out only those that the reference doubts."""
    reference_labels: Annotated[str | None, Role.DEFINITION] = None
    """Another tool's labels of the references. They enter each case's hash."""
    labeller: Annotated[str | None, Role.DEFINITION] = None
    """A name for that tool, so that results of different tools do not compare."""
    constant: Annotated[str | None, Role.DEFINITION] = Field(None, pattern=r"[^\W_]")
    """The fixed report to score beside the model. By default, the most typical reference."""
    keep_texts: Annotated[bool, Role.DEFINITION] = False
    """Whether the bundle holds the reports, which are patient data."""
    prediction_column: Annotated[str, Role.PREDICTION] = "text"
    prediction_labels: Annotated[str | None, Role.PREDICTION] = None
    model: Annotated[str | None, Role.PREDICTION] = None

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
            raise ValueError("name each finding once, and none of them all, fg or macro")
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
