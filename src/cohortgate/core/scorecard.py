"""One system's scores on one cohort: all that the gate and the reports ever see of a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import pandas as pd
from pydantic import Field

from cohortgate.core.hashing import digest
from cohortgate.core.metric import Metric, overall_metrics
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.core.options import Role
from cohortgate.core.record import Record

SCHEMA_VERSION = 1


class Estimate(Record):
    """A metric's value with its 95% interval. Whatever is undefined is None."""

    value: float | None
    low: float | None
    high: float | None
    patients: int
    """How many patients have a denominator."""
    denominator: int | float


class Estimates(Record):
    """One statistic of some metrics, such as their median over cases."""

    metrics: dict[str, Estimate]
    subgroups: dict[str, dict[str, dict[str, Estimate]]]
    """By axis, level and metric."""


class CaseCounts(Record):
    expected: int
    scored: int
    missing: int
    """How many had no prediction, and were scored as empty."""
    unscored: int
    """How many were left out, through no fault of the model."""


class Fingerprints(Record):
    cohort: str
    definition: str
    prediction: str

    @classmethod
    def of(cls, cases: pd.DataFrame, settings: Mapping[Role, Mapping[str, Any]]) -> "Fingerprints":
        """Hash the `cases` table together with each fingerprint's settings."""

        def columns(*names: str) -> dict[str, list[str]]:
            return {name: cases[name].tolist() for name in names}

        subgroups = map(subgroup_column, axes_of(cases))
        return cls(
            cohort=digest([settings[Role.COHORT], columns("case", "patient", "reference_hash", *subgroups)]),
            definition=digest(settings[Role.DEFINITION]),
            prediction=digest([settings[Role.PREDICTION], columns("case", "prediction_hash")]),
        )


class Summary(Record):
    """The content of `result.json`."""

    schema_version: int = SCHEMA_VERSION
    task: str
    options: dict[str, Any]
    declarations: dict[str, Metric]
    fingerprints: Fingerprints
    settings: dict[Role, dict[str, Any]]
    """The settings behind each fingerprint, so that a refusal can name the one that differs."""
    cases: CaseCounts
    patients: int
    metrics: dict[str, Estimate]
    subgroups: dict[str, dict[str, dict[str, Estimate]]]
    """By axis, level and metric."""
    statistics: dict[str, Estimates] = Field(default_factory=dict, exclude_if=lambda found: not found)
    """The medians and percentiles that the option `statistics` asks for, by name."""
    notes: list[str]
    tables: dict[str, str]
    """Hashes of the logical content of the bundle's Parquet files."""
    files: list[str]
    """The files that the task adds to the bundle."""
    model: str | None = Field(None, exclude_if=lambda name: name is None)
    """What the predictions call their model, where no option says so. It is in no fingerprint."""
    by_readers: bool = Field(False, exclude_if=lambda given: not given)
    """Whether the predictions are human readers'. It is in no fingerprint."""
    corrections: list[str] | None = None
    """How these files are read otherwise than by the first release, whose own results have None."""

    def of_statistic(self, statistic: str) -> Self:
        """Return this summary with a statistic in place of the means, and only the metrics that have it."""
        found = self.statistics[statistic]
        declared = {name: self.declarations[name] for name in found.metrics}
        return self.model_copy(update={**dict(found), "declarations": declared, "statistics": {}})

    @property
    def tracked_statistics(self) -> dict[str, float | None]:
        """The overall metrics' statistics and bounds, by names such as `hd95/fg.median.low`."""
        return {
            f"{name}.{statistic}{suffix}": value
            for name in overall_metrics(self.declarations)
            for statistic, found in self.statistics.items()
            if (own := found.metrics.get(name))
            for suffix, value in (("", own.value), (".low", own.low), (".high", own.high))
        }

    def shown_by_subgroup(self, names: Sequence[str]) -> list[str]:
        """Return these metrics, and one more for each axis that applies to none of them."""
        shown = list(names)
        for levels in self.subgroups.values():
            applying = next(iter(levels.values()))
            if applying.keys().isdisjoint(shown):
                shown += list(applying)[:1]
        return shown

    @property
    def document(self) -> dict[str, Any]:
        """This summary as JSON, with only the keys that were read, so that new keys change no stored hash."""
        return self.model_dump(mode="json", exclude_unset=True)

    @property
    def digest(self) -> str:
        """The hash by which verdicts and baselines refer to this result."""
        return digest(self.document)


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """A summary with the tables behind it."""

    summary: Summary
    """The content of `result.json`."""
    observations: pd.DataFrame
    """A table with a `numerator` and a `denominator` for each case, item and metric."""
    case_table: pd.DataFrame
    """A table with each case's patient, status, subgroups and content hashes."""
    rankings: pd.DataFrame | None = field(default=None, kw_only=True)

    @property
    def task(self) -> str:
        """The name of the task, such as `segmentation`."""
        return self.summary.task

    @property
    def metrics(self) -> dict[str, Estimate]:
        """Each metric in the whole cohort, as in `metrics["dice/fg"].value`.

        An entry also has the interval's `low` and `high`, the `denominator`, and the number of `patients` who
        have one. The denominator of a mean over classes is the sum of theirs. Whatever is undefined is None.
        """
        return self.summary.metrics

    @property
    def subgroups(self) -> dict[str, dict[str, dict[str, Estimate]]]:
        """The same entries by axis, level and metric, as in `subgroups["site"]["A"]["dice/fg"]`."""
        return self.summary.subgroups

    @property
    def statistics(self) -> dict[str, Estimates]:
        """The medians and percentiles asked for, as in `statistics["median"].metrics["hd95/fg"]`.

        Each has `subgroups` too. Their `denominator` counts cases.
        """
        return self.summary.statistics

    @property
    def declarations(self) -> dict[str, Metric]:
        """Each metric's direction, unit and range, and whether it is a headline."""
        return self.summary.declarations

    @property
    def fingerprints(self) -> Fingerprints:
        """The hashes of the `cohort`, the `definition` and the `prediction`."""
        return self.summary.fingerprints

    @property
    def cases(self) -> CaseCounts:
        """The counts of cases. `expected` is the sum of `scored`, `missing` and `unscored`.

        A missing case had no prediction and was scored as empty. An unscored one was left out through no
        fault of the model.
        """
        return self.summary.cases

    @property
    def notes(self) -> list[str]:
        """Remarks on what was assumed or left out, as sentences."""
        return self.summary.notes

    @cached_property
    def digest(self) -> str:
        return self.summary.digest

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.task}, {self.cases.expected} cases, {self.digest[:12]}>"
