"""Read one case's label map or structures with the default settings, as plug-ins do."""

from collections.abc import Sequence
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.case_files import CaseFile
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.placement import embedded
from cohortgate.formats.volumes.segment_files import ReadSettings, read_segments


def read_structures(files: Sequence[CaseFile] | Path) -> dict[str, LabelMap]:
    """Return a case's masks by the names that its files give them. A plain label map has the name ""."""
    files = [CaseFile(files)] if isinstance(files, Path) else files
    parts = read_segments(files, ReadSettings()).parts
    if len(found := {name or "": label_map for label_map, name in parts}) < len(parts):
        raise InputError(f"{files[0].path}: two of the case's masks have one name. Rename or remove one.")
    return found


def read_label_map(files: Sequence[CaseFile] | Path) -> LabelMap:
    """Return the one label map or mask in a case's files, in any format that `segmentation` reads."""
    if len(found := read_structures(files)) != 1:
        path = files if isinstance(files, Path) else files[0].path
        raise InputError(
            f"{path} holds {len(found)} structures, not one label map. Export it as one volume with a label "
            "for each structure."
        )
    return found.popitem()[1]


def on_grid(label_map: LabelMap, grid: Grid) -> LabelMap:
    """Return a label map reoriented or padded to a grid, so that its voxels pair up with that grid's."""
    if (moved := embedded(label_map, grid)) is None:
        raise InputError(f"a label map of {label_map.grid} does not lie on the grid {grid}. Resample it.")
    return moved
