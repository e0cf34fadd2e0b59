"""Rank models: each metric is a contest, and the overall order is by the mean rank in them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing, suggestion
from cohortgate.core.hashing import rounded
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.execution.progress import step
from cohortgate.execution.threads import one_blas_thread
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.gate.comparable import Named
from cohortgate.ranking.contest import Contest, overall
from cohortgate.ranking.field import RESAMPLES, Field
from cohortgate.ranking.orders import places, tau_figure
from cohortgate.ranking.outputs import Leaderboard
from cohortgate.ranking.pairs import ALPHA
from cohortgate.ranking.summary import (
    ContestDetails,
    Details,
    Method,
    Orders,
    Pair,
    RankingSummary,
    Stability,
    Subgroup,
)
from cohortgate.results.comparison import Bundles, named_results
from cohortgate.results.seeds import seed_disagreements
from cohortgate.stats.sums import Floats, defined_mean

METHODS: tuple[Method, ...] = get_args(Method)


def rank(
    results: Mapping[str, Bundles],
    metric: str | Sequence[str] | None = None,
    method: Method = "mean",
    *,
    by: str | Sequence[str] | None = None,
) -> Leaderboard:
    """Put models in order, measure how far the order can be trusted, and return a `Leaderboard`.

    `results` is a dict by the models' names. Each value is a `Result` or a bundle's folder, or a list of them
    with one for each training seed. `method` is `mean`, `median`, `mean_rank` or `significance`.
    `metric` may hold `*`, and each metric that matches is one contest. Without it, the headlines are.
    `by` names the subgroup axes in whose levels the models are ranked again.
    Results of different cohorts or definitions raise `InputError`.
    """
    if not isinstance(results, Mapping):
        raise InputError("Give the results by their models' names, as in rank({'old': old, 'new': new}).")
    models = {str(name): named_results(own, str(name), str(name)) for name, own in results.items()}
    return rank_models(models, _words(metric), method, _words(by))


@step("Ranking")
@one_blas_thread()
def rank_models(
    models: Mapping[str, Sequence[Named]],
    patterns: Sequence[str],
    method: Method,
    axes: Sequence[str],
    notes: Sequence[str] = (),
) -> Leaderboard:
    """Rank as `rank` does. `notes` say how the models were found."""
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {suggestion(str(method), METHODS)}")
    if len(models) < 2:
        raise InputError(
            f"A ranking needs two models or more, and there is only {listing(models) or 'none'}."
        )
    field = Field(models, patterns)
    parts = [part for axis in dict.fromkeys(axes) for part in field.slices(axis)]
    if not (names := _valued(field, field.contests, WHOLE)):
        raise NothingScoredError(
            " ".join([f"No model has a value for {listing(field.contests)}.", *_gap_notes(field)])
        )
    contests = [Contest(field, name, method) for name in names]
    if lacking := [own.name for own in contests if not own.applies]:
        raise InputError(
            f"The method {method} needs a value for each case, and there is none for {listing(lacking)}. "
            "Use the method mean or significance, or choose other metrics with --metric."
        )
    tried = {
        other: contests
        if other == method
        else [Contest(field, name, other, resample=False) for name in names]
        for other in METHODS
    }
    shown = {
        other: [own for own in found if other == method or _is_telling(own)] for other, found in tried.items()
    }
    complete = {other: overall(found)[1] for other, found in shown.items() if len(found) == len(names)}
    details = Details(
        resamples=RESAMPLES,
        contests={
            own.name: _details(
                own, {m: c.ranks for m, found in shown.items() for c in found if c.name == own.name}
            )
            for own in contests
        },
        overall=Stability(tau=tau_figure(complete[method]), by_method=_by_method(field, complete)),
        subgroups=[found for part in parts if (found := _subgroup(field, names, method, part))],
        notes=[*notes, *_gap_notes(field), *_notes(field, names, models)],
    )
    return Leaderboard(
        RankingSummary(method=method, **dict(_orders(contests))),
        details,
        {name: [own.card for own in models[name]] for name in field.names},
        {name: field.declarations[name] for name in names},
        {own.name: own.ranks[1:] for own in contests},
        complete[method][1:],
        {
            own.name: np.array([defined_mean(own.case_values[at], 0) for at in field.seeds])
            for own in contests
        },
    )


def _words(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _valued(field: Field, names: Sequence[str], part: Slice) -> list[str]:
    """Return the metrics in which some model has a value."""
    return [n for n in names if np.isfinite(Contest(field, n, "mean", part, resample=False).estimates).any()]


def _is_telling(contest: Contest) -> bool:
    """Return whether a method is worth showing beside the chosen one. A median of yes and no is not."""
    return contest.applies and not (contest.method == "median" and contest.metric.proportion)


def _orders(contests: list[Contest]) -> Orders:
    names, (means, ranks) = contests[0].field.names, overall(contests)
    return Orders(
        contests={own.name: places(names, own.values[0], own.ranks) for own in contests},
        overall=places(names, means[0], ranks),
    )


def _subgroup(field: Field, names: Sequence[str], method: Method, part: Slice) -> Subgroup | None:
    applying = _valued(field, [name for name in field.applying(part) if name in names], part)
    if not (contests := [own for name in applying if (own := Contest(field, name, method, part)).applies]):
        return None
    view = field.views(part)[0]
    patients = max(int(view.sample(own.name).present.sum()) for own in contests)
    return Subgroup(axis=str(part.axis), level=str(part.level), patients=patients, **dict(_orders(contests)))


def _by_method(field: Field, ranks: Mapping[Method, Floats]) -> dict[Method, dict[str, int]]:
    return {method: dict(zip(field.names, map(int, own[0]), strict=True)) for method, own in ranks.items()}


def _details(contest: Contest, ranks: Mapping[Method, Floats]) -> ContestDetails:
    names, pairs = contest.field.names, []
    for (a, b), p, adjusted in zip(contest.pairs, contest.p_values[0], contest.adjusted[0], strict=True):
        better, worse = (b, a) if contest.leads(b, a) else (a, b)
        figures = rounded({"p_value": float(p), "adjusted": float(adjusted)})
        pairs.append(
            Pair(better=names[better], worse=names[worse], differs=bool(adjusted < ALPHA), **figures)
        )
    told = contest.beaten[0][contest.ranks[0] == 1].any(axis=0) & (contest.ranks[0] > 1)
    told |= np.isnan(contest.values[0])
    return ContestDetails(
        tau=tau_figure(contest.ranks),
        by_method=_by_method(contest.field, ranks),
        figures={name: contest.figure(at) for at, name in enumerate(names)},
        pairs=pairs,
        like_best=[names[at] for at in np.argsort(contest.ranks[0], kind="stable") if not told[at]],
    )


def _gap_notes(field: Field) -> Iterator[str]:
    for at, model in enumerate(field.names):
        if last := [
            f"{name} (it lacks {field.last(name)[at]})" for name in field.contests if at in field.last(name)
        ]:
            yield (
                f"{model} is put last in {listing(last, limit=4)}. Add the missing predictions, or take "
                "those cases out of the cohort."
            )
        if filled := [
            f"{counted(cases, 'case')} of {name}"
            for name in field.contests
            if at not in field.last(name) and (cases := int(field.filled_cases(name)[at].sum()))
        ]:
            yield f"{model} lacks what a rival has, and gets the worst value, in {listing(filled, limit=4)}."


def _notes(field: Field, names: Sequence[str], models: Mapping[str, Sequence[Named]]) -> Iterator[str]:
    if empty := [name for name in field.contests if name not in names]:
        yield f"No model has a value for {listing(empty)}, so there is no contest in that."
    if twice := [name for name in names if set(field.declarations[name].components) & set(names)]:
        yield f"The overall order counts {listing(twice)} as a contest, beside the classes that it averages."
    view = field.views()[0]
    if few := [name for name in names if 0 < view.sample(name).informative < MIN_PATIENTS]:
        yield f"Under {MIN_PATIENTS} patients were scored for {listing(few)}, so the ranges are too narrow."
    if seeded := [f"{name} ({len(models[name])})" for name in field.names if len(models[name]) > 1]:
        yield f"These models' results were taken as training seeds, and averaged: {listing(seeded)}."
        for name in field.names:
            yield from (f"Warning: {name}'s results {found}." for found in seed_disagreements(models[name]))
