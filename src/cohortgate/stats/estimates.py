"""The value and interval of every metric of one result, in the whole cohort and in each subgroup."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric
from cohortgate.core.observations import WHOLE, Slice, slices_of
from cohortgate.core.scorecard import Estimate
from cohortgate.execution.progress import track
from cohortgate.execution.threads import one_blas_thread
from cohortgate.stats.bootstrap import Group, resampled_ratios
from cohortgate.stats.estimator import Sample
from cohortgate.stats.large_bootstrap import resampled_values
from cohortgate.stats.sums import Floats
from cohortgate.stats.system import System, View


def estimate_result(
    observations: pd.DataFrame,
    rankings: pd.DataFrame | None,
    cases: pd.DataFrame,
    declarations: Mapping[str, Metric],
    statistic: str = "mean",
    crossed: Sequence[Slice] = (),
) -> dict[Slice, dict[str, Estimate]]:
    """Estimate every metric, or the `median` or a percentile of each that has a score for a case."""
    system = System(observations, rankings, cases, declarations)
    wanted = {
        part: [
            name for name in system.metrics(part) if statistic == "mean" or _has_spread(declarations[name])
        ]
        for part in [WHOLE, *slices_of(observations), *crossed]
    }
    return estimate_metrics(system, wanted, statistic)


@one_blas_thread()
def estimate_metrics(
    system: System, wanted: Mapping[Slice, Sequence[str]], statistic: str = "mean"
) -> dict[Slice, dict[str, Estimate]]:
    """Estimate some metrics in some slices. In a small cohort, functions of ratios share their resamples."""
    if system.is_large:
        return {
            part: _in_large_cohort(system, part, names, statistic)
            for part, names in track(wanted.items(), "Estimating each subgroup")
        }
    found: dict[Slice, dict[str, Estimate]] = {part: {} for part in wanted}
    groups: dict[Slice, Group] = {}
    waiting: dict[Slice, dict[str, tuple[Sample, list[int]]]] = {}
    for part, names in wanted.items():
        view = View(system, part)
        for name in names:
            if (sample := view.sample(name, statistic)).inputs:
                groups[part] = Group(view.patients, view.all_sums)
                waiting.setdefault(part, {})[name] = sample, view.columns(sample.inputs)
            else:
                found[part][name] = estimate(sample)
    resampled = resampled_ratios(list(groups.values()), len(system.by_patient.owners)) if groups else []
    for part, ratios in zip(groups, resampled, strict=True):
        for name, (sample, columns) in waiting[part].items():
            found[part][name] = estimate(sample, sample.formula(ratios[:, columns]))
    return {part: {name: found[part][name] for name in names} for part, names in wanted.items()}


def estimate(sample: Sample, resampled: Floats | None = None) -> Estimate:
    sample = sample.alone
    low, high = sample.estimator.interval(sample, resampled)
    denominator = float(sample.sizes.sum())
    return Estimate(
        **rounded({"value": sample.value, "low": low, "high": high}),
        patients=int(sample.present.sum()),
        denominator=int(denominator) if denominator.is_integer() else rounded(denominator),
    )


def _in_large_cohort(
    system: System, part: Slice, names: Sequence[str], statistic: str
) -> dict[str, Estimate]:
    view, found = View(system, part), {}
    for name in names:
        if system.declarations[name].components:  # A mean comes before its classes. Let go of the last one's.
            view = View(system, part)
        sample, resampled = view.sample(name, statistic), None
        if sample.inputs:
            resampled = resampled_values([view.sums([own]) for own in sample.inputs], sample.formula)
        found[name] = estimate(sample, resampled)
    return found


def _has_spread(metric: Metric) -> bool:
    """Return whether a metric's cases have a median worth reporting. Yes-or-no outcomes do not."""
    return metric.has_case_values and not metric.proportion
