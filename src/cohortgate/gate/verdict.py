"""The content of `verdict.json`."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from cohortgate.core.metric import Metric
from cohortgate.core.observations import Slice
from cohortgate.core.record import Record
from cohortgate.core.scorecard import Estimate, Fingerprints
from cohortgate.gate.overlap import Overlap
from cohortgate.gate.rules import Test
from cohortgate.stats.guards import Guard
from cohortgate.stats.large_bootstrap import LARGE_FROM

SCHEMA_VERSION = 1
METHOD = 3
"""Goes up when the same results and rules can give other intervals or verdicts."""


class Verdict(StrEnum):
    """The outcome of a check or a comparison: `PASS`, `FAIL` or `INCONCLUSIVE`.

    Each is also a string, so `comparison.verdict == "pass"` works. A comparison fails if any check fails, and
    passes only if every check passes.
    """

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        found = set(verdicts)
        return next((verdict for verdict in (cls.FAIL, cls.INCONCLUSIVE) if verdict in found), cls.PASS)

    @property
    def exit_code(self) -> int:
        """The commands' exit code: 0 for a pass, 1 for a fail and 3 for inconclusive."""
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.value]


class Difference(Record):
    """The candidate minus the baseline in one slice, with its 95% interval."""

    metric: str | None
    statistic: str | None = None
    """`median` or a percentile of the cases, such as `p95`. None is the metric as it is declared."""
    axis: str | None = None
    level: str | None = None
    baseline: float | None = None
    candidate: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    patients: int = 0

    @property
    def slice(self) -> Slice:
        return Slice(self.axis, self.level)

    @property
    def label(self) -> str:
        """The metric with its statistic, such as `median hd95/fg`."""
        return " ".join(filter(None, (self.statistic, self.metric)))

    @property
    def subject(self) -> str:
        """The label with its subgroup, such as `dice/fg in size = small`."""
        return self.label if self.axis is None else f"{self.label} in {self.slice}"


class Check(Difference):
    """One rule, applied to one metric in one slice.

    `low` and `high` bound `estimate`, which is held against `limit`. That is the difference, except for
    a goal (the candidate's value), `broken_by` (a share of patients) and the limits on cases (a count).
    With `from_zero` it is the candidate's distance from zero less the baseline's. For `max_gap` it is
    the candidate's value in the subgroup minus `rest`.
    """

    rule: Literal["require", "watch", "never_worse", "sentinels", "max_unscored", "max_missing"]
    verdict: Verdict
    test: Test | None = None
    estimate: float | None = None
    limit: float
    good_side: Literal["above", "below", "within"]
    from_zero: bool = False
    ideal: float = Field(0.0, exclude_if=lambda value: not value)
    """The metric's best value, where `within` and `from_zero` measure from that and not from zero."""
    guard: Guard | None = None
    guarded: float | None = None
    """For `require`: the bound under the guard, which a pass needs on the good side of the limit."""
    worst_case: float | None = None
    """The bound on the bad side that holds whatever the patients' distribution, where there is one."""
    broken_by: float | None = None
    rest: float | None = Field(None, exclude_if=lambda value: value is None)
    """For `max_gap`: the candidate's value in the rest of the cohort."""
    case: str | None = None
    p_value: float | None = None
    """For `watch`: one-sided, for harm, after Holm's correction."""
    detectable: float | None = None
    """For `watch`: the smallest worsening that it would find four times in five."""
    patients_needed: int | None = None
    would_settle_as: Verdict | None = None
    """What that many patients like these would give."""
    reason: str | None = None
    """Why the check is inconclusive, or has a verdict that its interval alone does not show."""


class CaseChange(Record):
    case: str
    patient: str
    metric: str
    baseline: float | None
    candidate: float | None
    difference: float


class Side(Record):
    """One of the bundles compared."""

    name: str
    result: str
    """The hash of its `result.json`."""
    fingerprints: Fingerprints


class Suspects(Record):
    """Where both sides do so badly that the reference may be at fault."""

    metrics: list[Difference]
    cases: list[str]


class BaselineHistory(Record):
    """Where a comparison with a promoted baseline stands among earlier ones."""

    first_baseline: Side
    since_first: list[Difference]
    promotions: int
    candidates_judged: int
    shared_cases: int | None = None
    """If the first baseline was scored on an earlier cohort: the cases that `since_first` is about."""


class CohortChange(Overlap):
    """What a comparison on the shared cases left out."""

    ungated_subgroups: list[str]
    """The candidate's subgroups that have no shared case."""
    apart: dict[str, list[dict[str, Estimate]]]
    """The candidate's headlines on the `added` cases and on the `changed` ones, for each seed."""


class Waived(Record):
    """A definition setting that differs between the sides, and that the user chose to accept."""

    name: str
    setting: str
    baseline: Any
    candidate: Any
    caveat: str


class Judgement(Record):
    schema_version: int = SCHEMA_VERSION
    method: int = 1
    """The edition of the statistics that gave this verdict. A file without the key is of the first."""
    verdict: Verdict
    task: str
    baseline: list[Side]
    """Empty where one model was held to goals."""
    candidate: list[Side]
    rules_hash: str
    rules: dict[str, Any]
    cases: int
    patients: int
    """Those scored on both sides."""
    checks: list[Check]
    untested: list[Difference]
    """The watched slices that are too small to tell."""
    differences: list[Difference]
    """Every metric, in the whole cohort."""
    broken: list[CaseChange]
    fixed: list[CaseChange]
    """The largest changes each way. The comparison's `cases.csv` has them all."""
    broken_cases: int
    fixed_cases: int
    change_limits: dict[str, float]
    """For each metric, the change that makes a case broken or fixed. 0 means any change."""
    check_reference: Suspects
    history: BaselineHistory | None = None
    cohort_change: CohortChange | None = None
    """For a comparison of two cohorts on their shared cases."""
    removed_before_scoring: dict[str, str] = Field(default_factory=dict)
    """For a baseline scored again on a changed cohort: the patient of each case that it lost."""
    waived: list[Waived] = Field(default_factory=list, exclude_if=lambda found: not found)
    declarations: dict[str, Metric]
    notes: list[str]

    @property
    def has_todays_method(self) -> bool:
        """Whether today's statistics are this verdict's. Method 3 changed only large cohorts' percentiles."""
        return self.method == METHOD or ((self.method, METHOD) == (2, 3) and self.cases < LARGE_FROM)
