"""DICOM SEG: binary, fractional or label-map frames, which may overlap and may leave out empty slices."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom.codes import details_of
from cohortgate.formats.dicom.files import functional_group
from cohortgate.formats.dicom.series import Plane
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.segments import Part, Segments, Selection, Structure
from cohortgate.formats.volumes.voxel_values import Cut, whole_labels


def structures_in(dataset: Any) -> list[Structure]:
    """Return the segments' names and numbers, without segment 0, a label map's background."""
    return [
        Structure(
            str(own.get("SegmentLabel") or number), number, details_of(own, own.get("SegmentDescription"))
        )
        for own in dataset.SegmentSequence
        if (number := int(own.SegmentNumber))
    ]


def is_placed(dataset: Any) -> bool:
    """Return whether the frames have a position in the patient. Those of a radiograph have none."""
    return functional_group(dataset, 0, "PlanePositionSequence") is not None


def read_seg(dataset: Any, cut: Cut | None, series: Grid | None, selection: Selection) -> Segments:
    owned = _frames_by_segment(dataset, selection)
    frames = sorted({frame for _, own in owned for frame in own}) or [0]
    notes, corrections = [], []
    if (stack := _stack(dataset, frames, series)) is None:
        thinly = _stack(dataset, frames, series, 1.0)
        # Some writers keep empty frames, and it does not matter where those lie.
        filled = [frame for frame in frames if _frame(dataset, frame, cut).any()] or frames[:1]
        if stack := _stack(dataset, filled, series):
            frames = filled
            corrections += ["Empty frames do not decide the grid of a SEG."] * bool(thinly)
        elif (stack := thinly) is None:
            raise InputError(
                "its frames do not lie on one evenly spaced grid. Export it on the grid of its series."
            )
        elif stack[0].shape[2] > 1:
            notes.append("has unevenly spaced frames, which were taken as slices of 1 mm with gaps between.")
    parts = _parts(dataset, owned, stack[0], dict(zip(frames, stack[1], strict=True)), cut)
    return Segments(
        stack[0], parts, tuple(notes), cropped=True, columns_first=True, corrections=tuple(corrections)
    )


def read_picture(dataset: Any, cut: Cut | None, pixel_mm: float | None, selection: Selection) -> Segments:
    """Read the segments of one 2D image that has no position, and so pairs by shape."""
    frames = range(int(dataset.get("NumberOfFrames") or 1))
    sources = {
        (source.get("ReferencedSOPInstanceUID"), str(source.get("ReferencedFrameNumber") or 1))
        for frame in frames
        for source in (functional_group(dataset, frame, "DerivationImageSequence") or {}).get(
            "SourceImageSequence", ()
        )
    }
    owned = _frames_by_segment(dataset, selection)
    if len(sources) > 1 or any(len(own) > 1 for _, own in owned):
        raise InputError(
            "its frames are of several images or tiles, and have no position in the patient. Export one "
            "file for each image."
        )
    stated = (functional_group(dataset, 0, "PixelMeasuresSequence") or {}).get("PixelSpacing")
    down, across = map(float, stated or [pixel_mm or 1] * 2)
    grid = Grid.of_lps((dataset.Columns, dataset.Rows, 1), np.diag([across, down, 1, 1]), planar=True)
    note = (
        "states no pixel spacing, so distances are in pixels. Pass pixel_mm, as in pixel_mm=0.7, for "
        "millimetres."
    )
    parts = _parts(dataset, owned, grid, dict.fromkeys(frames, 0), cut)
    return Segments(grid, parts, () if stated or pixel_mm else (note,), placed=False, columns_first=True)


def _frames_by_segment(dataset: Any, selection: Selection) -> list[tuple[Structure, list[int]]]:
    """Return each segment that is needed, under its settled name, with the frames that may hold it."""
    frames, structures = list(range(int(dataset.get("NumberOfFrames") or 1))), structures_in(dataset)
    named = [own._replace(name=selection.name_of(own)) for own in structures]
    needed = [own for own in named if selection.need_of(own.name)]
    groups = [functional_group(dataset, frame, "SegmentIdentificationSequence") for frame in frames]
    if dataset.get("SegmentationType") == "LABELMAP" or (len(structures) == 1 and not any(groups)):
        return [(own, frames) for own in needed]
    owners = [int(group.ReferencedSegmentNumber) for group in groups]
    if strays := set(owners) - {own.number for own in structures}:
        raise InputError(
            f"a frame belongs to segment {min(strays)}, which it does not describe. Export it again."
        )
    return [(own, [frame for frame in frames if owners[frame] == own.number]) for own in needed]


def _stack(
    dataset: Any, frames: list[int], series: Grid | None, step_mm: float | None = None
) -> tuple[Grid, list[int]] | None:
    """Return the grid through these frames, and each one's slice. None if they form none."""
    groups = partial(functional_group, dataset)
    planes = [
        Plane.of(dataset, groups(frame, "PlaneOrientationSequence"), groups(frame, "PixelMeasuresSequence"))
        for frame in frames
    ]
    positions = np.array(
        [groups(frame, "PlanePositionSequence").ImagePositionPatient for frame in frames], float
    )
    measures = groups(frames[0], "PixelMeasuresSequence")
    between, thickness = (
        abs(float(measures.get(key) or 0)) for key in ("SpacingBetweenSlices", "SliceThickness")
    )
    # Slices may lie further apart than they are thick. But a lone gap more likely is empty slices.
    guesses = [None, thickness] if len(np.unique(positions.round(2), axis=0)) > 2 else [thickness, None]
    steps = [between, series.spacing_mm[2] if series else 0, *guesses]
    if not all(map(planes[0].matches, planes)):
        return None
    return planes[0].stack(positions, [step_mm] if step_mm else steps)


