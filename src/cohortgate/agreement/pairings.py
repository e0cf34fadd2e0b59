"""Who is scored against whom, on which cases, and what that leaves out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import near_misses
from cohortgate.core.panel import Pairing, Panel, among


@dataclass(frozen=True, eq=False)
class Pairings:
    cohort: Cohort
    """The cases that two readers or more read."""
    read: Mapping[str, set[str]]
    pairs: Mapping[tuple[str, str], Pairing]
    readers: Mapping[str, Pairing]
    """Each reader against the majority of the others."""
    model: Mapping[str, Pairing]
    """The model against each of those majorities, on the same cases."""

    @property
    def pairings(self) -> list[Pairing]:
        return [*self.pairs.values(), *self.readers.values(), *self.model.values()]


def plan_pairings(panel: Panel, *, has_model: bool) -> Pairings:
    selected = set(panel.cohort.cases)
    read = {name: selected.intersection(cases) for name, cases in panel.cases.items()}
    times = Counter(case for cases in read.values() for case in cases)
    shared = {case for case, readers in times.items() if readers > 1}
    for name, cases in read.items():
        if cases.isdisjoint(shared):
            raise InputError(
                f"Reader {name} has no case of the cohort in common with another reader. Check the ids, or "
                f"leave that reader out.{near_misses(panel.cases[name], selected - cases)}"
            )
    cohort = replace(among(panel.cohort, shared), notes=(*panel.cohort.notes, *_coverage_notes(read, times)))
    readers = {
        name: Pairing(tuple(other for other in read if other != name), name, among(cohort, cases), (name,))
        for name, cases in read.items()
    }
    pairs = {
        (first, second): Pairing((first,), second, among(cohort, both), (second,))
        for first, second in combinations(read, 2)
        if (both := read[first] & read[second])
    }
    model = {name: own._replace(reader=None) for name, own in readers.items() if has_model}
    return Pairings(cohort, read, pairs, readers, model)


def _coverage_notes(read: Mapping[str, set[str]], times: Mapping[str, int]) -> list[str]:
    notes = [
        f"Reader {name} has nothing for {counted(len(unread), 'case')}, and has no score or vote there: "
        f"{listing(unread, limit=5)}."
        for name, cases in read.items()
        if (unread := sorted(times.keys() - cases))
    ]
    if lone := sorted(case for case, readers in times.items() if readers == 1):
        notes.append(
            f"Left out {counted(len(lone), 'case')} that only one reader read: {listing(lone)}."
            f"{near_misses(lone, times.keys() - set(lone))}"
        )
    if two := sum(readers == 2 for readers in times.values()):
        notes.append(f"In {counted(two, 'case')} with two readers, the majority of the others is one reader.")
    if strangers := [f"{a} and {b}" for a, b in combinations(read, 2) if read[a].isdisjoint(read[b])]:
        notes.append(f"These readers share no case, and have no pairwise score: {listing(strangers)}.")
    return notes
