"""The majority of several readers' label maps, found on their runs and never on whole volumes."""

from collections.abc import Sequence

import numpy as np

from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, labels_in, union_of, united

RULE = (
    "A voxel is in a majority when more than half of its readers labelled it, so a tie is background. "
    "It takes the label that most of them gave, and the lowest of those that tie."
)


def majority(votes: Sequence[Layers]) -> Layers:
    """Return the majority of label maps on one grid. Overlapping structures are voted on one by one."""
    if all(len(layers) == 1 for layers in votes):
        return [_vote([layer for (layer,) in votes])]
    by_label = [
        _vote([union_of(layers, [label]) for layers in votes]).relabelled({0: 0, 1: label}.__getitem__)
        for label in labels_in([layer for layers in votes for layer in layers])
    ]
    return united(votes[0][0].grid, by_label)


def _vote(maps: Sequence[LabelMap]) -> LabelMap:
    if len(maps) == 1:
        return maps[0]
    starts = np.unique(np.concatenate([own.starts for own in maps]))
    labels = np.sort([own.labels[own.starts.searchsorted(starts, "right") - 1] for own in maps], axis=0)
    support = np.array([(labels == own).sum(axis=0) for own in labels]) * (labels > 0)
    commonest = labels[support.argmax(axis=0), np.arange(len(starts))]
    kept = 2 * np.count_nonzero(labels, axis=0) > len(maps)
    stops = np.append(starts[1:], maps[0].stops[-1])
    return LabelMap.of_runs(maps[0].grid, starts[kept], stops[kept], commonest[kept])
