"""Give each named structure its label, the same in every case and on both sides.

A structure's number in its file often says only in which order it was drawn, so names decide.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.volumes.segments import Need, Selection, Structure
from cohortgate.tasks.segmentation.namesakes import Namesakes, settle_namesakes
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.relabel import Relabel, name_key


@dataclass(frozen=True)
class NamedSide:
    source: str
    cases: Sequence[Sequence[Structure]]
    """The structures that each case's files name."""
    has_label_maps: bool

    @cached_property
    def structures(self) -> list[Structure]:
        return [own for case in self.cases for own in case]

    def renamed(self, namesakes: Namesakes) -> "NamedSide":
        cases = [[own._replace(name=namesakes.name_of(own)) for own in case] for case in self.cases]
        return replace(self, cases=cases)


@dataclass(frozen=True)
class Naming:
    options: SegmentationOptions
    """With the reference's own names as `labels`, unless the user gave some."""
    reference: Relabel
    prediction: Relabel
    extra: Mapping[int, str]
    """The structures that only the prediction has, which are no part of the definition."""
    notes: tuple[str, ...] = ()
    namesakes: Namesakes = field(default_factory=Namesakes)


def settle_names(options: SegmentationOptions, reference: NamedSide, prediction: NamedSide) -> Naming:
    namesakes, notes = settle_namesakes(reference.cases, prediction.cases, options)
    naming = _settle_labels(options, reference.renamed(namesakes), prediction.renamed(namesakes))
    return replace(naming, notes=(*notes, *naming.notes), namesakes=namesakes)


def selection_of(options: SegmentationOptions, relabel: Relabel, namesakes: Namesakes) -> Selection:
    """Return what the result needs of one side's structures."""
    needed = options.chosen_labels()
    if needed is None and relabel.side == "prediction" and options.labels:
        needed = [*options.names, *(options.reference_map or {}).values()]
    if needed is not None:
        needed += [options.ignore_label or 0, *chain(*options.region_labels().values())]

    def need_of(name: str) -> Need:
        if not (label := relabel.label_of(name)):
            return Need.NOTHING
        return Need.WHOLE if needed is None or label in needed else Need.PART

    return Selection(namesakes.name_of, need_of)


def _settle_labels(options: SegmentationOptions, reference: NamedSide, prediction: NamedSide) -> Naming:
    scale = None if options.threshold is not None else options.prediction_scale
    stated = {
        name_key(old): new for old, new in (options.reference_map or {}).items() if isinstance(old, str)
    }
    stated |= {"ignore": options.ignore_label} if options.ignore_label else {}

    def relabels(names: Mapping[int, str]) -> tuple[Relabel, Relabel]:
        """Return each side's relabelling. A name in `reference_map` holds for the prediction too."""
        by_name = {name_key(name): label for label, name in names.items() if label > 0} | stated
        return (
            Relabel("reference", options.reference_scale, options.reference_map, by_name),
            Relabel("prediction", scale, options.prediction_map, by_name),
        )

    extra: dict[int, str] = {}
    if options.labels is None and reference.has_label_maps:
        if own := _unknown(reference, relabels({})[0]):
            raise _unnumbered(reference, own)
        if own := _unknown(prediction, relabels({})[1]):
            labels = _free_numbers(own, prediction, relabels({})[1])
            if labels:
                return Naming(options, *relabels(labels), {}, (_numbered_note("prediction", labels),))
            if not options.prediction_map:
                raise _unnumbered(prediction, own)
    elif options.labels is None:
        expected, predicted = relabels({})
        own = _unknown(reference, expected)
        labels = _free_numbers(own, reference, expected)
        if own and not labels and prediction.has_label_maps:
            raise _unnumbered(reference, own)
        labels = labels or _by_name(own, max(_taken(reference, expected)))
        options = options.parse(
            options.model_dump() | {"labels": labels}, source=f"The names in {reference.source}"
        )
        highest = max(0, *labels, *_taken(reference, expected), *_taken(prediction, predicted))
        extra = _by_name(_unknown(prediction, relabels(labels)[1]), highest)
        if labels and prediction.has_label_maps:
            return Naming(options, *relabels(labels | extra), extra, (_numbered_note("reference", labels),))

    for side, relabel in zip((reference, prediction), relabels(options.names), strict=True):
        _refuse_unknown_names(side, relabel, options, has_classes=bool(options.names or reference.structures))
    return Naming(options, *relabels(options.names | extra), extra)


def _unknown(side: NamedSide, relabel: Relabel) -> list[Structure]:
    return [own for own in side.structures if relabel.label_of(own.name) is None]


def _taken(side: NamedSide, relabel: Relabel) -> set[int]:
    """Return 0 and the labels that a map, or a name that is a number, gives to structures."""
    return {0} | {relabel.label_of(own.name) or 0 for own in side.structures}


def _free_numbers(structures: Sequence[Structure], side: NamedSide, relabel: Relabel) -> dict[int, str]:
    numbers = _own_numbers(structures) or {}
    return numbers if _taken(side, relabel).isdisjoint(numbers) else {}


def _numbered_note(side: str, labels: Mapping[int, str]) -> str:
    pairs = listing(f"{name} as {label}" for label, name in sorted(labels.items()))
    return f"Took the {side}'s {pairs}. If the label maps number them otherwise, say so with labels=."


def _refuse_unknown_names(
    side: NamedSide, relabel: Relabel, options: SegmentationOptions, *, has_classes: bool
) -> None:
    unknown, regions = _unknown(side, relabel), set(map(name_key, options.regions or ()))
    if clashes := [own for own in unknown if name_key(own.name) in regions]:
        cause = f"{_listed(clashes)}, named like a region, which stands for several labels together"
    elif unknown and len(unknown) == len(side.structures) and has_classes:
        cause = f"{_listed(unknown)}, but the classes are {listing(options.names.values())}: none in common"
    else:
        return
    raise InputError(
        f"{side.source} has the structures {cause}. Give each its label with "
        f"\"{relabel.side}_map={{'{(clashes or unknown)[0].name}':1}}\"."
    )


def _own_numbers(structures: Sequence[Structure]) -> dict[int, str] | None:
    """Return the files' own numbering, if each number keeps one name. A lone unnumbered name is 1."""
    pairs = {
        (own.number, name_key(own.name)): own.name
        for own in sorted(structures, reverse=True, key=lambda s: s.name)
    }
    numbers, names = ({pair[part] for pair in pairs} for part in (0, 1))
    if None not in numbers and len(pairs) == len(numbers) == len(names):
        return {number: name for (number, _), name in pairs.items() if number}
    return {1: min(pairs.values())} if len(names) == 1 else None


def _by_name(structures: Sequence[Structure], after: int) -> dict[int, str]:
    names = {name_key(name): name for name in sorted((own.name for own in structures), reverse=True)}
    return {label: names[key] for label, key in enumerate(sorted(names), start=after + 1)}


def _unnumbered(side: NamedSide, structures: Sequence[Structure]) -> InputError:
    return InputError(
        f"{side.source} has structures by name ({_listed(structures)}), and other files have label numbers. "
        f"Say which is which with \"labels={{1:'{structures[0].name}'}}\"."
    )


def _listed(structures: Sequence[Structure]) -> str:
    return listing(sorted({own.name for own in structures}))
