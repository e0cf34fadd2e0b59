"""Turn a table of per-case scores into observations: each score over a denominator of 1."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import unique_ids
from cohortgate.core.metric import Metric
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.formats.tables import Table, model_of, one_system, read_table
from cohortgate.formats.tables.cohort_table import cohort_in
from cohortgate.formats.tables.reading import read_appended_table
from cohortgate.results.faults import outside_range
from cohortgate.tasks.table.columns import check_patients, choose_metrics
from cohortgate.tasks.table.options import TableOptions
from cohortgate.tasks.table.plausibility import doubts

_HASHED_BITS = 32
_ADD_ROWS = (
    "Add their rows: if the model failed on a case, write a failing score, such as a Dice of 0. Or add them "
    "with blank scores and pass blanks=unscored: `compare` then leaves those cases out and counts them, and "
    "`rank` gives them the worst value."
)


def measure(request: Request[TableOptions]) -> Measurement:
    options = request.options
    if request.prediction is None:
        raise InputError(
            "The table task needs a prediction. Give a table with `case` and one column for each metric."
        )
    known = read_table(request.reference, required=["case"], what="cohort table")
    cohort = _cohort(known, request)
    scores, damaged = read_appended_table(request.prediction, required=["case"], what="score table")
    scores = one_system(scores, "model", options.model)
    scored = _cases(scores, options)
    cohort = cohort.match(scored.tolist(), options, source=scores.name, remedy=_ADD_ROWS)
    scores = scores.rows(scored.get_indexer(cohort.table.index))
    known = known.rows(_cases(known, options).get_indexer(cohort.table.index))

    check_patients(scores, cohort.patients, options)
    metrics, notes = choose_metrics(scores, known, cohort.axes, options)
    if damaged:
        notes.append(f"Left out {counted(damaged, 'row')} that repeats another after a run of zero bytes.")
    options = options.with_metrics(metrics)
    cohort = _without_axes(cohort, metrics)
    values = np.column_stack([scores.numbers(metric) for metric in metrics])
    cases = cohort.table.index.to_numpy()
    columns = dict(zip(metrics, values.T, strict=True))
    _check_ranges(scores, columns, options)
    notes += _account_for_blanks(np.isnan(values), scores, cases, metrics, options)
    higher = [name for name in metrics if options.direction(name) == "higher"]
    if higher and options.lower_is_better is None:
        notes.append(
            f"Higher counts as better for {listing(higher)}. Name any error or distance in "
            "lower_is_better=[...]."
        )
    kept = ~np.isnan(values).any(axis=1) if options.blanks == "unscored" else np.ones(len(cases), np.bool_)
    return Measurement(
        options=options,
        cohort=cohort,
        declarations={name: _declare(name, values[kept, at], options) for at, name in enumerate(metrics)},
        rows=_observations(cases[kept], metrics, values[kept]),
        reference_hashes=dict.fromkeys(cases, ""),
        prediction_hashes=dict(zip(cases, _hashes(values), strict=True)),
        unscored=cases[~kept].tolist(),
        notes=(*doubts(columns, request.options), *notes),
        may_be_undefined=metrics,
        model=model_of(scores),
    )


def _cohort(known: Table, request: Request[TableOptions]) -> Cohort:
    options, listed = request.options, request.listed
    if listed is None:
        listed = cohort_in(known, options)
        return Cohort.of(listed.cases, known.name).select(listed, options)
    # A second cohort table chooses the split, and its columns are the ones that `bins` groups.
    own = cohort_in(
        known, options.model_copy(update={"split": None, "bins": None}), skip=listed.table.columns
    )
    return own.select(listed, options)


def _cases(table: Table, options: TableOptions) -> "pd.Index[str]":
    return pd.Index(unique_ids(table.filled("case"), options, source=table.name), dtype=object)


def _without_axes(cohort: Cohort, metrics: list[str]) -> Cohort:
    """Drop the subgroup axes that are also metrics, since those subgroups would depend on the model."""
    if not (both := [axis for axis in cohort.axes if axis in metrics]):
        return cohort
    cohort = replace(cohort, table=cohort.table.drop(columns=both))
    return cohort.noting(f"These columns are metrics, and so are not subgroup axes: {listing(both)}.")


def _check_ranges(scores: Table, values: Mapping[str, NDArray[np.float64]], options: TableOptions) -> None:
    for name, ends in (options.ranges or {}).items():
        if len(rows := np.flatnonzero(outside_range(values[name], *ends))):
            stated = ",".join("null" if end is None else f"{end:g}" for end in ends)
            raise InputError(
                f"{scores.where(rows[0])}: {name!r} is {scores.text(name)[rows[0]]}, and ranges gives it "
                f"[{stated}]. It is outside that in {counted(len(rows), 'row')}. Correct the scores, or "
                "widen the range in ranges=."
            )


def _account_for_blanks(
    blank: NDArray[np.bool_],
    scores: Table,
    cases: NDArray[np.object_],
    metrics: list[str],
    options: TableOptions,
) -> list[str]:
    """Return notes on blank scores, or refuse them if the user has not said what they mean."""

    def among(chosen: NDArray[np.bool_]) -> str:
        return f"{counted(int(chosen.sum()), 'case')}: {listing(cases[chosen])}"

    incomplete = np.asarray(blank.any(axis=1))
    if not incomplete.any():
        return []
    if options.blanks == "error":
        row, column = np.argwhere(blank)[0]
        raise InputError(
            f"{scores.where(row)}: {metrics[column]!r} has no value. Scores are blank for "
            f"{among(incomplete)}. If the model failed there, write a failing score, such as a Dice of 0. "
            "Otherwise pass blanks=undefined where the metric does not apply, or blanks=unscored where the "
            "case was lost through no fault of the model.",
            mend={"blanks": "undefined"},
        )
    if options.blanks == "unscored":
        return [f"Blank scores leave unscored {among(incomplete)}."]
    return [
        f"{name} is blank, and left out as undefined, for {among(column)}."
        for name, column in zip(metrics, blank.T, strict=True)
        if column.any()
    ]


def _declare(name: str, values: NDArray[np.float64], options: TableOptions) -> Metric:
    """Declare a column's metric. Being a proportion depends on the model, so it is in no fingerprint."""
    direction, ends = options.direction(name), (options.ranges or {}).get(name)
    is_binary = np.all((values == 0) | (values == 1) | np.isnan(values))
    if is_binary and direction != "zero" and ends in (None, (0, 1)):
        return Metric.share(direction, headline=True).model_copy(update={"vacuous": False})
    return Metric(direction=direction, range=ends or (None, None), headline=True)


def _observations(
    cases: NDArray[np.object_], metrics: list[str], values: NDArray[np.float64]
) -> pd.DataFrame:
    defined = ~np.isnan(values).ravel()
    rows, columns = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "case": pd.Categorical(cases).take(rows),
            "metric": pd.Categorical(metrics).take(columns),
            "numerator": np.where(defined, values.ravel(), 0),
            "denominator": defined.astype(np.float64),
        }
    )


def _hashes(values: NDArray[np.float64]) -> list[str]:
    """Hash each row without the last bits, which a spreadsheet or another parser changes."""
    fractions, exponents = np.frexp(values)
    coarse = np.ldexp(np.round(np.ldexp(fractions, _HASHED_BITS)), exponents - _HASHED_BITS)
    # NaN has many bit patterns, and zero has two.
    canonical = np.where(np.isnan(values), np.inf, coarse + 0.0).astype("<f8")
    return [hashlib.sha256(row.tobytes()).hexdigest() for row in canonical]


TASK = Task(name="table", version=1, options=TableOptions, measure=measure, quick=True)