def _parts(
    dataset: Any,
    owned: list[tuple[Structure, list[int]]],
    grid: Grid,
    slices: dict[int, int],
    cut: Cut | None,
) -> list[Part]:
    def stacked(frames: list[int]) -> LabelMap:
        placed = [(slices[frame], frame) for frame in frames if frame in slices]
        return LabelMap.from_slabs(grid, _planes(dataset, grid, placed, cut), whole_labels)

    if "PixelData" not in dataset:
        raise EOFError
    if dataset.SegmentationType != "LABELMAP":
        return [Part(stacked(frames), own.name) for own, frames in owned]
    whole = stacked(list(slices))
    return [Part(whole.where(own.number or 0), own.name) for own, _ in owned]


def _planes(
    dataset: Any, grid: Grid, placed: list[tuple[int, int]], cut: Cut | None
) -> Iterator[NDArray[Any]]:
    """Yield every slice, flattened, as the maximum of the frames that lie on it."""
    on_slice: dict[int, list[int]] = {}
    for index, frame in placed:
        on_slice.setdefault(index, []).append(frame)
    empty = np.zeros(grid.shape[0] * grid.shape[1], np.uint8)
    for index in range(grid.shape[2]):
        own = [_frame(dataset, frame, cut) for frame in on_slice.get(index, [])]
        yield np.max(own, axis=0) if own else empty


def _frame(dataset: Any, index: int, cut: Cut | None) -> NDArray[Any]:
    size, syntax = int(dataset.Rows) * int(dataset.Columns), dataset.file_meta.TransferSyntaxUID
    if dataset.BitsAllocated == 1 and not syntax.is_compressed:
        # A frame of bits need not begin on a byte.
        start, skipped = divmod(index * size, 8)
        packed = np.frombuffer(dataset.PixelData, np.uint8, -(-(skipped + size) // 8), start)
        return np.unpackbits(packed, bitorder="little")[skipped : skipped + size]
    try:
        values = pixel_array(dataset, index=index, raw=True).ravel()
    except RuntimeError:
        raise InputError(
            f"its frames, in {syntax.name}, cannot be decoded. Install pylibjpeg[all], or save it "
            "uncompressed."
        ) from None
    if dataset.SegmentationType != "FRACTIONAL":
        return values
    most = int(dataset.MaximumFractionalValue)
    if cut is None and ((values > 0) & (values < most)).any():
        raise InputError(
            "it holds fractions, such as probabilities, rather than a binary mask. Pass threshold=0.5 for a "
            "prediction, or save a reference as binary."
        )
    return Cut(cut.threshold if cut else 0.5, most).apply(values)
