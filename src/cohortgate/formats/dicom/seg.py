"""DICOM SEG: binary, fractional or label-map frames, which may overlap and may leave out empty slices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom.series import Plane
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.segments import Part, Segments, Structure
from cohortgate.formats.volumes.voxel_values import Cut, whole_labels


def structures_in(dataset: Any) -> list[Structure]:
    """Return the segments' names and numbers, without segment 0, a label map's background."""
    numbered = [(int(own.SegmentNumber), own.get("SegmentLabel")) for own in dataset.SegmentSequence]
    return [Structure(str(name or number), number) for number, name in numbered if number]


def read_seg(dataset: Any, cut: Cut | None, series: Grid | None) -> Segments:
    frames = range(int(dataset.get("NumberOfFrames") or 1))

    def described(frame: int, group: str) -> Any:
        own = dataset.PerFrameFunctionalGroupsSequence[frame]
        return getattr(own if group in own else dataset.SharedFunctionalGroupsSequence[0], group)[0]

    planes = [
        Plane.of(
            dataset, described(frame, "PlaneOrientationSequence"), described(frame, "PixelMeasuresSequence")
        )
        for frame in frames
    ]
    positions = np.array(
        [described(frame, "PlanePositionSequence").ImagePositionPatient for frame in frames], float
    )
    measures = described(0, "PixelMeasuresSequence")
    between, thickness = (
        abs(float(measures.get(key) or 0)) for key in ("SpacingBetweenSlices", "SliceThickness")
    )
    # Slices may lie further apart than they are thick. But a lone gap more likely is empty slices.
    guesses = [None, thickness] if len(np.unique(positions.round(2), axis=0)) > 2 else [thickness, None]
    stack = planes[0].stack(positions, [between, series.spacing_mm[2] if series else 0, *guesses, 1.0])
    if stack is None or not all(map(planes[0].matches, planes)):
        raise InputError(
            "its frames do not lie on one evenly spaced grid. Export it on the grid of its series."
        )
    (grid, slices), structures = stack, structures_in(dataset)

    def stacked(own: list[int]) -> LabelMap:
        return LabelMap.from_slabs(
            grid, _planes(dataset, grid, [(slices[f], f) for f in own], cut), whole_labels
        )

    if dataset.SegmentationType == "LABELMAP":
        whole = stacked(list(frames))
        return Segments(
            grid,
            [Part(whole.where(number or 0), name) for name, number in structures],
            cropped=True,
            columns_first=True,
        )
    owners = [
        int(described(frame, "SegmentIdentificationSequence").ReferencedSegmentNumber) for frame in frames
    ]
    if strays := set(owners) - {number for _, number in structures}:
        raise InputError(
            f"a frame belongs to segment {min(strays)}, which it does not describe. Export it again."
        )
    parts = [Part(stacked([f for f in frames if owners[f] == number]), name) for name, number in structures]
    return Segments(grid, parts, cropped=True, columns_first=True)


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
            "it holds fractions. Pass threshold=0.5 for a prediction, or save a reference as binary."
        )
    return Cut(cut.threshold if cut else 0.5, most).apply(values)
