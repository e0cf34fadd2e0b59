"""Refuse results that cannot be compared, and say what differs."""

import json
from collections.abc import Collection, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import pandas as pd

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.metric import Metric
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.core.options import Role
from cohortgate.core.scorecard import Scorecard
from cohortgate.core.waiver import Waiver
from cohortgate.gate.corrections import corrected_since
from cohortgate.gate.overlap import Overlap, differences, predicts_alike
from cohortgate.gate.waivers import WaivableError, chosen_waivers, waived
from cohortgate.stats.coverage import SAY_UNDEFINED, Coverage, ranks_cases

_DEFINING = ("direction", "ideal", "estimator", "unit", "ranking", "inputs", "parameters")
_SCORE_AGAIN = "Score both models again with the same reference and cohort table."
_WAYS_ON = (
    "Score the baseline's predictions again on the new cohort. If the baseline has no predictions for the "
    "new cases, pass --on shared: the verdict then rests on the unchanged cases, and the others are reported "
    "separately."
)


class Named(NamedTuple):
    """A result, and what the user calls it."""

    name: str
    card: Scorecard
    model: str | None = None
    """What the place that it came from, such as an MLflow run, calls its model."""


def refuse_incomparable(
    baseline: Sequence[Named],
    candidate: Sequence[Named],
    *,
    on_shared: bool = False,
    waivers: Sequence[Waiver] = (),
    waive: Collection[str] = (),
) -> None:
    """Raise `InputError` unless the results can be compared. The baseline may be empty.

    `on_shared` lets the two sides' cases differ, but never those of one side's seeds. The same holds for the
    settings of those of the task's `waivers` that `waive` names.
    """
    for first, *others in filter(None, (baseline, candidate)):
        for other in others:
            _refuse_other_footing(first, other, remedy=_SCORE_AGAIN)
            _refuse_other_definition(first, other)
    if baseline and candidate:
        _refuse_other_footing(baseline[0], candidate[0], remedy=None if on_shared else _WAYS_ON)
        _refuse_other_definition(baseline[0], candidate[0], waivers, waive)
    for one, other in combinations([*baseline, *candidate], 2):
        _refuse_other_declarations(one, other)
    _refuse_skipped([*baseline, *candidate])
    for side in (baseline, candidate):
        for one, other in combinations(side, 2):
            if one.card.case_table["prediction_hash"].equals(other.card.case_table["prediction_hash"]):
                raise _repeated(one, other)
    # A single result may meet itself, as the baseline's own point in a sweep does.
    if len(baseline) + len(candidate) > 2:
        for one, other in ((b, c) for b in baseline for c in candidate):
            if predicts_alike(one.card, other.card):
                raise _repeated(one, other)


def refuse_incomparable_models(models: Sequence[Sequence[Named]]) -> None:
    """Raise `InputError` unless many models, each with its seeds, can be ranked. Two may predict alike."""
    for seeds in models:
        refuse_incomparable([], seeds)
    first, *others = (seeds[0] for seeds in models)
    for other in others:
        _refuse_other_footing(first, other, remedy=_SCORE_AGAIN)
        _refuse_other_definition(first, other)
    for one, other in combinations([first, *others], 2):
        _refuse_other_declarations(one, other)
    _refuse_skipped([first, *others])


def _repeated(one: Named, other: Named) -> InputError:
    return InputError(
        f"{one.name} and {other.name} hold the same predictions. Several results of one model are read as "
        "separate training runs (seeds), and a copy would make the model look steadier than it is. Give each "
        "training seed once."
    )


def _refuse_other_footing(one: Named, other: Named, *, remedy: str | None) -> None:
    """Refuse another task or cohort. With no `remedy`, the cases may differ."""
    a, b = one.card, other.card
    both = f"{one.name} and {other.name}"
    if a.task != b.task:
        raise InputError(
            f"{both} are results of different tasks, {a.task} and {b.task}. Score both models with the same "
            "task."
        )
    _refuse_unchecked_images(one, other)
    selections, corrected = _setting_changes(a, b, Role.COHORT), corrected_since({one.name: a, other.name: b})
    if selections or (remedy and a.fingerprints.cohort != b.fingerprints.cohort):
        found = "\n  ".join([*_cohort_changes(one, other), *selections])
        remedy = corrected or (_SCORE_AGAIN if selections else remedy)
        raise InputError(f"{both} were scored on different cohorts:\n  {found}\n{remedy}")


def _refuse_unchecked_images(one: Named, other: Named) -> None:
    """Refuse a result whose cohort covers its images beside one whose does not. Every case would differ."""
    if one.card.fingerprints.cohort == other.card.fingerprints.cohort:
        return
    for given, lacking in ((one, other), (other, one)):
        if [own.card.summary.options.get("corpus") is None for own in (given, lacking)] == [False, True]:
            raise InputError(
                f"{given.name} was scored with its images and {lacking.name} without them, so there is no "
                f"proof that both models saw the same ones. Make {lacking.name} again with corpus=DIR added "
                "to its command, where DIR is the folder that holds images/."
            )


