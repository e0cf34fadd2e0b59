"""Score one case: read its files, bring them to one grid and one set of labels, and run the kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cohortgate.core.errors import InputError, about
from cohortgate.formats.case_files import CaseFile
from cohortgate.formats.volumes.colours import Swatch, colours_in
from cohortgate.formats.volumes.grey_levels import check_levels
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import labels_in, layers_hash, union_of, without
from cohortgate.formats.volumes.mask_files import flattened
from cohortgate.formats.volumes.segment_files import ReadSettings, faults_in, read_segments
from cohortgate.formats.volumes.segments import Segments
from cohortgate.formats.volumes.voxel_values import Cut
from cohortgate.tasks.segmentation.alignment import Aligned, CaseSide, align
from cohortgate.tasks.segmentation.case import CaseFiles, HashingFinder
from cohortgate.tasks.segmentation.kernel import ClassScore, score_classes
from cohortgate.tasks.segmentation.lesions import Lesions, match_lesions
from cohortgate.tasks.segmentation.morphology import padded
from cohortgate.tasks.segmentation.namesakes import Namesakes
from cohortgate.tasks.segmentation.naming import selection_of
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.relabel import Relabel, stored_hash

_COHORT_WIDE = {
    "split",
    "bins",
    "ids",
    "columns",
    "missing",
    "statistics",
    "cross",
    "classes",
    "images",
    "overlays",
    "volume_tolerance",
}
"""Options that choose cases, find files or sum up, and change no one case's score."""


@dataclass(frozen=True)
class PairScore:
    """The scores of one case. Grids and hashes describe each side in its own orientation."""

    classes: dict[int, ClassScore]
    """Every label but 0 that occurs on either side, in ascending order, and then the regions that do."""
    reference_grid: Grid
    prediction_grid: Grid | None
    reference_hash: str
    prediction_hash: str
    notes: tuple[str, ...]
    """Sentences that name no file or case, so that equal ones can be grouped over a cohort."""
    lesions: dict[int, Lesions] = field(default_factory=dict)
    corrections: tuple[str, ...] = ()
    """Those of both sides' files."""
    swatches: tuple[tuple[Swatch, ...], tuple[Swatch, ...]] = ((), ())
    """The reference's colours, and the prediction's."""
    has_spacing: bool = True
    """False for a reference that is a picture, or a stack of them, whose pixels have no stated size."""

    @property
    def size_unit(self) -> str:
        """The unit of `sizes`."""
        if self.reference_grid.planar:
            return "mm²" if self.has_spacing else "pixels"
        return "mL" if self.has_spacing else "voxels"

    @property
    def size_name(self) -> str:
        return "area" if self.reference_grid.planar else "volume"

    def voxels(self, label: int) -> tuple[int, int]:
        """Return a class's voxels in the reference and in the prediction, as they are scored."""
        score = self.classes.get(label)
        return (score.reference_voxels, score.prediction_voxels) if score else (0, 0)

    def sizes(self, label: int) -> tuple[float, float]:
        """Return a class's volume, or in 2D its area, in the reference and in the prediction."""
        (expected, predicted), per_unit = self.voxels(label), 1000 if self.size_unit == "mL" else 1
        voxel = self.reference_grid.voxel_size
        return expected * voxel / per_unit, predicted * voxel / per_unit


