"""Turn any task's measurement into a result with intervals and fingerprints."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from cohortgate.core.arrays import Data, Inputs
from cohortgate.core.cohort import Cohort
from cohortgate.core.crossing import crossed_slices
from cohortgate.core.errors import InputError, NothingScoredError, listing
from cohortgate.core.figures import Figure, LinePlot, Series
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import (
    WHOLE,
    Slice,
    axes_of,
    case_table,
    categorised,
    observation_table,
    subgroup_column,
    table_digest,
)
from cohortgate.core.options import Options, Role
from cohortgate.core.scorecard import CaseCounts, Estimate, Estimates, Fingerprints, Summary
from cohortgate.core.task import Measurement, Request, Source, Task
from cohortgate.execution.case_cache import CaseCache
from cohortgate.execution.cluster import LOCAL, Cluster, Where
from cohortgate.execution.executor import Executor
from cohortgate.execution.plugins import find_plugin
from cohortgate.execution.progress import step
from cohortgate.formats.tables import column_key
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.formats.tables.headings import named_columns
from cohortgate.report.digits import span
from cohortgate.results.faults import check_measurement
from cohortgate.results.locations import Locations, located
from cohortgate.results.registry import NAMES, load_task
from cohortgate.results.result import Result
from cohortgate.results.scan_stamps import find_scans, stamps_of
from cohortgate.stats.estimates import estimate_result


def score(
    task: str,
    reference: Data,
    prediction: Data | None = None,
    cohort: Data | None = None,
    *,
    jobs: int = 1,
    executor: "Where | None" = None,
    case_cache: Path | str | bool = False,
    **options: Any,
) -> Result:
    """Score one model's saved predictions against the reference, and return a `Result`.

    `task` is a name such as `"classification"`, and `options` are that task's, such as `bins={"age": [40]}`.
    `jobs` is how many cases to score at once. Bad input raises `InputError`.

    `cohort` is a table that selects the cases and gives their patients and subgroups. If it is a DataFrame,
    read it with `dtype=str, keep_default_na=False`, or pandas will turn the id `007` into 7.

    Classification and measurement take arrays, lists and Series too, and segmentation takes arrays with their
    `spacing=`. `cohort` then needs no column of cases.

    Arrays and lists of equal length pair by position, and their cases are called `0`, `1` and so on. Series,
    DataFrames and dicts pair by index, which may have no repeats. A Series pairs with a file or a `case`
    column by those ids. It pairs with an array by position, with a note unless its index just counts from 0.

    A doubtful order is refused: an array beside a file or two differing indexes, or a shuffled reference
    beside a Series numbered from 0. If a DataFrame's first column could be mistaken for ids, give it a named
    index or a `case` column.

    `executor` is `"dask"`, a Dask scheduler's address or a `distributed.Client`. `case_cache` is a folder
    in which to keep each case's scores, or True for the commands' own. Neither changes the result.
    """
    with executor_for(jobs, executor, case_cache) as running:
        return score_with(task, reference, prediction, cohort, options, running)


def executor_for(
    jobs: int,
    where: "Where | None",
    case_cache: Path | str | bool,
    on_reuse: Callable[[str], None] | None = None,
) -> Executor:
    cache = CaseCache.of_user() if case_cache is True else CaseCache.at(case_cache) if case_cache else None
    return Executor(jobs, None if where is None or where == LOCAL else Cluster(where, jobs), cache, on_reuse)


def for_task(executor: Executor, name: str) -> Executor:
    """Return the executor, with a plug-in's entry point where the cache or a cluster must know its code."""
    matters = name not in NAMES and (executor.cache or executor.cluster)
    return replace(executor, plugin=find_plugin(name)) if matters else executor


def score_with(
    name: str,
    reference: Data,
    prediction: Data | None,
    cohort: Data | None,
    options: Mapping[str, Any],
    executor: Executor,
) -> Result:
    """Score as `score` does, with the options as a dict, so that none can clash with a parameter."""
    return score_task(load_task(name), reference, prediction, cohort, options, for_task(executor, name))


def score_task(
    task: Task[Any],
    reference: Data,
    prediction: Data | None,
    cohort: Data | None,
    options: Mapping[str, Any],
    executor: Executor,
) -> Result:
    with (task.arrays or nullcontext)(Inputs(reference, prediction, cohort, options)) as given:
        sources = given.reference, given.prediction, given.cohort
        measurement, listed = measure_task(task, *sources, given.options, executor)
    pa.default_memory_pool().release_unused()  # Arrow would keep the room of the tables that were read.
    if given.notes:
        measurement = replace(measurement, notes=(*given.notes, *measurement.notes))
    result = summarise(task, measurement, listed)
    result = replace(result, locations=Locations(located(reference), located(prediction)))
    if "images" in task.options.UNHASHED:  # Otherwise that option lists the cases.
        remember_images(result, options.get("images"), task)
    return result


def remember_images(result: Result, images: Source | None, task: Task[Any]) -> None:
    """Note where a result's images are, and stamp its scans, so that a review can tell if they changed."""
    if path := located(images):
        options = task.options.parse(result.summary.options, source="The result's options")
        scans = find_scans(path, result.case_table["case"].tolist(), options)
        result.locations.images, result.locations.scans = path, stamps_of(scans)


