"""A label map in memory, whatever file it came from: a grid, and runs of equal labels.

Voxels are numbered with the first axis fastest, `x + nx * (y + ny * z)`. A run is a longest stretch of
consecutive voxels with one label. It may cross rows and slices, and background has runs too. A CT with a
few organs has a thousand times fewer runs than voxels, so a reader turns each slab into runs as it
arrives, and checking, relabelling, hashing and scoring never see the volume itself.

The content hash is the SHA-256 of the ASCII bytes `cohortgate label map 1` and a line feed, followed by
these numbers, each a little-endian signed 64-bit integer:

1. the number of axes (2 or 3), then the three lengths of the shape (the last is 1 for a 2D map);
2. the top three rows of the affine, row by row, in units of 1/4096 mm: each entry in mm is rounded to
   single precision, multiplied by 4096 and rounded half to even;
3. the number of the first voxel of every run, in order;
4. the label of every run, in order.

Users keep these hashes, so the definition must never change. (The unit is a power of two because common
spacings such as 0.78125 mm lie exactly on a decimal rounding boundary.)
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortgate.formats.compiled import Ints, compiled, trailing_zeros, unequal_bytes
from cohortgate.formats.volumes.grid import Grid, Reorientation
from cohortgate.formats.volumes.voxel_values import Cut, Rounder, whole_labels


@dataclass(frozen=True, eq=False)
class LabelMap:
    """Whole, non-negative labels on a grid. Neighbouring runs never have the same label."""

    grid: Grid
    starts: Ints
    labels: Ints
    notes: tuple[str, ...] = ()
    """What the reader had to assume, each as the rest of a sentence whose subject is the file."""

    @classmethod
    def empty(cls, grid: Grid) -> "LabelMap":
        return cls(grid, np.zeros(1, np.int64), np.zeros(1, np.int64))

    @classmethod
    def from_slabs(
        cls,
        grid: Grid,
        slabs: Iterable[NDArray[Any]],
        decode: Callable[[NDArray[Any]], NDArray[np.integer]],
        notes: tuple[str, ...] = (),
    ) -> "LabelMap":
        """Encode flat, contiguous slabs that hold every voxel in order. They may share one buffer.

        `decode` turns stored values into labels. It is given one value for each run, not for each voxel.
        """
        starts, labels = [], []
        voxels = 0
        found = np.empty(0, np.int64)  # Shared by the slabs: fresh memory costs more than the search.
        for slab in slabs:
            if found.size <= slab.size:
                found = np.empty(slab.size + 1, np.int64)
            changes = found[: _find_changes(slab.view(np.uint8), slab.itemsize, found)]
            labels.append(decode(slab.take(changes)))
            starts.append(changes + voxels)
            voxels += slab.size
        if voxels != math.prod(grid.shape):
            raise ValueError(f"{voxels} voxels do not fill a grid of {grid}")
        return cls(
            grid, *_merge_equal_runs(np.concatenate(starts), np.concatenate(labels, dtype=np.int64)), notes
        )

    @classmethod
    def of_array(cls, grid: Grid, values: NDArray[Any], cut: Cut | None = None) -> "LabelMap":
        """Build a label map from stored values, indexed by x, y and z."""
        planes = (plane.ravel() for plane in values.T)
        rounder = Rounder()
        label_map = cls.from_slabs(grid, map(cut.apply, planes) if cut else planes, rounder)
        return replace(label_map, notes=rounder.notes)

    @classmethod
    def of_window(cls, grid: Grid, values: NDArray[Any], start: Sequence[int]) -> "LabelMap":
        """Build a label map of background, but for a block of labels that begins at the voxel `start`."""
        x, y, z = (slice(first, first + length) for first, length in zip(start, values.shape, strict=True))
        empty, plane = np.zeros((2, grid.shape[1], grid.shape[0]), values.dtype)

        def planes() -> Iterator[NDArray[Any]]:
            for index in range(grid.shape[2]):
                if is_inside := z.start <= index < z.stop:
                    plane[y, x] = values[:, :, index - z.start].T
                yield (plane if is_inside else empty).ravel()

        return cls.from_slabs(grid, planes(), whole_labels)

    @classmethod
    def of_runs(cls, grid: Grid, starts: Ints, stops: Ints, labels: Ints) -> "LabelMap":
        """Build a label map from its labelled runs alone, in order."""
        edges = np.append(0, np.column_stack([starts, stops]))
        values = np.append(0, np.column_stack([labels, np.zeros_like(labels)]))
        kept = np.diff(edges, append=math.prod(grid.shape)) > 0
        return cls(grid, *_merge_equal_runs(edges[kept], values[kept]))

    @property
    def stops(self) -> Ints:
        return np.append(self.starts[1:], math.prod(self.grid.shape))

    def voxels(self, first: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Return the slices from `first` up to `stop`, indexed by x, y and z, in the narrowest type."""
        nx, ny, nz = self.grid.shape
        limits = first * nx * ny, (nz if stop is None else stop) * nx * ny
        lengths = self.stops.clip(*limits) - self.starts.clip(*limits)
        return (
            self.labels.astype(np.min_scalar_type(self.labels.max()))
            .repeat(lengths)
            .reshape((nx, ny, -1), order="F")
        )

    def where(self, label: int) -> "LabelMap":
        """Return a map with label 1 where this label is."""
        return self.relabelled(lambda own: int(own == label))

    def relabelled(self, new_label: Callable[[int], int]) -> "LabelMap":
        """Replace every label, asking `new_label` once for each distinct one."""
        distinct = np.unique(self.labels)
        replacements = np.array([new_label(label) for label in distinct.tolist()], np.int64)
        starts, labels = _merge_equal_runs(
            self.starts.copy(), replacements[distinct.searchsorted(self.labels)]
        )
        return replace(self, starts=starts, labels=labels)

    def reoriented(self, change: Reorientation) -> "LabelMap":
        """Return the same labels in the same places, stored in another order."""
        # Runs do not survive a transpose, so this one step builds the volume, in the narrowest type.
        distinct = np.unique(self.labels)
        ranks = distinct.searchsorted(self.labels).astype(np.min_scalar_type(distinct.size - 1))
        lengths = np.diff(self.starts, append=math.prod(self.grid.shape))
        volume = ranks.repeat(lengths).reshape(self.grid.shape, order="F")
        volume = np.flip(volume.transpose(change.axes), tuple(np.flatnonzero(change.flips)))
        slices = (plane.flatten() for plane in volume.T)
        return self.from_slabs(self.grid.reoriented(change), slices, distinct.take, self.notes)

    def content_hash(self) -> str:
        """Return the hash that the module's docstring defines."""
        affine = np.rint(np.array(self.grid.affine[:3], np.float32).astype(np.float64) * 4096)
        digest = hashlib.sha256(b"cohortgate label map 1\n")
        for numbers in ((self.grid.ndim, *self.grid.shape), affine, self.starts, self.labels):
            digest.update(np.ascontiguousarray(numbers, "<i8").data)
        return digest.hexdigest()


@compiled
def _find_changes(data: NDArray[np.uint8], item_size: int, found: Ints) -> int:
    """List in `found` the first item and each that differs from the one before it, and count them.

    Items are compared as bytes, 64 at a time, so one compiled loop serves every type and byte order.
    """
    log_size = trailing_zeros(np.uint64(item_size))
    found[0] = 0
    count = 1
    byte = item_size
    while byte + 64 <= data.size:
        unequal = unequal_bytes(data, byte, byte - item_size)
        while unequal:
            item = (byte + trailing_zeros(unequal)) >> log_size
            unequal &= unequal - np.uint64(1)
            if item_size == 1 or item != found[count - 1]:
                found[count] = item
                count += 1
        byte += 64
    for rest in range(byte, data.size):
        if data[rest] != data[rest - item_size] and rest >> log_size != found[count - 1]:
            found[count] = rest >> log_size
            count += 1
    return count


@compiled
def _merge_equal_runs(starts: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """Join neighbouring runs that have the same label, in place."""
    count = 1
    for run in range(1, starts.size):
        if labels[run] != labels[count - 1]:
            starts[count] = starts[run]
            labels[count] = labels[run]
            count += 1
    return starts[:count], labels[:count]
