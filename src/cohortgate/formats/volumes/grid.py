"""Where a label map's voxels lie in the patient."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import permutations

import numpy as np
from nibabel.orientations import aff2axcodes
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import PIXELS, VOXELS

TOLERANCE_VOXELS = 0.05
"""How far a difference in origin, spacing or direction may move a voxel between two equal grids.

Headers hold single precision, and tools round them again, so equal grids are seldom identical.
"""

LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])
Row = tuple[float, float, float, float]


@dataclass(frozen=True)
class Reorientation:
    """A lossless change of storage order: new axis `i` is old axis `axes[i]`, reversed if `flips[i]`."""

    axes: tuple[int, ...] = (0, 1, 2)
    flips: tuple[bool, ...] = (False, False, False)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> "Reorientation":
        """Build one from the old axes' names in their new order, such as `j`, `-i` and `k`."""
        return cls(tuple("ijk".index(name[-1]) for name in names), tuple(name[0] == "-" for name in names))

    def __str__(self) -> str:
        names = ("-" * flip + "ijk"[axis] for axis, flip in zip(self.axes, self.flips, strict=True))
        return f"[{','.join(names)}]"


@dataclass(frozen=True)
class Grid:
    """The shape, spacing and position of a label map. A 2D map is `planar`, with a last axis of 1."""

    shape: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]
    affine: tuple[Row, Row, Row, Row]
    """From voxel indices to millimetres, in axes that point right, anterior and superior."""
    planar: bool = False

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        spacing_mm: Iterable[float],
        affine: NDArray[np.float64],
        *,
        planar: bool = False,
    ) -> "Grid":
        """Build a grid from arrays. Every format's grid is made here, before its voxels are read."""
        nx, ny, nz = map(int, shape)
        VOXELS.check_shape((nx, ny, nz))
        PIXELS.check_shape((nx, ny))
        sx, sy, sz = map(float, spacing_mm)
        x, y, z, w = map(tuple, affine.tolist())
        return cls((nx, ny, nz), (sx, sy, sz), (x, y, z, w), planar)

    @classmethod
    def of_lps(cls, shape: Sequence[int], affine: NDArray[np.float64], *, planar: bool = False) -> "Grid":
        """Build a grid from an affine to LPS, as in DICOM and ITK. Spacings get NIfTI's single precision."""
        with np.errstate(all="ignore"):
            spacing_mm = np.linalg.norm(affine[:3, :3], axis=0).astype(np.float32)
            is_sound = np.isfinite(affine).all() and abs(np.linalg.det(affine[:3, :3] / spacing_mm)) > 1e-3
        if not (is_sound and np.isfinite(spacing_mm).all() and spacing_mm.all() and min(shape) > 0):
            raise InputError("it gives no valid size, spacing or position. Export it again.")
        return cls.of(shape, spacing_mm, LPS_TO_RAS @ affine, planar=planar)

    @property
    def ndim(self) -> int:
        return 2 if self.planar else 3

    @cached_property
    def orientation(self) -> str:
        """Return the direction in which each axis runs, such as `RAS` or `LPS`."""
        return _orientation(self._directions().tobytes())

    @cached_property
    def squareness(self) -> float:
        """Return a voxel's size over the product of its spacings, which is below 1 where axes are sheared."""
        axes = self._directions()[:, : self.ndim]
        return round(math.sqrt(np.linalg.det(axes.T @ axes)), 6)  # Headers hold single precision.

    @property
    def voxel_size(self) -> float:
        """Return a voxel's volume in mm³, or in 2D its area in mm²."""
        return math.prod(self.spacing_mm[: self.ndim]) * self.squareness

    @property
    def diagonal_mm(self) -> float:
        """Return the length of the diagonal, from outer corner to outer corner."""
        return math.hypot(*(self.shape[axis] * self.spacing_mm[axis] for axis in range(self.ndim)))

    def __str__(self) -> str:
        shape = "x".join(map(str, self.shape[: self.ndim]))
        spacing = "x".join(f"{step:.6g}" for step in self.spacing_mm[: self.ndim])
        origin = ", ".join(f"{row[3] + 0:.7g}" for row in self.affine[:3])
        text = f"{shape} voxels of {spacing} mm, {self.orientation}, origin ({origin}) mm"
        directions = self._directions().round(5) + 0
        if np.count_nonzero(directions) == 3:
            return text
        axes = " ".join("({:g}, {:g}, {:g})".format(*axis) for axis in directions.T[: self.ndim])
        return f"{text}, axes {axes}"

    def reorientation_to(self, other: "Grid") -> Reorientation:
        """Return the storage order that brings this grid's axes nearest to those of `other`."""
        cosines = (other._directions().T @ self._directions()).tolist()
        axes = max(permutations(range(3)), key=lambda old: sum(abs(cosines[i][old[i]]) for i in range(3)))
        # Reversing an axis of one voxel moves nothing, and a plane's normal may point either way.
        return Reorientation(
            axes, tuple(cosines[i][axes[i]] < 0 and self.shape[axes[i]] > 1 for i in range(3))
        )

    def reoriented(self, change: Reorientation) -> "Grid":
        """Return the same voxels in the same places, stored in another order."""
        shape = [self.shape[axis] for axis in change.axes]
        affine = np.array(self.affine)[:, [*change.axes, 3]]
        for axis in np.flatnonzero(change.flips):
            affine[:, 3] += affine[:, axis] * (shape[axis] - 1)
            affine[:, axis] *= -1
        spacing_mm = [self.spacing_mm[axis] for axis in change.axes]
        return Grid.of(shape, spacing_mm, affine, planar=self.planar and change.axes[2] == 2)

    def differences(self, other: "Grid") -> list[str]:
        """Return which of shape, spacing, origin and direction differ by more than rounding."""
        if self.shape != other.shape:
            return ["shape"]
        mine, theirs = np.array(self.affine)[:3], np.array(other.affine)[:3]
        shape, spacing_mm = np.array(self.shape), np.array(self.spacing_mm)
        to_voxels = np.linalg.inv(mine[:, :3])
        stretch = (np.array(other.spacing_mm) / spacing_mm - 1) * shape
        if self.planar or other.planar:
            stretch[shape == 1] = 0  # A plane has no thickness to compare.
        turn = to_voxels @ (other._directions() - self._directions()) * spacing_mm * (shape - 1)
        moved_voxels = {"spacing": stretch, "origin": to_voxels @ (theirs - mine)[:, 3], "direction": turn}
        return [name for name, moved in moved_voxels.items() if np.abs(moved).max() > TOLERANCE_VOXELS]

    def _directions(self) -> NDArray[np.float64]:
        """Return one unit column for each axis."""
        axes = np.array(self.affine)[:3, :3]
        directions: NDArray[np.float64] = axes / np.sqrt((axes * axes).sum(axis=0))
        return directions


@lru_cache(maxsize=64)
def _orientation(directions: bytes) -> str:
    """Name the axes' directions. Most cases share theirs, and naming them costs as much as a small case."""
    affine = np.eye(4)
    affine[:3, :3] = np.frombuffer(directions).reshape(3, 3)
    return "".join(aff2axcodes(affine))
