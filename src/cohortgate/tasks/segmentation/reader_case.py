"""One case of several readers: read once, scored in every pairing, and let go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from cohortgate.core.errors import InputError
from cohortgate.execution.case_cache import CacheRecipe, CaseInputs
from cohortgate.formats.volumes.colours import Swatch
from cohortgate.formats.volumes.layers import Layers, labels_in, union_of, united, without
from cohortgate.formats.volumes.segments import Part, Segments
from cohortgate.tasks.segmentation.alignment import Aligned, CaseSide, align
from cohortgate.tasks.segmentation.case import CaseFiles, inputs_of
from cohortgate.tasks.segmentation.majority import majority
from cohortgate.tasks.segmentation.pair import PairScore, Scorer


class ReaderCase(NamedTuple):
    readers: Mapping[str, CaseFiles]
    """The files of each reader who read the case."""
    model: CaseFiles
    pairings: Mapping[int, tuple[tuple[str, ...], str | None]]
    """The voters and the reader of each pairing that has it, by the pairing's place."""


class Scored(NamedTuple):
    """The scores, labels and notes of one case."""

    scores: dict[int, PairScore]
    """By the place of each pairing that has it."""
    labels: dict[str, list[int]]
    """By reader."""
    notes: list[str]
    swatches: list[tuple[Swatch, ...]]
    """The colours of each reader's picture, and of the model's."""


@dataclass(frozen=True, eq=False)
class ReaderScorer:
    of_reader: Scorer
    of_model: Scorer

    @property
    def recipe(self) -> CacheRecipe[ReaderCase, Scored]:
        return CacheRecipe(Scored, [self.of_reader.settings, self.of_model.settings], self._inputs)

    def score(self, case: ReaderCase) -> Scored:
        reads, notes = self.read(case.readers)
        vote = cache(lambda voters: self.majority(reads, voters))
        model = self.of_model.read_prediction(case.model, next(iter(reads.values())))
        scores = {}
        for place, (voters, reader) in case.pairings.items():
            reference = vote(tuple(name for name in voters if name in reads))
            scores[place] = (
                self.of_model.compare(reference, model, is_predicted=bool(case.model.prediction))
                if reader is None
                else self.of_reader.compare(reference, reads[reader])
            )
        swatches = [own.segments.swatches for own in (*reads.values(), model)]
        return Scored(scores, {name: labels_in(own.layers) for name, own in reads.items()}, notes, swatches)

    def read(self, readers: Mapping[str, CaseFiles]) -> tuple[dict[str, CaseSide], list[str]]:
        """Read the readers' label maps onto one grid, and return them with notes."""
        files = {name: own.reference for name, own in readers.items()}
        reads = {name: self.of_reader.read_reference(own) for name, own in readers.items()}
        notes = [
            f"Reader {name} {note}"
            for name, own in reads.items()
            for note in (*own.segments.notes, *self.of_reader.reference.notes(own.segments))
        ]
        if len(set(map(len, files.values()))) > 1:
            most = max(map(len, files.values()))
            notes += [
                f"Reader {name} has fewer files than another, and is taken to have seen nothing more."
                for name, own in files.items()
                if len(own) < most
            ]
        moved = {
            name: replace(own, segments=replace(own.segments, swatches=reads[name].segments.swatches))
            for name, own in _on_one_grid(reads).items()
        }
        return moved, notes

    def majority(self, reads: Mapping[str, CaseSide], voters: Sequence[str]) -> CaseSide:
        """Return the voters' majority, ignoring whatever any reader of the case marks as ignored."""
        layers = majority([reads[name].layers for name in voters])
        if (ignored := self.of_reader.options.ignore_label) is not None:
            hole = union_of([layer for own in reads.values() for layer in own.layers], [ignored])
            kept = [without(layer, hole) for layer in layers]
            layers = united(hole.grid, [*kept, hole.relabelled(lambda label: label * ignored)])
        return _with_layers(reads[voters[0]], layers)

    def _inputs(self, case: ReaderCase) -> CaseInputs | None:
        found = inputs_of(self.of_model.finder, *case.readers.values(), case.model)
        return found and CaseInputs(found.files, [found.facts, list(case.readers), case.pairings])


def _on_one_grid(reads: Mapping[str, CaseSide]) -> dict[str, CaseSide]:
    """Align the maps to the first uncropped one's grid, or else the smallest that holds every crop."""
    base = min(reads.values(), key=lambda own: own.segments.cropped)
    if base.segments.cropped:
        for own in reads.values():
            base = _with_layers(base, _aligned(base, own).reference)
    corrections = tuple(text for own in reads.values() for text in own.segments.corrections)
    base = replace(base, segments=replace(base.segments, corrections=corrections))
    return {name: _with_layers(base, _aligned(base, own).prediction) for name, own in reads.items()}


def _aligned(base: CaseSide, other: CaseSide) -> Aligned:
    try:
        return align(base, other, resample=False)
    except InputError:
        raise InputError(
            f"{other.path} and {base.path} are on different grids, and readers are never resampled.\n"
            f"  {other.segments.grid}\n  {base.segments.grid}\nSave both with the geometry of their image."
        ) from None


def _with_layers(like: CaseSide, layers: Layers) -> CaseSide:
    """Wrap layers that are already relabelled as a side with the path and placement of `like`."""
    own = like.segments
    parts = [Part(layer) for layer in layers]
    segments = Segments(layers[0].grid, parts, (), own.cropped, own.placed, own.columns_first)
    segments = replace(segments, corrections=own.corrections)
    return CaseSide(like.path, segments, layers)
