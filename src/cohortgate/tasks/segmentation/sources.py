"""Find both sides' files for each case of the cohort, and the structures that they name."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import spell_patients, unique_ids
from cohortgate.core.task import Request, Source
from cohortgate.execution.case_cache import CacheRecipe
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import (
    PLACEHOLDER,
    CaseFile,
    Fallbacks,
    Found,
    expanded,
    find_case_files,
    is_one_case,
    passed_over,
)
from cohortgate.formats.volumes.mask_files import OTHER_PICTURES, PICTURE_SUFFIXES
from cohortgate.formats.volumes.scans import scans_by_case
from cohortgate.formats.volumes.segment_files import (
    SUFFIXES,
    VOLUME_SUFFIXES,
    ReadSettings,
    read_segments,
    structures_in,
)
from cohortgate.formats.volumes.segments import Need, Selection, Structure
from cohortgate.formats.volumes.slices import find_slices
from cohortgate.tasks.segmentation.case import PLAIN_SUFFIXES, CaseFiles, HashingFinder, inputs_of
from cohortgate.tasks.segmentation.naming import NamedSide
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.relabel import stored_hash

OTHER_SUFFIXES = (*SUFFIXES[:-1], ".hdr", ".mgz", ".npy", ".npz", ".tif", ".tiff")
Files: TypeAlias = Mapping[str, Sequence[CaseFile]]
Finder: TypeAlias = Callable[[Path | str, Sequence[str], Fallbacks], Found]


class Scans(NamedTuple):
    by_case: Mapping[str, Path]
    archive: Path | None

    def case(
        self, name: str, reference: Sequence[CaseFile], prediction: Sequence[CaseFile] | None = None
    ) -> CaseFiles:
        return CaseFiles(reference, prediction, self.by_case.get(name), self.archive)


@dataclass(frozen=True, eq=False)
class Sources:
    cohort: Cohort
    cases: dict[str, CaseFiles]
    reference: NamedSide
    prediction: NamedSide


def find_sources(request: Request[SegmentationOptions], finder: HashingFinder) -> Sources:
    options, sides = request.options, (str(request.reference), str(request.prediction))
    references, is_lone = case_files(request.reference, "reference", options), is_one_case(sides[0])
    predictions = prediction_files(request.prediction, references, options, is_lone=is_lone)

    cohort = Cohort.of(references, sides[0]).select(request.listed, options)
    if request.listed is None:
        cohort = noting_unread(cohort, passed_over(sides[0], OTHER_SUFFIXES), references, options)
    cohort = cohort.match(predictions, options, source=sides[1])
    scans = find_scans(options, list(references) if is_lone else [])

    def reference_hashes(names: list[str]) -> dict[str, str | None]:
        work = {name: scans.case(name, references[name]) for name in names}
        recipe = CacheRecipe[CaseFiles, str | None](str | None, "reference hash", partial(inputs_of, finder))
        # Scoring reports a bad file, together with all the others.
        hashing = partial(_reference_hash, finder)
        return request.executor.map(hashing, work, "Checking splits", recipe, skip_bad=True)

    cohort.refuse_twins(reference_hashes)
    cases = {case: scans.case(case, references[case], predictions.get(case)) for case in cohort.cases}
    return Sources(
        cohort,
        cases,
        named_side(sides[0], [references], cases, request.executor),
        named_side(sides[1], [predictions], cases, request.executor),
    )


def _reference_hash(finder: HashingFinder, case: CaseFiles) -> str | None:
    """Hash a case's reference, or return None if it is empty."""
    selection = Selection().needing(Need.PART)  # The classes are not settled yet.
    reading = ReadSettings(images=case.images, archive=case.archive, finder=finder, selection=selection)
    segments = read_segments(case.reference, reading)
    return stored_hash(segments) if any(own.labels.any() for own, _ in segments.parts) else None


def noting_unread(
    cohort: Cohort, seen: Iterable[str], found: Iterable[str], options: SegmentationOptions
) -> Cohort:
    """Return the cohort with a note on cases that were `seen` on disk but have no readable reference."""
    if lost := sorted(set(spell_patients(seen, options)) - set(found)):
        return cohort.noting(
            f"Left out {counted(len(lost), 'possible case')} with no reference that is read: "
            f"{listing(map(repr, lost))}."
        )
    return cohort


def case_files(
    source: Source | None, side: str, options: SegmentationOptions, find: Finder = find_case_files
) -> Files:
    if not isinstance(source, str | Path):
        raise InputError(
            f"The segmentation task needs a {side}. Give a folder of label maps, a file, or a path pattern "
            "such as 'masks/{case}/label.nii.gz'."
        )
    cases, files = zip(*find(source, SUFFIXES, OTHER_PICTURES), strict=True)
    return dict(zip(unique_ids(cases, options, source=str(source)), files, strict=True))


def prediction_files(
    source: Source | None,
    cases: Collection[str],
    options: SegmentationOptions,
    find: Finder = find_case_files,
    *,
    is_lone: bool,
) -> Files:
    """Find each case's predicted files. `is_lone` says that the reference is a single case."""
    predictions = case_files(source, "prediction", options, find)
    if is_lone and is_one_case(str(source)) and len(predictions) == 1:
        return dict.fromkeys(cases, next(iter(predictions.values())))  # Whatever their names.
    if predictions.keys().isdisjoint(cases):
        return _slices(expanded(str(source)), options) or predictions
    return predictions


def find_scans(options: SegmentationOptions, lone: Sequence[str]) -> Scans:
    archive = expanded(options.images) if options.images and PLACEHOLDER not in options.images else None
    return Scans(scans_by_case(options.images, options, lone) if options.images else {}, archive)


def _slices(folder: Path, options: SegmentationOptions) -> Files:
    found = find_slices(folder) if folder.is_dir() else {}
    stacks = ([CaseFile(path, slice=z) for z, path in own.items()] for own in found.values())
    return dict(zip(spell_patients(found, options), stacks, strict=True))


def named_side(source: str, found: Iterable[Files], cases: Collection[str], executor: Executor) -> NamedSide:
    """Return the structures that these cases' files name."""
    by_case = [files.get(case, ()) for files in found for case in cases]
    files = [file for own in by_case for file in own]
    plain = {file for file in files if file.structure or file.path.name.lower().endswith(PLAIN_SUFFIXES)}
    headers = {str(file.path): file for file in files if file not in plain}
    # Scoring reports a bad file, together with all the others.
    read = executor.map(structures_in, headers, "Reading names", skip_bad=True)
    named: dict[CaseFile, list[Structure]] = {}
    has_label_maps = False
    for file in files:
        if (own := structures_in(file) if file in plain else read.get(str(file.path))) is not None:
            named[file] = own
            has_label_maps |= not own and file.path.name.lower().endswith(
                (*VOLUME_SUFFIXES, *PICTURE_SUFFIXES)
            )
    structures = [[own for file in case for own in named.get(file, ())] for case in by_case]
    return NamedSide(source, structures, has_label_maps)
