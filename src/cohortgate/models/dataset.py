"""A dataset as `conf/dataset/` describes it, and as a model receives it."""

from typing import Any

from pydantic import Field

from cohortgate.core.validation import Settings


class Dataset(Settings):
    """Where a dataset's files are, relative to the project root."""

    reference: str
    """The reference labels, such as `data/labels`. Each path is relative to the project's root or absolute,
    and may lie outside the repository."""
    cohort: str | None = None
    """The table of cases, patients and subgroups, such as `data/cohort.csv`."""
    images: str | None = None
    """What models predict from, such as `data/scans`. No score depends on it, but `review` and a report's
    pictures show it."""
    eval: dict[str, Any] = Field(default_factory=dict)
    """Scoring options that this dataset always needs, such as `{labels: {1: liver}}`."""
