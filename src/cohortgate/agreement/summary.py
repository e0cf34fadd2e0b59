"""The content of `agreement.json`."""

from typing import Any

from pydantic import Field

from cohortgate.core.metric import Metric
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Estimate

SCHEMA_VERSION = 1


class ReaderPair(Record):
    """Two readers, on the cases that both read. The first is the reference."""

    readers: tuple[str, str]
    cases: int
    metrics: dict[str, Estimate]
    kappa: dict[str, Estimate]
    """Cohen's kappa, by finding."""


class Gap(Record):
    """The model minus the reader, with the gate's 95% interval."""

    difference: float | None
    low: float | None
    high: float | None
    patients: int


class AgainstOthers(Record):
    """Scores against the majorities that leave a reader out."""

    cases: int
    patients: int
    ties: int
    """Labels that were left out, as the others tied on them."""
    reader: dict[str, Estimate]
    model: dict[str, Estimate] | None = None
    gaps: dict[str, Gap] | None = None


class AgreementSummary(Record):
    schema_version: int = SCHEMA_VERSION
    task: str
    options: dict[str, Any]
    declarations: dict[str, Metric]
    majority_rule: str
    cases: int
    """How many cases were selected, however many readers read each."""
    read: dict[str, int]
    """How many of them each reader read."""
    pairs: list[ReaderPair]
    kappa: dict[str, Estimate]
    """Fleiss' kappa, by finding."""
    icc: dict[str, dict[str, Estimate]] = Field(default_factory=dict, exclude_if=lambda found: not found)
    """The intraclass correlations of measurements, by quantity and form."""
    by_reader: dict[str, AgainstOthers]
    pooled: AgainstOthers
    verdict: str | None
    """The verdict on the model against the pooled readers."""
    notes: list[str]
