"""The content of `reader_study.json`."""

from typing import Any

from cohortgate.agreement.summary import Gap
from cohortgate.core.figures import LinePlot
from cohortgate.core.metric import Metric
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Estimate
from cohortgate.gate.verdict import Judgement

STUDY_FILE = "reader_study.json"


class Beside(Record):
    """The model, or the aided readings, with their difference to the unaided ones."""

    metrics: dict[str, Estimate]
    gaps: dict[str, Gap]


class Readings(Record):
    """One reader's figures against the reference, or the mean of all readers'."""

    cases: int
    patients: int
    reader: dict[str, Estimate]
    model: Beside | None = None
    aided: Beside | None = None


class MatchedPoint(Record):
    """A reader's operating point, and the model's sensitivity at the same specificity."""

    specificity: float | None
    reader: float | None
    model: float | None
    gap: Gap


class Matched(Record):
    by_reader: dict[str, MatchedPoint]
    mean: MatchedPoint


class StudySummary(Record):
    schema_version: int = 1
    task: str
    options: dict[str, Any]
    declarations: dict[str, Metric]
    by_reader: dict[str, Readings]
    """With intervals over patients."""
    mean: Readings
    """With intervals over patients and readers."""
    matched: dict[str, Matched]
    """By finding, for a classifier with scores."""
    figures: list[LinePlot]
    judgement: Judgement | None
    notes: list[str]