def _refuse_other_definition(
    one: Named, other: Named, waivers: Sequence[Waiver] = (), waive: Collection[str] = ()
) -> None:
    a, b = one.card, other.card
    chosen = chosen_waivers(waivers, waive, a.task)
    if a.fingerprints.definition == b.fingerprints.definition or waived(a, b, chosen):
        return
    found = "\n  ".join(_setting_changes(a, b, Role.DEFINITION))
    fault = f"{one.name} and {other.name} define their metrics differently:\n  {found}"
    corrected = corrected_since({one.name: a, other.name: b})
    if waiver := next((own for own in waivers if waived(a, b, [own])), None):
        fault = "\n".join(filter(None, [fault, corrected]))
        raise WaivableError(fault, waiver.name, waiver.rescoring(one.name, other.name))
    beyond = f"\nThat is more than --waive {listing(waive)} covers." if waive else ""
    raise InputError(f"{fault}{beyond}\n{corrected or 'Score both models again with the same options.'}")


def _refuse_other_declarations(one: Named, other: Named) -> None:
    a, b = one.card.declarations, other.card.declarations
    shared = a.keys() & b.keys()
    if changes := [
        f"{name}: {change}" for name in a if name in b for change in _metric_changes(a[name], b[name], shared)
    ]:
        raise InputError(
            f"{one.name} and {other.name} were scored by versions of the task whose metrics differ: "
            f"{listing(changes, limit=5)}. Score both models again with one version of the {one.card.task} "
            "task."
        )


def _metric_changes(a: Metric, b: Metric, shared: Collection[str]) -> list[str]:
    """Describe the differences that the scores cannot have caused.

    A task may infer a proportion or a bound from the scores, and average a class that one side lacks.
    """
    if a == b:
        return []
    first, second = (own.model_dump(mode="json") for own in (a, b))
    changed = [key for key in _DEFINING if first.get(key) != second.get(key)]
    if any(None not in bounds and bounds[0] != bounds[1] for bounds in zip(a.range, b.range, strict=True)):
        changed.append("range")
    if any(name in shared for name in set(a.components) ^ set(b.components)):
        changed.append("components")
    return [f"{key} is {first.get(key)!r} against {second.get(key)!r}" for key in changed]


def _refuse_skipped(results: Sequence[Named]) -> None:
    """Refuse a result that has no row where another has a value, unless a count of 0 explains it."""
    if len(results) < 2:
        return
    covered = [(named, _coverage(named.card)) for named in results]
    for (one, own), (other, others) in permutations(covered, 2):
        names = [name for name, metric in one.card.declarations.items() if ranks_cases(metric)] + own.means
        if own.present[names].to_numpy().all() and not own.rowless.any():
            continue
        # A new reference may leave a metric nothing to measure.
        alike = one.card.fingerprints.cohort == other.card.fingerprints.cohort
        relabelled = [] if alike else Overlap.of(one.card.case_table, other.card.case_table).relabelled
        valued = others.valued.drop(index=relabelled, errors="ignore")
        valued = valued.reindex(own.present.index, columns=own.present.columns, fill_value=False)
        gaps = {"every metric": own.rowless & valued.any(axis=1)}
        for name, metric in one.card.declarations.items():
            if name in valued and (ranks_cases(metric) or (name in own.means and name in others.means)):
                gaps[name] = ~own.present[name] & valued[name]
        for name, skipped in gaps.items():
            if skipped.any():
                raise InputError(
                    f"{one.name} skips {name} in {counted(int(skipped.sum()), 'case')} that {other.name} "
                    f"scores: {listing(skipped.index[skipped])}. Have the {one.card.task} task corrected, "
                    f"and score again. For its author: {SAY_UNDEFINED}"
                )


def _coverage(card: Scorecard) -> Coverage:
    cases = card.case_table["case"][card.case_table["status"] != "unscored"]
    return Coverage.of(card.observations, card.rankings, pd.Index(cases), card.declarations)


def _setting_changes(a: Scorecard, b: Scorecard, role: Role) -> list[str]:
    def shown(card: Scorecard, key: str) -> str:
        value = card.summary.settings[role].get(key, card.summary.options.get(key))
        return json.dumps(value, ensure_ascii=False)

    first, second = a.summary.settings[role], b.summary.settings[role]
    changed = [key for key in sorted(first | second) if first.get(key) != second.get(key)]
    return [f"{key} is {shown(a, key)} against {shown(b, key)}" for key in changed]


def _cohort_changes(one: Named, other: Named) -> list[str]:
    a, b = one.card.case_table, other.card.case_table
    overlap, differs = Overlap.of(a, b), differences(a, b)
    changes = {
        f"added cases, only in {other.name}": overlap.added,
        f"removed cases, only in {one.name}": overlap.removed,
        "relabelled cases, whose reference differs": overlap.relabelled,
        f"subgroup axes only in {one.name}": [axis for axis in axes_of(a) if axis not in axes_of(b)],
        f"subgroup axes only in {other.name}": [axis for axis in axes_of(b) if axis not in axes_of(a)],
    }
    columns = {"patient": "patient"} | {
        subgroup_column(axis): f"subgroup {axis!r}" for axis in axes_of(differs)
    }
    for column, what in columns.items():
        changes[f"regrouped cases, whose {what} differs"] = list(differs.index[differs[column]])
    return [f"{what}: {listing(names)}" for what, names in changes.items() if names]
