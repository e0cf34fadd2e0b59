"""Sets of voxels as sparse bit masks, with their overlap and their surfaces.

Think of the volume as one bit for each voxel, packed along x into 64-bit words, with a margin of zeros
round every row, every slice and the whole. A `Mask` lists only the words that are not zero. To look up
neighbours, a mask is painted on a *canvas*, the full array of words, and erased afterwards; so one canvas
serves every class, and a class costs only as much as it has words. The margins make "outside the volume"
read as background with no test for the border.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cohortgate.formats.compiled import Ints, Words, compiled, count_ones
from cohortgate.formats.volumes.label_map import LabelMap

_ONE = np.uint64(1)
_TOP = np.uint64(63)
_FULL = np.uint64(2**64 - 1)
_SMALL_LABEL = 4096


class Layout(NamedTuple):
    """Where each voxel lies on the canvas.

    Voxel (x, y, z) is bit `x % 64` of word `first_word + z * slice_words + y * row_words + x // 64`.
    """

    first_word: int
    row_words: int
    slice_words: int
    words: int

    @classmethod
    def around(cls, shape: tuple[int, int, int], margin: tuple[int, int, int]) -> "Layout":
        """Return a layout with at least `margin` empty voxels, and at least one, around each axis."""
        margin_x, margin_y, margin_z = (max(voxels, 1) for voxels in margin)
        # Neighbouring rows share the margin between them, and so do neighbouring slices.
        row_words = -(-(shape[0] + margin_x) // 64)
        slice_words = (shape[1] + margin_y) * row_words
        first_word = margin_z * slice_words + (margin_y + 1) * row_words
        return cls(first_word, row_words, slice_words, 2 * first_word + shape[2] * slice_words)

    def canvas(self) -> Words:
        return np.zeros(self.words, np.uint64)


class Mask(NamedTuple):
    """The words that hold a set's voxels, in ascending order, and the bits of each."""

    words: Ints
    bits: Words
    voxels: int


def class_masks(label_map: LabelMap, layout: Layout) -> dict[int, Mask]:
    """Return the mask of every label but 0 that occurs."""
    # Small labels can index a table as they are; large ones are first replaced by their ranks.
    largest = int(label_map.labels.max())
    if largest < _SMALL_LABEL:
        labels, classes = np.arange(largest + 1), label_map.labels
    else:
        labels = np.union1d(label_map.labels, [0])
        classes = labels.searchsorted(label_map.labels)
    nx, ny, nz = label_map.grid.shape
    owners, words, bits, voxels = _pack(label_map.starts, classes, labels.size, nx, ny, nz, layout)
    words, bits, bounds = _group(owners, words, bits, labels.size)
    return {
        label: Mask(words[start:stop], bits[start:stop], count)
        for label, count, (start, stop) in zip(
            labels.tolist(), voxels.tolist(), pairwise(bounds.tolist()), strict=True
        )
        if count
    }


@compiled
def overlap(one: Mask, other: Mask, canvas: Words) -> int:
    """Count the voxels that are in both masks."""
    _paint(one, canvas)
    shared = 0
    for i in range(other.words.size):
        shared += count_ones(canvas[other.words[i]] & other.bits[i])
    _erase(one, canvas)
    return shared


@compiled
def surface(mask: Mask, canvas: Words, layout: Layout, planar: bool) -> Mask:
    """Return the voxels that share a face with a voxel outside the mask; in a plane, an edge."""
    _paint(mask, canvas)
    row, plane = layout.row_words, 0 if planar else layout.slice_words
    words = np.empty(mask.words.size, np.int64)
    bits = np.empty(mask.words.size, np.uint64)
    count = voxels = 0
    for i in range(mask.words.size):
        word, inside = mask.words[i], mask.bits[i]
        along_x = (inside << _ONE | canvas[word - 1] >> _TOP) & (inside >> _ONE | canvas[word + 1] << _TOP)
        along_y = canvas[word - row] & canvas[word + row]
        along_z = canvas[word - plane] & canvas[word + plane]
        exposed = inside & ~(along_x & along_y & along_z)
        words[count], bits[count] = word, exposed
        count += exposed != 0
        voxels += count_ones(exposed)
    _erase(mask, canvas)
    return Mask(words[:count], bits[:count], voxels)


@compiled
def _paint(mask: Mask, canvas: Words) -> None:
    for i in range(mask.words.size):
        canvas[mask.words[i]] = mask.bits[i]


@compiled
def _erase(mask: Mask, canvas: Words) -> None:
    for i in range(mask.words.size):
        canvas[mask.words[i]] = 0


@compiled
def _pack(
    starts: Ints, classes: Ints, class_count: int, nx: int, ny: int, nz: int, layout: Layout
) -> tuple[Ints, Ints, Words, Ints]:
    """Cut the runs into words: the class, place and bits of each, and the voxels of each class."""
    capacity = starts.size + layout.words  # Every entry begins where a run or a word does.
    owners = np.empty(capacity, np.int64)
    words = np.empty(capacity, np.int64)
    bits = np.empty(capacity, np.uint64)
    voxels = np.zeros(class_count, np.int64)
    last_word = np.zeros(class_count, np.int64)
    last_entry = np.zeros(class_count, np.int64)
    count = row_start = 0
    row_word = layout.first_word
    for run in range(starts.size):
        owner = classes[run]
        if owner == 0:
            continue
        voxel = starts[run]
        stop = starts[run + 1] if run + 1 < starts.size else nx * ny * nz
        voxels[owner] += stop - voxel
        while voxel < stop:
            if voxel >= row_start + nx:
                row = voxel // nx
                row_start = row * nx
                row_word = layout.first_word + row // ny * layout.slice_words + row % ny * layout.row_words
            x = voxel - row_start
            length = min(stop - voxel, nx - x, 64 - (x & 63))
            word, piece = row_word + (x >> 6), _FULL >> np.uint64(64 - length) << np.uint64(x & 63)
            if word == last_word[owner]:
                bits[last_entry[owner]] |= piece
            else:
                owners[count], words[count], bits[count] = owner, word, piece
                last_word[owner], last_entry[owner] = word, count
                count += 1
            voxel += length
    return owners[:count], words[:count], bits[:count], voxels


@compiled
def _group(owners: Ints, words: Ints, bits: Words, class_count: int) -> tuple[Ints, Words, Ints]:
    """Sort the words by class, stably. Class `c` ends up between `bounds[c]` and `bounds[c + 1]`."""
    bounds = np.zeros(class_count + 2, np.int64)
    for owner in owners:
        bounds[owner + 2] += 1
    for owner in range(class_count):
        bounds[owner + 2] += bounds[owner + 1]
    grouped_words = np.empty(words.size, np.int64)
    grouped_bits = np.empty(words.size, np.uint64)
    for i in range(owners.size):
        place = bounds[owners[i] + 1]
        grouped_words[place], grouped_bits[place] = words[i], bits[i]
        bounds[owners[i] + 1] = place + 1
    return grouped_words, grouped_bits, bounds[:-1]
