"""Structures that may overlap, as layers of label maps on one grid. No label is in two layers."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from cohortgate.core.hashing import digest
from cohortgate.formats.compiled import Ints
from cohortgate.formats.volumes.grid import Grid
from cohortgate.formats.volumes.label_map import LabelMap

Layers: TypeAlias = Sequence[LabelMap]


def united(grid: Grid, maps: Sequence[LabelMap]) -> Layers:
    """Merge maps into one layer if no two labels overlap, and otherwise into one for each label."""
    if len(maps) < 2:
        return maps or [LabelMap.empty(grid)]
    runs = np.hstack([np.array([own.starts, own.stops, own.labels])[:, own.labels > 0] for own in maps])
    runs = runs[:, np.lexsort((runs[0], runs[2]))]
    by_label = [_join_runs(own) for own in np.split(runs, np.flatnonzero(np.diff(runs[2])) + 1, axis=1)]
    runs = np.hstack(by_label)
    runs = runs[:, np.argsort(runs[0], kind="stable")]
    overlaps = (runs[0, 1:] < runs[1, :-1]).any()
    return [LabelMap.of_runs(grid, *own) for own in (by_label if overlaps else [runs])]


def union_of(layers: Layers, labels: Collection[int]) -> LabelMap:
    """Return a map with label 1 wherever there is any of these labels."""
    (union,) = united(
        layers[0].grid, [layer.relabelled(lambda label: int(label in labels)) for layer in layers]
    )
    return union


def without(layer: LabelMap, hole: LabelMap) -> LabelMap:
    """Return the layer with background wherever `hole` has a label."""
    starts = np.union1d(layer.starts, hole.starts)
    own, hidden = (side.labels[side.starts.searchsorted(starts, "right") - 1] for side in (layer, hole))
    kept = (own > 0) & (hidden == 0)
    return LabelMap.of_runs(layer.grid, starts[kept], np.append(starts[1:], layer.stops[-1])[kept], own[kept])


def labels_in(layers: Layers) -> list[int]:
    return sorted({label for layer in layers for label in np.unique(layer.labels).tolist()} - {0})


def layers_hash(layers: Layers) -> str:
    return (
        layers[0].content_hash() if len(layers) == 1 else digest([layer.content_hash() for layer in layers])
    )


def _join_runs(runs: Ints) -> Ints:
    """Join those of one label's runs that touch or overlap. They come in order of their starts."""
    reach = np.maximum.accumulate(runs[1])
    first = np.flatnonzero(runs[0] > np.append(-1, reach)[:-1])
    return np.array([runs[0, first], reach[np.append(first, len(reach))[1:] - 1], runs[2, first]])
