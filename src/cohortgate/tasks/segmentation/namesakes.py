"""Tell apart structures that share a name, such as two segments called `Kidney`, by what else they state.

This is settled for the whole cohort, so that a patient's only kidney is named as other patients' are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.volumes.segments import Structure
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.relabel import name_key

Cases: TypeAlias = Sequence[Sequence[Structure]]


@dataclass(frozen=True)
class Namesakes:
    telling: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """By the key of a shared name, the places in `Structure.details` that tell its structures apart."""

    def name_of(self, structure: Structure) -> str:
        return _full_name(structure, self.telling.get(name_key(structure.name), ()))


def settle_namesakes(
    reference: Cases, prediction: Cases, options: SegmentationOptions
) -> tuple[Namesakes, list[str]]:
    """Return how to tell namesakes apart, with notes. Those whose shared name an option uses stay united."""
    stated, telling, notes = _names_in(options), {}, []
    in_reference, in_prediction = _groups(reference), _groups(prediction)
    for key in sorted({*in_reference, *in_prediction}):
        sides = [
            [own for own in chain(*side) if name_key(own.name) == key] for side in (reference, prediction)
        ]
        # The reference decides for its own names, so that its classes and hashes suit every model.
        places = _telling_places((in_reference if sides[0] else in_prediction).get(key, []))
        expected, predicted = ({_full_name(own, places) for own in side} for side in sides)
        name, apart = (sides[0] or sides[1])[0].name, listing(sorted(expected or predicted))
        is_asked_for = not stated.isdisjoint(map(name_key, expected | predicted))
        if not places or key in stated or (options.labels and not is_asked_for):
            remedy = f" To score them apart, name them as {apart}." if places else ""
            notes.append(f"Several structures of one case are called {name}, and are united.{remedy}")
            continue
        remedy = f"To score them as one, give that name in labels=, as in \"labels={{1:'{name}'}}\"."
        is_paired = not {*map(name_key, expected), *stated}.isdisjoint(map(name_key, predicted))
        if expected and predicted and not is_paired and (is_asked_for or not options.classes):
            raise InputError(
                f"The reference's structures called {name!r} are {apart}, but the prediction's are "
                f"{listing(sorted(predicted))}. Pair them with prediction_map. {remedy}"
            )
        telling[key] = places
        notes.append(f"Structures called {name} were told apart as {apart}. {remedy}")
    return Namesakes(telling), notes


def _names_in(options: SegmentationOptions) -> set[str]:
    listed = options.classes, options.reference_map, options.prediction_map, *(options.regions or {}).values()
    return {name_key(str(name)) for names in (options.names.values(), *listed) for name in names or ()}


def _full_name(structure: Structure, places: Sequence[int]) -> str:
    detail = " ".join(own for at, own in enumerate(structure.details) if own and at in places)
    if not detail:
        return structure.name
    return detail if name_key(structure.name) in name_key(detail) else f"{structure.name} {detail}"


def _groups(cases: Cases) -> dict[str, list[list[Structure]]]:
    """Return, by name, each case's structures that share it, in formats that state more than names."""
    groups: dict[str, list[list[Structure]]] = {}
    for case in cases:
        by_name: dict[str, list[Structure]] = {}
        for own in case:
            if own.details:
                by_name.setdefault(name_key(own.name), []).append(own)
        for key, group in by_name.items():
            if len(group) > 1:
                groups.setdefault(key, []).append(group)
    return groups


def _telling_places(groups: Sequence[Sequence[Structure]]) -> list[int]:
    """Return the places of the details that each tell more structures apart than those before them."""

    def kinds(places: Iterable[int]) -> int:
        return sum(
            len({tuple(name_key(own.details[at]) for at in places) for own in group}) for group in groups
        )

    count = len(groups[0][0].details) if groups else 0
    return [place for place in range(count) if kinds(range(place + 1)) > kinds(range(place))]