@step("Reading and scoring")
def measure_task(
    task: Task[Any],
    reference: Source,
    prediction: Source | None,
    cohort: Source | None,
    options: Mapping[str, Any],
    executor: Executor,
) -> tuple[Measurement, Cohort | None]:
    """Return what the task finds, and the user's cohort table."""
    parsed = parse_options(task, options)
    with named_columns(parsed.headings, needed=True):
        listed = None if cohort is None else read_cohort(cohort, parsed)
        measurement = task.measure(Request(reference, prediction, listed, parsed, executor))
    if "patient" in parsed.headings and "patient" not in measurement.cohort.table:
        raise InputError(
            "columns= names a column of patients, but patients are not read from the table that has it, so "
            "each case would count as its own patient. Pass --cohort FILE, a table with the cases and that "
            "column."
        )
    return measurement, listed


def parse_options(task: Task[Any], options: Mapping[str, Any]) -> Options:
    parsed: Options = task.options.parse(options, source=f"{task.name} options")
    if not parsed.bins:
        return parsed
    # One spelling and order for equal bins, so that they have equal fingerprints.
    bins = {column_key(axis): parsed.bins[axis] for axis in sorted(parsed.bins, key=column_key)}
    if len(bins) < len(parsed.bins):
        raise InputError(f"bins names one column twice, among {listing(parsed.bins)}. Keep one.")
    return parsed.model_copy(update={"bins": bins})


@step("Computing intervals")
def summarise(
    task: Task[Any], measurement: Measurement, listed: Cohort | None = None, *, subgroups: bool = True
) -> Result:
    """Check a measurement, and estimate its metrics. `listed` is the user's cohort table.

    A result that is never saved may do without the estimates in `subgroups`, which take most of the time.
    """
    if set(measurement.unscored).issuperset(measurement.cohort.cases):
        raise NothingScoredError(" ".join(["No case could be scored.", *measurement.notes]))
    notes = check_measurement(task.name, measurement, listed)
    cases = case_table(measurement)
    observations = observation_table(measurement.rows, cases)
    # A level that no item has is listed in the summary, but must not hold up the gate.
    tables = {"observations": categorised(observations, cases), "cohort": cases}
    if measurement.rankings is not None:
        tables["rankings"] = categorised(measurement.rankings, cases)
    sliced = observations.drop(columns=[] if subgroups else list(map(subgroup_column, axes_of(observations))))
    crossed = [part for name in measurement.options.crossed_axes for part in crossed_slices(name, cases)]
    estimate = partial(
        estimate_result,
        sliced,
        tables.get("rankings"),
        cases,
        measurement.declarations,
        crossed=crossed if subgroups else (),
    )
    means, asked = _by_axis(estimate()), measurement.options.asked_statistics
    statistics = {
        name: _by_axis({part: own for part, own in found.items() if own})
        for name in asked
        if (found := estimate(name))[WHOLE]
    }
    if asked and not statistics:
        notes.append(f"There is no {listing(asked)}, since each metric is a proportion or ranks the cases.")

    settings = {role: rounded(measurement.options.fingerprinted(role)) for role in Role}
    settings[Role.DEFINITION] |= {"task": task.name, "task_version": task.version}
    summary = Summary(
        task=task.name,
        options=rounded(measurement.options.model_dump(mode="json")),
        declarations=dict(measurement.declarations),
        fingerprints=Fingerprints.of(cases, settings),
        settings=settings,
        cases=_count(cases),
        patients=cases["patient"].nunique(),
        metrics=means.metrics,
        subgroups=means.subgroups,
        statistics=statistics,
        notes=[*measurement.cohort.notes, *measurement.notes, *notes],
        tables={name: table_digest(table) for name, table in tables.items()},
        files=sorted(measurement.files),
        corrections=sorted({*measurement.cohort.corrections, *measurement.corrections}),
        model=None if getattr(measurement.options, "model", None) else measurement.model,
        by_readers=measurement.by_readers,
    )
    figures = (_with_intervals(own, means.metrics) for own in measurement.figures)
    # As if read from disk, so that a result has one hash, and draws alike, before and after saving.
    return Result(
        Summary.model_validate(summary.model_dump(mode="json")),
        tables["observations"],
        cases,
        measurement.files,
        tuple(own.model_validate(rounded(own.model_dump(mode="json"))) for own in figures),
        rankings=tables.get("rankings"),
    )


def _with_intervals(figure: Figure, estimates: Mapping[str, Estimate]) -> Figure:
    """Give a legend's figures the result's own intervals, so that a plot and a table cannot disagree."""

    def completed(series: Series) -> Series:
        if (found := estimates.get(series.metric)) is None or found.low is None:
            return series
        return series.model_copy(update={"summary": f"{series.summary} ({span(found.low, found.high)})"})

    if not isinstance(figure, LinePlot):
        return figure
    return figure.model_copy(update={"series": tuple(map(completed, figure.series))})


def _by_axis(estimates: Mapping[Slice, dict[str, Estimate]]) -> Estimates:
    subgroups: dict[str, dict[str, dict[str, Estimate]]] = {}
    for (axis, level), found in estimates.items():
        if axis is not None and level is not None:
            subgroups.setdefault(axis, {})[level] = found
    return Estimates(metrics=estimates[WHOLE], subgroups=subgroups)


def _count(cases: pd.DataFrame) -> CaseCounts:
    statuses = {
        status: int((cases["status"] == status).sum()) for status in ("scored", "missing", "unscored")
    }
    return CaseCounts(expected=len(cases), **statuses)
