"""A result, its gaps or a verdict as a tidy DataFrame, and as the short table that it prints."""

from collections.abc import Iterable, Mapping

import pandas as pd

from cohortgate.core.errors import listing
from cohortgate.core.metric import leading_metrics, overall_metrics
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.core.scorecard import Estimate, Estimates, Summary
from cohortgate.gate.verdict import Judgement
from cohortgate.report import wording
from cohortgate.report.digits import figure, span
from cohortgate.results.display import MOST_ROWS, Brief
from cohortgate.stats.subgroups import SubgroupGap

_MOST_METRICS = 20
_SLICE = dict.fromkeys(("metric", "statistic", "axis", "level"), "str")
_ESTIMATES = {
    **_SLICE,
    **dict.fromkeys(("value", "low", "high"), "float"),
    "patients": "int",
    "denominator": "float",
    "unit": "str",
}
_CHECKS = {
    **_SLICE,
    **dict.fromkeys(("rule", "test", "verdict"), "str"),
    **dict.fromkeys(("baseline", "candidate", "difference", "estimate", "low", "high"), "float"),
    **dict.fromkeys(("limit", "guarded", "worst_case", "p_value"), "float"),
    "good_side": "str",
    "patients": "int",
    "patients_needed": "float",
    "case": "str",
    "reason": "str",
}
_GAPS = dict.fromkeys(("subgroup", "rest", "gap", "low", "high"), "float")


def typed_frame(rows: Iterable[Mapping[str, object]], types: Mapping[str, str]) -> pd.DataFrame:
    """Return these columns of the rows, each of its type even where every value is undefined."""
    return pd.DataFrame(list(rows), columns=list(types)).astype(dict(types))


def estimates_frame(summary: Summary) -> pd.DataFrame:
    declared = Estimates(metrics=summary.metrics, subgroups=summary.subgroups)
    rows = (
        {"metric": name, "statistic": statistic, "axis": axis, "level": level, **dict(estimate)}
        | {"unit": summary.declarations[name].unit or None}
        for statistic, own in [(None, declared), *summary.statistics.items()]
        for (axis, level), estimates in _by_slice(own).items()
        for name, estimate in estimates.items()
    )
    return typed_frame(rows, _ESTIMATES)


def _by_slice(found: Estimates) -> dict[Slice, dict[str, Estimate]]:
    parts = {
        Slice(axis, level): own for axis, levels in found.subgroups.items() for level, own in levels.items()
    }
    return {WHOLE: found.metrics, **parts}


def checks_frame(judgement: Judgement) -> pd.DataFrame:
    return typed_frame((check.model_dump(mode="json") for check in judgement.checks), _CHECKS)


class Gaps(list[SubgroupGap]):
    """Subgroups' gaps to the rest of the cohort, which show themselves as a short table."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each metric and subgroup."""
        return pd.DataFrame(map(dict, self), columns=list(SubgroupGap.model_fields)).astype(_GAPS)

    def __repr__(self) -> str:
        return self._brief().text()

    def _repr_html_(self) -> str:
        return self._brief().html()

    def _brief(self) -> Brief:
        rows = [
            [
                own.metric,
                f"{own.axis} = {own.level}",
                figure(own.subgroup),
                figure(own.rest),
                figure(own.gap, signed=True),
                span(own.low, own.high, signed=True),
                f"{own.patients:,}",
            ]
            for own in self[:MOST_ROWS]
        ]
        table = [["Metric", "Subgroup", "Value", "The rest", "Gap", "95% interval", "Patients"], *rows]
        lacking = dict.fromkeys(name for own in self[:MOST_ROWS] for name in own.lacking)
        notes = [
            f"Means leave out {listing(lacking)} where the subgroup or the rest has too few cases of it."
        ] * bool(lacking)
        return Brief("Each subgroup against the rest", table, 2, notes, hidden=len(self) - len(rows))


def result_brief(summary: Summary) -> Brief:
    declared = summary.declarations
    overall = overall_metrics(declared)
    # A calibration slope, say, has no mean over the classes to stand for it.
    families = {name.partition("/")[0] for name in overall}
    others = [name for name in declared if name.partition("/")[0] not in families]
    shown = list(dict.fromkeys([*leading_metrics(declared), *overall, *others]))[:_MOST_METRICS]
    rows = [
        [
            wording.with_unit(name, declared[name]),
            wording.estimate_figure(own),
            span(own.low, own.high),
            f"{own.patients:,}",
        ]
        for name in shown
        for own in [summary.metrics[name]]
    ]
    heading = f"{summary.task}: {wording.case_counts(summary.cases, summary.patients)}"
    table = [["Metric", "Value", "95% interval", "Patients"], *rows]
    return Brief(heading, table, 1, summary.notes, hidden=len(estimates_frame(summary)) - len(rows))


def verdict_brief(judgement: Judgement) -> Brief:
    shown = wording.by_urgency(judgement.checks, MOST_ROWS)
    # Where the worst case decides, it is the guarded bound too. A notebook has no room for both.
    narrow = [check.model_copy(update={"worst_case": None}) for check in shown]
    return Brief(
        wording.sentence(judgement),
        wording.check_table(judgement, narrow),
        4,
        wording.findings(judgement),
        hidden=len(judgement.checks) - len(shown),
        verdict=judgement.verdict.value,
    )
