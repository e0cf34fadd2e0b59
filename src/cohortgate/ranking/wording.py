"""How a ranking is put into words, the same on the page, in the tables and in the terminal."""

from collections.abc import Sequence
from itertools import pairwise

from cohortgate.core.errors import counted, listing
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.ranking.standings import Standings
from cohortgate.ranking.summary import Figure, Method, Place, Subgroup, winners
from cohortgate.report import wording

METHOD_NAMES: dict[Method, str] = {
    "mean": "the metric's own value",
    "median": "the median over cases",
    "mean_rank": "the mean of the ranks within each case",
    "significance": "the number of rivals significantly beaten",
}
_MOST_DECIMALS = 5


def firsts(order: Sequence[Place]) -> list[str]:
    return [place.name for place in order if place.rank == 1]


def headline(found: Standings) -> str:
    best = firsts(found.overall)
    if len(best) > 1:
        return f"{listing(best, limit=4)} share first place among {len(found.overall)} models."
    often = share(found.overall[0])
    return f"{best[0]} is first of {len(found.overall)} models, and stays first in {often} of resamples."


def basis(found: Standings) -> str:
    cases = (
        f"{counted(found.card.cases.expected, 'case')} of {counted(found.card.summary.patients, 'patient')}"
    )
    names = list(found.contests)
    where = names[0] if len(names) == 1 else f"each of {len(names)} contests, and overall by the mean rank"
    return f"Ranked by {METHOD_NAMES[found.method]} in {where}, on {cases}."


def findings(found: Standings) -> list[str]:
    """Say who else could be first, and what changes the winner."""
    name, *others = found.contests
    best = firsts(found.overall)
    if others:
        near = [place.name for place in found.overall if place.rank_low == 1 and place.rank > 1]
        lines = [f"Other models whose range of ranks reaches first place: {listing(near) or 'none'}."]
    else:
        near = [own for own in found.details.contests[name].like_best if own not in best]
        lines = [f"Models that cannot be told from the best: {listing(near) or 'none'}."]
    for method in METHOD_NAMES:
        tried = {
            n: own.by_method[method] for n, own in found.details.contests.items() if method in own.by_method
        }
        if changed := [n for n in tried if changes_winner(found.contests[n], tried[n])]:
            lines.append(
                f"Under the method {method}, the winner changes in {len(changed)} of "
                f"{counted(len(tried), 'contest')}: {listing(changed)}."
                if others
                else f"Under the method {method}, first place goes to {listing(winners(tried[name]))}."
            )
    if moved := [
        f"{own.axis} = {own.level} ({listing(firsts(own.overall), limit=2)})"
        for own in found.details.subgroups
        if is_telling(own) and set(best).isdisjoint(firsts(own.overall))
    ]:
        lines.append(f"Another model is first in {listing(moved, limit=6)}.")
    return lines


def is_telling(subgroup: Subgroup) -> bool:
    """Return whether a subgroup has patients enough for its resamples to mean anything."""
    return subgroup.patients >= MIN_PATIENTS


def changes_winner(order: Sequence[Place], ranks: dict[str, int]) -> bool:
    """Return whether no winner of an order is first under other ranks. A tie with it is no change."""
    return set(firsts(order)).isdisjoint(winners(ranks))


def share(place: Place) -> str:
    """Write a share of first places, but never as a none or an all that it is not."""
    value = place.first_share
    return f"{value:.1%}" if 0 < value < 0.01 or 0.99 < value < 1 else f"{value:.0%}"


def rank_range(place: Place) -> str:
    return (
        f"{place.rank_low} to {place.rank_high}" if place.rank_low < place.rank_high else str(place.rank_low)
    )


def mean_rank(place: Place) -> str:
    return wording.UNDEFINED if place.value is None else f"{place.value:.2f}"


def figure_texts(figures: dict[str, Figure]) -> dict[str, tuple[str, str]]:
    """Return each model's value and interval, with more decimals where the best two would look alike."""
    values = sorted({own.value for own in figures.values() if own.value is not None})
    ends = [*pairwise(values[:2]), *pairwise(values[-2:])]
    decimals = None
    if any(wording.figure(a) == wording.figure(b) for a, b in ends):
        usual = len(wording.figure(values[-1]).partition(".")[2])
        apart = (n for n in range(usual, _MOST_DECIMALS) if all(round(a, n) != round(b, n) for a, b in ends))
        decimals = next(apart, _MOST_DECIMALS) if max(map(abs, values)) >= 0.001 else None

    def text(value: float | None) -> str:
        return wording.figure(value) if decimals is None or value is None else f"{value:,.{decimals}f}"

    return {
        name: (text(own.value), "" if own.low is None else f"{text(own.low)} to {text(own.high)}")
        for name, own in figures.items()
    }


def tau_text(tau: Figure) -> tuple[str, str]:
    if tau.value is None:
        return wording.UNDEFINED, ""
    return f"{tau.value:.2f}", f"{tau.low:.2f} to {tau.high:.2f}"
