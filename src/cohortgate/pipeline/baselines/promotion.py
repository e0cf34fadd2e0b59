"""The record of a result's promotion to baseline."""

from typing import Any

from cohortgate.core.record import Record
from cohortgate.core.scorecard import Estimate


class Succession(Record):
    """The baseline that a promotion takes over from, and what changed between them."""

    run_id: str
    cases: dict[str, int]
    """How many were added, removed, relabelled and regrouped."""
    same_model: bool
    """Whether the two predict their shared cases alike."""


class SavedPredictions(Record):
    """Where a model's predictions are, and the options with which to score them again."""

    path: str
    options: dict[str, Any]
    """Those of the prediction fingerprint."""


class Promotion(Record):
    run_id: str
    name: str
    result: str
    cohort: str
    definition: str
    verdict: str | None
    """What the gate said of the run when it was a candidate."""
    by: str
    at: str
    reason: str | None = None
    succeeds: Succession | None = None
    dataset: str | None
    corpus: str | None
    """The hash of the dataset's files."""
    selection: str
    """The hash of the cohort's options, such as its split."""
    predictions: SavedPredictions | None
    cases: int
    patients: int
    headlines: dict[str, Estimate]

    @property
    def cohort_and_definition(self) -> tuple[str, str]:
        return self.cohort, self.definition

    @property
    def title(self) -> str:
        return run_title(self.name, self.run_id)


def run_title(name: str, run_id: str) -> str:
    return f"{name} (run {run_id})"
