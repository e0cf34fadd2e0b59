"""What any segmentation file holds: label maps, or structures that are known by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from cohortgate.formats.volumes.colours import Swatch
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.placement import embedded


class Structure(NamedTuple):
    name: str
    number: int | None = None
    """Its segment number, in a format where that is meant as a label."""
    details: tuple[str, ...] = ()
    """What else DICOM states of it, which may tell it from another of its name."""


class Need(IntEnum):
    """How much the result needs of a structure."""

    NOTHING = 0
    PART = 1
    """It has rows of its own but is outside `fg`, so what lies within the scan will do."""
    WHOLE = 2


class Selection(NamedTuple):
    """What to call a file's structures, and which of them must be readable."""

    name_of: Callable[[Structure], str] = lambda structure: structure.name
    need_of: Callable[[str], Need] = lambda name: Need.WHOLE

    def needing(self, need: Need) -> "Selection":
        return self._replace(need_of=lambda name: need)


class Part(NamedTuple):
    label_map: LabelMap
    name: str | None = None
    """With a name, this is one structure, and its label is 1."""


@dataclass(frozen=True, eq=False)
class Segments:
    grid: Grid
    parts: Sequence[Part]
    notes: tuple[str, ...] = ()
    """What the reader had to assume, each as the rest of a sentence whose subject is the file."""
    cropped: bool = False
    """Whether the grid may be only the part of its scan that has labels."""
    placed: bool = True
    """False where the format has no position or spacing."""
    columns_first: bool = False
    """Whether a picture of a slice has the first axis across it, as in DICOM and ITK, and not down it."""
    as_stored: "Segments | None" = None
    """Before it was put on its scan's grid."""
    corrections: tuple[str, ...] = ()
    """A whole sentence, naming no file, for each way in which the first release read this file otherwise."""
    swatches: tuple[Swatch, ...] = ()
    """A picture's colours, where its labels hold only if the other pictures use them alike."""

    @classmethod
    def of(cls, label_map: LabelMap, *, placed: bool = True) -> "Segments":
        return cls(label_map.grid, [Part(label_map)], label_map.notes, placed=placed)

    def on_scan(self, grid: Grid | None) -> "Segments":
        """Return the segments on the whole grid of their scan, or unchanged if their voxels do not fit it."""
        if grid is None or not self.cropped:
            return self
        parts = [Part(moved, name) for own, name in self.parts if (moved := embedded(own, grid))]
        if len(parts) < len(self.parts):
            return self
        return replace(self, grid=grid, parts=parts, cropped=False, as_stored=self)
