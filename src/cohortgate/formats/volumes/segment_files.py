"""Read the segmentation of one case from its files, whatever their format."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from cohortgate.core.errors import InputError, about, listing
from cohortgate.formats.case_files import CaseFile
from cohortgate.formats.dicom.series import ImageSeries, SeriesFinder
from cohortgate.formats.volumes import itk
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import labels_in
from cohortgate.formats.volumes.mask_files import as_one_mask, read_mask
from cohortgate.formats.volumes.placement import embedded, joint_grid
from cohortgate.formats.volumes.segments import Need, Part, Segments, Selection, Structure
from cohortgate.formats.volumes.slices import stitch
from cohortgate.formats.volumes.voxel_values import Cut

VOLUME_SUFFIXES = (".nii.gz", ".nii", *itk.SUFFIXES)
SUFFIXES = (*VOLUME_SUFFIXES, ".dcm", ".png")


@dataclass(frozen=True)
class ReadSettings:
    """The settings for reading a case's segmentation."""

    cut: Cut | None = None
    images: Path | None = None
    """The case's own scan: a volume, or the folder of a DICOM series."""
    archive: Path | None = None
    """Where else to seek a DICOM object's series, if not under its own folder."""
    finder: SeriesFinder = field(default_factory=SeriesFinder)
    like: Grid | None = None
    """The grid for what has none: slices, and contours without their series."""
    columns_first: bool = False
    """Of slices: see `Segments`."""
    any_depth: bool = False
    selection: Selection = field(default_factory=Selection)
    pixel_mm: float | None = None
    colours: Mapping[int, int] = field(default_factory=dict)
    """The label of each colour in a picture."""


def structures_in(file: CaseFile) -> list[Structure]:
    """Return the structures that a file's header names. A plain label map has none."""
    if file.structure is not None:
        return [Structure(file.structure)]
    if _is_dicom(file.path):
        from cohortgate.formats.dicom import objects

        return objects.structures_in(file.path)
    return itk.structures_in(file.path) if file.path.name.lower().endswith(itk.SUFFIXES) else []


def read_segments(files: Sequence[CaseFile], reading: ReadSettings) -> Segments:
    """Read one case's files into one `Segments`. Every bad file is named in one error.

    A case's hash covers all of its structures. So only if that fails are those left out that nothing needs.
    """
    if files[0].slice is not None:
        return _read_slices(files, reading)
    selection = reading.selection
    try:
        return _read_files(files, replace(reading, selection=selection.needing(Need.WHOLE)))
    except InputError:
        needs = {file: _needs(file, selection) for file in files}
        needed = [file for file, own in needs.items() if not own or any(own.values())]
        if all(need is Need.WHOLE for own in needs.values() for need in own.values()):
            raise
    segments = _read_files(needed or files[:1], reading)
    unread = sorted({name for own in needs.values() for name, need in own.items() if not need})
    note = f"cannot be read whole. The structures that are not scored are left out: {listing(unread)}."
    return replace(segments, notes=(*segments.notes, *[note] * bool(unread)))


def _needs(file: CaseFile, selection: Selection) -> dict[str, Need]:
    with suppress(InputError):
        return {name: selection.need_of(name) for name in map(selection.name_of, structures_in(file))}
    return {}


def _read_files(files: Sequence[CaseFile], reading: ReadSettings) -> Segments:
    found, failures = [], []
    for file in files:
        try:
            segments = _read(
                file.path, reading if file.structure is None else _for_one(file.structure, reading)
            )
            segments = segments.on_scan(_scan_grid(reading) if segments.cropped else None)
            found.append(segments if file.structure is None else _as_structure(segments, file))
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("\n  ".join(failures))
    return found[0] if len(found) == 1 else _on_one_grid(found, files)


def _for_one(structure: str, reading: ReadSettings) -> ReadSettings:
    """Return the settings for a file that is one structure, whatever name it has inside."""
    return replace(reading, selection=Selection().needing(reading.selection.need_of(structure)))


def faults_in(files: Sequence[CaseFile], reading: ReadSettings) -> list[str]:
    """Return the errors of each file by itself, for a case with no reference to lend it a grid."""
    faults = []
    for file in files:
        try:
            if _is_dicom(file.path):
                from cohortgate.formats.dicom.files import opened

                with opened(file.path):
                    structures_in(file)
            else:
                _read(file.path, reading)
        except InputError as error:
            faults.append(str(error))
    return faults


