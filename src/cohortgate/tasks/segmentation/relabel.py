"""Bring one side's stored values to the label numbers that both sides share."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from cohortgate.core.errors import InputError, about, listing
from cohortgate.core.hashing import digest
from cohortgate.formats.volumes.grey_levels import check_levels
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, layers_hash, united
from cohortgate.formats.volumes.segments import Segments
from cohortgate.formats.volumes.voxel_values import LARGEST_LABEL


def name_key(name: str) -> str:
    """Return a key under which `Lung L`, `lung_l` and `LungL` are one structure."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).strip().casefold())


def stored_hash(segments: Segments) -> str:
    """Hash each named structure's voxels as stored, before any label is given to them."""
    segments = segments.as_stored or segments
    by_name: dict[str, list[LabelMap]] = {"": []}
    for label_map, name in segments.parts:
        if label_map.labels.any():
            by_name.setdefault(name_key(name or ""), []).append(label_map)
    return digest({name: layers_hash(united(segments.grid, maps)) for name, maps in by_name.items()})


@dataclass(frozen=True)
class Relabel:
    """One side's mapping from stored values to labels: divide by `scale`, then look up in `mapping`."""

    side: str
    """`reference` or `prediction`, which is how the options' names begin."""
    scale: float | None = None
    mapping: Mapping[int | str, int] | None = None
    """New labels for old ones, which may merge or become 0. Others keep their value."""
    names: Mapping[str, int] = field(default_factory=dict)
    """The label of each structure, by its `name_key`. A name in `mapping` outranks it."""

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"{self.side}_scale is {self.scale:g}. Give a positive number, or leave it out.")
        for old, new in (self.mapping or {}).items():
            if not 0 <= new <= LARGEST_LABEL:
                raise InputError(
                    f"{self.side}_map sends {old} to {new}, which cannot be a label. Use a positive whole "
                    "number, or 0 to turn it into background."
                )

    def label_of(self, name: str) -> int | None:
        """Return a structure's label, or None if it is not scored. A name that is a number is that label."""
        mapping, key = self.mapping or {}, name_key(name)
        for old, new in mapping.items():
            if isinstance(old, str) and name_key(old) == key:
                return new
        label = self.names.get(key, int(key) if name.strip().isdecimal() and len(key) < 19 else None)
        return None if label is None else mapping.get(label, label)

    def layers(self, segments: Segments, path: Path) -> Layers:
        maps = [
            self.apply(own, path)
            if name is None
            else own.relabelled({0: 0, 1: self.label_of(name) or 0}.__getitem__)
            for own, name in segments.parts
        ]
        return united(segments.grid, maps)

    def notes(self, segments: Segments) -> list[str]:
        unknown = {
            name for own, name in segments.parts if name and own.labels.any() and self.label_of(name) is None
        }
        note = f"has structures that no class is named for, which are left out: {listing(sorted(unknown))}."
        return [note] if unknown else []

    def apply(self, label_map: LabelMap, path: Path) -> LabelMap:
        """Relabel the map that was read from `path`."""
        if self.scale is None and not self.mapping:
            return label_map
        mapping = self.mapping or {}

        def new_label(stored: int) -> int:
            label = self._unscaled(stored, path)
            return mapping.get(label, label)

        try:
            return label_map.relabelled(new_label)
        except InputError:
            with about(path):
                check_levels(label_map)
            raise

    def _unscaled(self, stored: int, path: Path) -> int:
        if self.scale is None:
            return stored
        # Exact arithmetic on the digits that the user wrote: 0.1 is a tenth, and large labels stay apart.
        label = stored / Fraction(str(self.scale))
        if label.denominator != 1 or label > LARGEST_LABEL:
            raise InputError(
                f"{path}: holds the value {stored}, which is not a multiple of "
                f"{self.side}_scale={self.scale:g}. Correct the scale, or list each value's label in "
                f"{self.side}_map instead."
            )
        return label.numerator
