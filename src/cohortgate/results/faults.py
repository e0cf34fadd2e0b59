"""Check what a task measured before anything is computed from it. Each fault ends with its remedy."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.metric import Metric, leading_metrics
from cohortgate.core.observations import SUBGROUP_ONLY, axes_of, positions, subgroup_column
from cohortgate.core.options import Options, Role
from cohortgate.core.rankings import Outcome, outcomes_in
from cohortgate.core.task import Measurement
from cohortgate.stats.coverage import SAY_UNDEFINED, Coverage, Mask, is_item, ranks_cases
from cohortgate.stats.estimators import estimator_named
from cohortgate.stats.sums import Floats

_TOLERANCE = 1e-6
"""How far a value may pass its range, relatively, since a task may compute in single precision."""


class FaultyTaskError(InputError):
    """A task broke the rules of a measurement."""

    def __init__(self, task: str, faults: Collection[str]) -> None:
        super().__init__(task, faults)
        self.task, self.faults = task, list(faults)

    def __str__(self) -> str:
        heading = f"The {self.task} task has {counted(len(self.faults), 'fault')} for its author to correct:"
        return "\n  ".join([heading, *self.faults])


def check_measurement(task: str, measurement: Measurement, listed: Cohort | None) -> list[str]:
    """Raise `FaultyTaskError` for an unsound measurement, or return notes on what left a denominator.

    `listed` is the user's cohort table.
    """
    if faults := list(_shape_faults(measurement)):
        raise FaultyTaskError(task, faults)
    cases = pd.Index(measurement.cohort.cases, dtype="str")
    lost = cases.isin(list(measurement.unscored))
    coverage = Coverage.of(measurement.rows, measurement.rankings, cases[~lost], measurement.declarations)
    dropped = _dropped(measurement, listed)
    if faults := [
        *_cohort_faults(measurement, listed, dropped),
        *_hash_faults(measurement),
        *_declaration_faults(measurement.declarations),
        *_row_faults(measurement, cases, lost),
        *_coverage_faults(coverage, measurement),
        *_ranking_faults(measurement, cases),
    ]:
        raise FaultyTaskError(task, faults)
    notes = [f"The task left out {_cases(dropped)} of the cohort table."] if dropped else []
    return notes + _undefined_notes(coverage, measurement.may_be_undefined)


def outside_range(values: Floats, low: float | None, high: float | None) -> Mask:
    """Return which values lie outside their range by more than rounding. An open end is None."""
    tolerance = _TOLERANCE * max(1, abs(low or 0), abs(high or 0))
    least, most = -np.inf if low is None else low, np.inf if high is None else high
    return (values < least - tolerance) | (values > most + tolerance)


def _cases(names: Collection[object]) -> str:
    return f"{counted(len(names), 'case')} ({listing(names, limit=5)})"


def _distinct(column: "pd.Series[str]") -> list[str]:
    return sorted(map(str, column.unique()))


def _shape_faults(measurement: Measurement) -> Iterator[str]:
    """Find the faults that would stop the other checks."""
    if not measurement.declarations:
        yield "It declares no metric. Declare each metric that it measures."
    index = measurement.cohort.table.index
    if not index.is_unique:
        yield f"Its cohort repeats {_cases(sorted(set(index[index.duplicated()])))}. List each case once."
    outcomes = ["outcomes"] if _outcome_columns(measurement.declarations) else []
    for what, table, names, numbers in (
        ("rows", measurement.rows, ["case", "metric"], ["numerator", "denominator"]),
        ("rankings", measurement.rankings, ["case", "curve", *outcomes], ["positives", "score"]),
    ):
        if table is None:
            continue
        if absent := [column for column in (*names, *numbers) if column not in table]:
            yield f"Its {what} lack the columns {listing(absent)}. Add them."
            continue
        for column in numbers:
            try:
                table[column].to_numpy(np.float64)
            except (TypeError, ValueError):
                yield f"The `{column}` column of its {what} holds other things than numbers. Give numbers."


def _dropped(measurement: Measurement, listed: Cohort | None) -> list[str]:
    """Return the cases that the user asked for and the task's cohort lacks."""
    if listed is None:
        return []
    wanted, split = listed.cases, measurement.options.split
    if split is not None:
        splits = listed.table["split"].to_dict() if "split" in listed.table else measurement.cohort.splits
        wanted = [case for case in wanted if splits.get(case) == split]
    return sorted(set(wanted) - set(measurement.cohort.cases))