def _lent_grid(reading: ReadSettings) -> Grid | None:
    """Return the grid for contours without their series: the reference's, or that of the scan's volume."""
    is_volume = reading.images and reading.images.name.lower().endswith(VOLUME_SUFFIXES)
    return reading.like or (_scan_grid(reading) if is_volume else None)


def _scan_grid(reading: ReadSettings) -> Grid | None:
    if reading.images is None or not reading.images.is_dir():
        return itk.grid_of(reading.images) if reading.images else None
    with suppress(InputError):
        return series.stacked()[0] if (series := reading.finder.find(reading.images)) else None
    return None


def _read(path: Path, reading: ReadSettings) -> Segments:
    if _is_dicom(path):
        from cohortgate.formats.dicom.objects import read_object

        find, lent = partial(reading.finder.find, _series_folder(path, reading)), partial(_lent_grid, reading)
        return read_object(path, find, lent, reading.cut, reading.selection, reading.pixel_mm)
    return read_mask(path, reading.cut, reading.colours, reading.pixel_mm)


def series_of(path: Path, reading: ReadSettings) -> ImageSeries | None:
    """Return the series that a DICOM object was drawn on, where it is at hand. Other files have none."""
    if not _is_dicom(path):
        return None
    from cohortgate.formats.dicom.objects import drawn_on

    return drawn_on(path, partial(reading.finder.find, _series_folder(path, reading)))


def _series_folder(path: Path, reading: ReadSettings) -> Path:
    return next(own for own in (reading.images, reading.archive, path.parent) if own and own.is_dir())


def _is_dicom(path: Path) -> bool:
    """Return whether a file is DICOM. Its content decides unless it has a known suffix: many have none."""
    if path.name.lower().endswith(SUFFIXES):
        return path.suffix.lower() == ".dcm"
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def _as_structure(segments: Segments, file: CaseFile) -> Segments:
    segments = as_one_mask(segments, file.path)
    values = labels_in([part.label_map for part in segments.parts])
    if len(values) > 1 or len(segments.parts) > 1:
        raise InputError(
            f"{file.path}: this should be the one structure {file.structure!r}, but it holds several "
            f"({listing(values, limit=4)}). If each case's folder has one label map, name it in a pattern "
            f"such as {file.path.parent.parent / '{case}' / file.path.name}."
        )
    parts = [Part(own.relabelled(lambda label: min(label, 1)), file.structure) for own, _ in segments.parts]
    stored = segments.as_stored and _as_structure(segments.as_stored, file)
    return replace(segments, parts=parts, as_stored=stored)


def _on_one_grid(found: Sequence[Segments], files: Sequence[CaseFile]) -> Segments:
    first, cropped = found[0], all(segments.cropped for segments in found)
    whole = next((segments.grid for segments in found if not segments.cropped), None)
    with about(files[0].path.parent):
        grid, parts = whole or joint_grid([segments.grid for segments in found]) or first.grid, []
    for segments, file in zip(found, files, strict=True):
        is_whole = sorted(segments.grid.shape) == sorted(grid.shape)
        for own, name in segments.parts:
            if not (is_whole or segments.cropped) or (moved := embedded(own, grid)) is None:
                raise InputError(
                    f"{file.path}: its grid ({segments.grid}) is not that of {files[0].path} ({grid}). "
                    "Save a case's files on one grid."
                )
            parts.append(Part(moved, name))
    notes = tuple(dict.fromkeys(note for segments in found for note in segments.notes))
    stored = [segments.as_stored or segments for segments in found]
    as_stored = _on_one_grid(stored, files) if any(segments.as_stored for segments in found) else None
    corrections = tuple(dict.fromkeys(own for segments in found for own in segments.corrections))
    return Segments(grid, parts, notes, cropped, first.placed, first.columns_first, as_stored, corrections)


def _read_slices(files: Sequence[CaseFile], reading: ReadSettings) -> Segments:
    if reading.like is None:
        raise InputError(
            f"{files[0].path}: slices need the whole grid of their reference. Give the path of the scans, "
            "as in images='scans/{case}'."
        )
    axes = (1, 0, 2) if reading.columns_first else (0, 1, 2)
    shape = [reading.like.shape[axis] for axis in axes]
    values = stitch(
        {file.slice or 0: file.path for file in files}, shape, any_depth=reading.any_depth
    ).transpose(axes)
    with about(files[0].path.parent):
        label_map = LabelMap.of_array(reading.like, values, reading.cut)
    return Segments(
        reading.like, [Part(label_map)], ("is PNG slices, stitched and resized to the reference's grid.",)
    )
