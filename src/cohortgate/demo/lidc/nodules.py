"""Group a scan's outlines into nodules.

The database says neither who drew an outline nor which outlines show the same nodule, so both are
inferred from the voxels: outlines that overlap show one nodule, and were drawn by different readers.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from cohortgate.demo.lidc.database import IMAGE_SIDE, Outline, Scan
from cohortgate.demo.lidc.voxels import Box, rasterise

READERS_PER_SCAN = 4
THIN_UP_TO_MM = 1.5


@dataclass(frozen=True, eq=False)
class Nodule:
    scan: Scan
    outlines: tuple[Outline, ...]
    """In the database's order."""
    readers: int | None
    """How many readers outlined it. None when some may have seen two nodules where others saw one."""

    @property
    def name(self) -> str:
        """Return a unique name: the patient, who may have two scans, and the first outline's id."""
        return f"{self.scan.patient}_{self.outlines[0].id:04d}"

    @property
    def held_out(self) -> Outline:
        """Return the outline of the one reader of four who plays the model."""
        # Taking turns by scan is blind to the outlines, and favours no place in the database's order.
        return self.outlines[self.scan.id % READERS_PER_SCAN]

    @property
    def panel(self) -> list[Outline]:
        """Return the outlines of the other three readers, who make the reference."""
        return [outline for outline in self.outlines if outline is not self.held_out]


def scan_subgroups(scan: Scan) -> dict[str, str]:
    return {
        "slice_thickness": "thin" if scan.slice_thickness_mm <= THIN_UP_TO_MM else "thick",
        "contrast": "contrast" if scan.contrast else "no-contrast",
    }


def group_nodules(scan: Scan) -> list[Nodule]:
    """Return the scan's nodules, in order of their first outline. Each outline belongs to exactly one."""
    overlaps = _overlaps(scan)
    _, groups = connected_components(overlaps, directed=False)
    nodules = []
    for group in dict.fromkeys(groups):
        members = np.flatnonzero(groups == group)
        one_per_reader = len(members) <= READERS_PER_SCAN and overlaps[np.ix_(members, members)].all()
        outlines = tuple(scan.outlines[member] for member in members)
        nodules.append(Nodule(scan, outlines, readers=len(outlines) if one_per_reader else None))
    return nodules


def _overlaps(scan: Scan) -> NDArray[np.bool_]:
    """Return whether each pair of outlines shares a voxel."""
    voxels = [_voxel_numbers(outline) for outline in scan.outlines]
    overlaps = np.eye(len(voxels), dtype=np.bool_)
    for first, second in combinations(range(len(voxels)), 2):
        overlaps[first, second] = overlaps[second, first] = not voxels[first].isdisjoint(voxels[second])
    return overlaps


def _voxel_numbers(outline: Outline) -> set[int]:
    box = Box.around([outline])
    x, y, z = (np.argwhere(rasterise(outline, box)) + box.start).T
    return set(((z * IMAGE_SIDE + y) * IMAGE_SIDE + x).tolist())