def _cohort_faults(measurement: Measurement, listed: Cohort | None, dropped: list[str]) -> Iterator[str]:
    if listed is None:
        return
    cohort, options = measurement.cohort, measurement.options
    remedy = "Build the cohort with Cohort.select(request.listed, options)."
    own_options = type(options).model_fields.keys() - Options.model_fields.keys()
    selects = any(options.role(name) is Role.COHORT and getattr(options, name) for name in own_options)
    if dropped and not selects:
        yield (
            f"It dropped {_cases(dropped)} of {listed.source}. Score them, list them in `unscored`, or "
            "select cases by an option of Role.COHORT."
        )
    if added := sorted(set(cohort.cases) - set(listed.cases)):
        yield f"It scored {_cases(added)} that {listed.source} does not list. {remedy}"
    elif listed.patient_guess and "patient" in cohort.table:
        return  # The reference's own `patient` goes before a guess.
    elif "patient" in listed.table and listed.table["patient"].loc[cohort.cases].tolist() != cohort.patients:
        yield f"Its patients are not those of {listed.source}. {remedy}"


def _hash_faults(measurement: Measurement) -> Iterator[str]:
    cases, lost = measurement.cohort.cases, set(measurement.unscored)
    if absent := [case for case in cases if measurement.reference_hashes.get(case) is None]:
        yield f"It gave no reference hash for {_cases(absent)}. Hash every case's reference."
    absent = [case for case in cases if measurement.prediction_hashes.get(case) is None and case not in lost]
    if absent and measurement.options.missing == "error":
        yield (
            f"It gave no prediction hash for {_cases(absent)}. Hash every prediction, and refuse an absent "
            "one unless missing=empty, as Cohort.match does."
        )
    if wrong := sorted(case for case, share in measurement.lost_shares.items() if not 0 <= share <= 1):
        yield f"`lost_shares` is outside 0 to 1 for {_cases(wrong)}. Give the share of items that was lost."


def _declaration_faults(declarations: Mapping[str, Metric]) -> Iterator[str]:
    for name, metric in declarations.items():
        if wrong := [
            part for part in (*metric.parts, *metric.beside) if part == name or part not in declarations
        ]:
            yield f"{name} is made of {listing(wrong)}, and no other metric has that name. Declare each part."


def _row_faults(measurement: Measurement, cases: "pd.Index[str]", lost: Mask) -> Iterator[str]:
    rows = measurement.rows
    declared = {name: metric for name, metric in measurement.declarations.items() if metric.has_rows}
    case, metric = positions(rows["case"], cases), positions(rows["metric"], pd.Index(list(declared)))
    if (case < 0).any():
        yield f"It gave rows for {_cases(_distinct(rows['case'][case < 0]))} outside its cohort. Remove them."
    if (metric < 0).any():
        yield (
            f"It gave rows for {listing(_distinct(rows['metric'][metric < 0]))}, which it does not declare "
            "as a metric with rows of its own. Declare it, or remove the rows."
        )
    known = (case >= 0) & (metric >= 0)
    if not known.any():
        return

    numerator, denominator = (rows[column].to_numpy(np.float64) for column in ("numerator", "denominator"))
    finite = np.isfinite(numerator) & np.isfinite(denominator)
    value = np.divide(
        numerator, denominator, out=np.full(len(rows), np.nan), where=finite & (denominator > 0)
    )
    is_share = np.array([own.proportion for own in declared.values()])[metric]
    bad_share = is_share & ((value < -_TOLERANCE) | (value > 1 + _TOLERANCE))
    outside = _out_of_range(value, metric, list(declared.values()))
    repeated = _repeats(rows, case.astype(np.intp) * len(declared) + metric)
    for wrong, found, remedy in (
        (~finite, "a number that is not finite", "Write an undefined value as 0 over 0."),
        (finite & (denominator < 0), "a negative denominator", "Give a count or weight of 0 or more."),
        (
            finite & (denominator == 0) & (numerator != 0),
            "a numerator with no denominator",
            "Write an undefined value as 0 over 0.",
        ),
        (bad_share, "successes below 0 or above their trials", "Correct them, or declare no proportion."),
        (outside & ~bad_share, "a value outside the declared range", "Correct the value or the range."),
        (repeated, "a repeated row", "Give one row for each case and metric, or name each row's `item`."),
        (lost[case] & (denominator > 0), "a value for an unscored case", "Remove it, or score the case."),
    ):
        if len(at := np.flatnonzero(wrong & known)):
            own, first = rows.iloc[at], at[0]
            name = own["metric"].iloc[0]
            limits = f", against {declared[name].range}" if outside[first] else ""
            yield (
                f"It gave {found} for {listing(_distinct(own['metric']), limit=3)} in "
                f"{_cases(_distinct(own['case']))}: {name} of {own['case'].iloc[0]} is "
                f"{numerator[first]:g} over {denominator[first]:g}{limits}. {remedy}"
            )


def _out_of_range(ratios: Floats, metric: NDArray[np.int32], declared: list[Metric]) -> Mask:
    """Return which rows give their metric a value outside its range. Metrics declared alike go together."""
    kinds = pd.factorize(pd.Index([repr((own.estimator, own.parameters, own.range)) for own in declared]))[0]
    outside = np.zeros(len(ratios), np.bool_)
    for first in np.unique(kinds, return_index=True)[1]:
        own, rows = declared[first], (kinds == kinds[first])[metric]
        outside[rows] = outside_range(
            estimator_named(own.estimator).row_values(ratios[rows], own), *own.range
        )
    return outside