@dataclass(frozen=True, eq=False)
class Scorer:
    """Reads and scores single cases. Threads may share one."""

    options: SegmentationOptions = field(default_factory=SegmentationOptions)
    reference: Relabel = field(default_factory=lambda: Relabel("reference"))
    prediction: Relabel = field(default_factory=lambda: Relabel("prediction"))
    finder: HashingFinder = field(default_factory=HashingFinder)
    fingerprint: bool = True
    """Whether to hash both sides. It can be turned off to measure the cost of hashing."""
    namesakes: Namesakes = field(default_factory=Namesakes)
    palettes: tuple[Mapping[int, int], Mapping[int, int]] = ({}, {})
    """The label of each colour on either side, where the palettes' indices turned out not to be labels."""

    def score(self, case: CaseFiles) -> PairScore:
        """Score one case. A missing prediction is scored, and hashed, as an empty map."""
        return self.compare(*self._read(case), is_predicted=bool(case.prediction))

    def compare(self, reference: CaseSide, prediction: CaseSide, *, is_predicted: bool = True) -> PairScore:
        aligned = self.prepared(reference, prediction)
        own, others = self._tolerances
        pooled = self.options.hd95 == "pooled"
        classes = score_classes(
            aligned.reference, aligned.prediction, lambda label: own.get(label, others), pooled
        )
        for region, labels in self.regions.items():
            sides = ([union_of(side, labels)] for side in (aligned.reference, aligned.prediction))
            tolerance_mm = {1: own.get(region, others)}
            if found := score_classes(next(sides), next(sides), tolerance_mm.__getitem__, pooled):
                classes[region] = found[1]
        has_lesions = "lesions" in (self.options.metrics or ())
        return PairScore(
            classes=classes,
            reference_grid=reference.segments.grid,
            prediction_grid=prediction.segments.grid if is_predicted else None,
            reference_hash=self.hash_of(reference),
            prediction_hash=self.hash_of(prediction),
            notes=(
                *self._notes(reference, prediction),
                *aligned.notes,
                *_extent_notes(reference, prediction, classes),
            ),
            lesions=self._lesions(aligned) if has_lesions else {},
            corrections=(*reference.segments.corrections, *prediction.segments.corrections),
            swatches=(reference.segments.swatches, prediction.segments.swatches),
            has_spacing=self.has_spacing(reference),
        )

    def aligned(self, case: CaseFiles) -> Aligned:
        return self.prepared(*self._read(case))

    @property
    def settings(self) -> str:
        """What a case's score depends on, beside its files. A new option counts until it is listed here."""
        options = self.options.model_dump(exclude=_COHORT_WIDE)
        return repr(
            (options, self.reference, self.prediction, self.fingerprint, self.namesakes, self.palettes)
        )

    @cached_property
    def regions(self) -> dict[int, list[int]]:
        return self.options.region_labels()

    @cached_property
    def _tolerances(self) -> tuple[dict[int, float], float]:
        return self.options.tolerances()

    def read_reference(self, case: CaseFiles) -> CaseSide:
        cut = Cut.at_level(level) if (level := self.options.reference_cutoff) else None
        colours = colours_in(self.options.reference_map) or self.palettes[0]
        reading = replace(self._reading(case), cut=cut, colours=colours)
        return self._side(case.reference, reading, self.reference)

    def read_prediction(self, case: CaseFiles, reference: CaseSide) -> CaseSide:
        grid = reference.segments.grid
        if case.prediction is None:
            empty = LabelMap.empty(grid)
            return CaseSide(reference.path, Segments.of(empty), [empty])
        reading = replace(
            self._prediction_reading(case),
            like=None if reference.segments.cropped else grid,
            columns_first=reference.segments.columns_first,
            any_depth=self.options.resample is not None,
        )
        return self._side(case.prediction, reading, self.prediction)

    def _prediction_reading(self, case: CaseFiles) -> ReadSettings:
        options = self.options
        cut = None if options.threshold is None else Cut(options.threshold, options.prediction_scale or 1)
        cut = Cut.at_level(options.prediction_cutoff) if options.prediction_cutoff else cut
        colours = colours_in(options.reference_map) | colours_in(options.prediction_map)
        return replace(self._reading(case), cut=cut, colours=colours or self.palettes[1])

    def _side(self, files: Sequence[CaseFile], reading: ReadSettings, relabel: Relabel) -> CaseSide:
        selection = selection_of(self.options, relabel, self.namesakes)
        segments, path = read_segments(files, replace(reading, selection=selection)), files[0].path
        segments = flattened(segments) if self.options.planar else segments
        layers = relabel.layers(segments, path)
        # Values that were mapped or named one by one are labels, whatever they look like.
        if not {*self.options.names, self.options.ignore_label} >= set(labels_in(layers)):
            with about(path):
                segments = replace(segments, notes=(*segments.notes, *check_levels(layers[0])))
        return CaseSide(path, segments, layers)

    def _reading(self, case: CaseFiles) -> ReadSettings:
        return ReadSettings(
            images=case.images, archive=case.archive, finder=self.finder, pixel_mm=self.options.pixel_mm
        )

    def _read(self, case: CaseFiles) -> tuple[CaseSide, CaseSide]:
        try:
            reference = self.read_reference(case)
        except InputError as error:
            faults = faults_in(case.prediction or (), self._prediction_reading(case))
            raise InputError("\n  ".join([str(error), *faults])) from None
        return reference, self.read_prediction(case, reference)

    def prepared(self, reference: CaseSide, prediction: CaseSide) -> Aligned:
        """Return both sides on one grid, as they are scored."""
        options = self.options
        turn = Reorientation.of_names(options.prediction_axes) if options.prediction_axes else None
        aligned = align(reference, prediction, resample=options.resample is not None, turn=turn)
        if options.pad_mm:
            aligned = replace(aligned, prediction=padded(aligned.prediction, options.pad_mm))
        if options.ignore_label is None:
            return aligned
        hole = union_of(aligned.reference, [options.ignore_label])
        expected, predicted = (
            [without(layer, hole) for layer in side] for side in (aligned.reference, aligned.prediction)
        )
        predicted = [
            layer.relabelled(lambda label: label * (label != options.ignore_label)) for layer in predicted
        ]
        return Aligned(expected, predicted, aligned.notes)

    def _lesions(self, aligned: Aligned) -> dict[int, Lesions]:
        return match_lesions(
            aligned.reference,
            aligned.prediction,
            self.regions,
            least_iou=self.options.lesion_iou,
            connectivity=self.options.lesion_connectivity,
        )

    def hash_of(self, side: CaseSide) -> str:
        """Hash one side. Structures count by name, since their labels may depend on the other cases."""
        if not self.fingerprint:
            return ""
        is_named = any(name for _, name in side.segments.parts)
        return stored_hash(side.segments) if is_named else layers_hash(side.layers)

    def has_spacing(self, reference: CaseSide) -> bool:
        own = reference.segments
        return own.placed or self.options.pixel_mm is not None or set(own.grid.spacing_mm) != {1}

    def _notes(self, reference: CaseSide, prediction: CaseSide) -> list[str]:
        notes = []
        for side, relabel in ((reference, self.reference), (prediction, self.prediction)):
            notes += [
                f"The {relabel.side} {note}" for note in (*side.segments.notes, *relabel.notes(side.segments))
            ]
        grid = reference.segments.grid
        if grid.planar:
            notes.append("The reference is 2D, so surfaces are outlines within the plane.")
        elif 1 in grid.shape and sorted(grid.shape)[1] > 1 and not reference.segments.cropped:
            notes.append(
                "The reference is a volume of one slice, so every voxel of a mask counts as its surface. "
                "Pass planar=true to measure between outlines, as in a picture."
            )
        if not (self.has_spacing(reference) or reference.segments.columns_first):
            kind = reference.path.suffix[1:].upper()
            notes.append(
                f"The reference is a {kind}, so distances are in pixels. Pass pixel_mm for millimetres."
            )
        if (
            self.options.threshold is not None
            and not self.options.prediction_map
            and not any(name for _, name in prediction.segments.parts)
            and len(labels_in(reference.layers)) > 1
            and max(labels_in(prediction.layers), default=1) == 1
        ):
            notes.append("The reference has several classes, but one probability map can only be class 1.")
        return notes


def _extent_notes(reference: CaseSide, prediction: CaseSide, classes: Mapping[int, ClassScore]) -> list[str]:
    is_one_sided = any(not (score.reference_voxels and score.prediction_voxels) for score in classes.values())
    is_whole = not prediction.segments.cropped and prediction.path != reference.path
    note = (
        "A missed or invented class gets the image's diagonal as its distance, but the files may cover only "
        "part of their scan, so its distances may be far too small. Name the scans with images=."
    )
    return [note] if is_one_sided and reference.segments.cropped and not is_whole else []