def _repeats(rows: pd.DataFrame, keys: NDArray[np.intp]) -> Mask:
    """Return which rows repeat an earlier one. `keys` tells the cases and metrics apart.

    A subgroup of the task's own tells rows apart too, where they name no item or count only in it.
    """
    if (keys[1:] > keys[:-1]).all() or np.diff(np.sort(keys)).all():
        return np.zeros(len(keys), np.bool_)
    items = is_item(rows)
    by_level = ~items | (rows[SUBGROUP_ONLY].to_numpy(np.bool_) if SUBGROUP_ONLY in rows else False)
    columns = {"item": items, **dict.fromkeys(map(subgroup_column, axes_of(rows)), by_level)}
    codes = {name: (pd.Categorical(rows[name]).codes + 1) * own for name, own in columns.items() if own.any()}
    return pd.DataFrame({"key": keys, **codes}).duplicated().to_numpy()


def _coverage_faults(coverage: Coverage, measurement: Measurement) -> Iterator[str]:
    cases, rowless = coverage.present.index, coverage.rowless
    if rowless.any() and not coverage.itemised:
        yield (
            f"It skipped {_cases(cases[rowless])}, which have no row. {SAY_UNDEFINED} List in `unscored` "
            "those lost through no fault of the model."
        )
    declared = measurement.declarations
    needed = (own for name in leading_metrics(declared) for own in declared[name].inputs or [name])
    for name in dict.fromkeys(needed):
        if name in coverage.means and (skipped := ~coverage.present[name] & ~rowless).any():
            yield f"It skipped {name} in {_cases(cases[skipped])}, which have other rows. {SAY_UNDEFINED}"


def _outcome_columns(declarations: Mapping[str, Metric]) -> set[int]:
    return {column for own in declarations.values() if own.ranking for column in own.ranking.columns}


def _ranking_faults(measurement: Measurement, cases: "pd.Index[str]") -> Iterator[str]:
    rankings, declarations = measurement.rankings, measurement.declarations
    if rankings is None:
        if ranked := [name for name, metric in declarations.items() if metric.ranking]:
            yield f"It gave no `rankings`, which {listing(ranked, limit=3)} needs. Give the scored rows."
        return
    case = positions(rankings["case"], cases)
    positives, scores = (rankings[column].to_numpy(np.float64) for column in ("positives", "score"))
    checks: dict[str, Mask] = {
        "are outside its cohort. Remove them.": case < 0,
        "have a score that is not a number. Rank a case with no score last.": np.isnan(scores),
        "have `positives` that are negative or not finite. Give a count.": ~np.isfinite(positives)
        | (positives < 0),
    }
    if columns := _outcome_columns(declarations):
        checks |= _outcome_checks(rankings, case, columns)
    else:
        curves = pd.Index([name for name, metric in declarations.items() if ranks_cases(metric)])
        checks |= {
            "have a `curve` that is no declared metric. Name it after its metric.": (
                positions(rankings["curve"], curves) < 0
            ),
            "have `positives` other than 1 and 0. Give each its own row.": (positives > 0) & (positives != 1),
        }
    for found, wrong in checks.items():
        if wrong.any():
            yield f"Its rankings of {_cases(_distinct(rankings['case'][wrong]))} {found}"


def _outcome_checks(rankings: pd.DataFrame, case: NDArray[np.int32], columns: set[int]) -> dict[str, Mask]:
    words, length = pd.Categorical(rankings["outcomes"]), max(columns) + 1
    legible = [len(word) >= length and not word.strip("-HF") for word in map(str, words.categories)]
    if (wrong := ~np.array([*legible, False])[words.codes]).any():
        return {f"have `outcomes` that are too short or misspelt. Give {length} of -, H and F.": wrong}
    curves = pd.Categorical(rankings["curve"])
    group = pd.factorize(case.astype(np.intp) * (len(curves.categories) + 1) + curves.codes)[0]
    hits = [
        np.bincount(group, outcomes_in(pd.DataFrame({"outcomes": words}), column) == Outcome.HIT)
        for column in columns
    ]
    excess = np.max(hits, axis=0) > np.bincount(group, rankings["positives"].to_numpy(np.float64))
    return {"have more hits than positives. Match each object once.": excess[group]}


def _undefined_notes(coverage: Coverage, expected: Collection[str]) -> list[str]:
    """Word one note for each set of cases that some metrics have no value in."""
    gaps = ~coverage.valued.drop(columns=list(expected), errors="ignore")
    alike: dict[str, list[str]] = {}
    for name in gaps.columns[gaps.any()]:
        alike.setdefault(_cases(gaps.index[gaps[name]]), []).append(name)
    return [f"{listing(names)}: undefined, and so left out, in {cases}." for cases, names in alike.items()]
