"""Seek what would explain a case's low Dice: another label, other axes, or a shift.

Each class is stood in for by a few hundred of its reference voxels. Looking those up in the prediction's
runs estimates the overlap under any placement, and no volume is ever built.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Literal, NamedTuple

import numpy as np

from cohortgate.formats.compiled import Ints
from cohortgate.formats.volumes.grid import Reorientation
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import Layers, labels_in
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.pair import Scorer

LOW_DICE, FAIR_DICE = 0.5, 0.7
FEWEST_VOXELS = 20
"""Anything explains a speck."""
_POINTS = 500
_MOST_CLASSES = 200
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Finding(NamedTuple):
    """A change to the prediction, and the Dice that it would give one class of the reference."""

    kind: Literal["label", "axes", "shift"]
    change: str
    """The predicted label to take, or the axes as `prediction_axes` has them."""
    label: int
    before: float
    after: float
    shift: tuple[int, ...] = ()
    """How far the predicted class lies from the reference's, in voxels."""
    degrees: int = 0
    """How far it is also turned within its slices."""


def is_far_better(before: float, after: float) -> bool:
    return after >= max(FAIR_DICE, before + 0.1) and 2.5 * (1 - after) <= 1 - before


def findings_in(scorer: Scorer, case: CaseFiles) -> list[Finding]:
    """Return every change that gives a class of low Dice a far better one."""
    aligned = scorer.aligned(case)
    expected, predicted = _classes(aligned.reference), _classes(aligned.prediction)
    if len(aligned.prediction) == 1 and len(predicted) == 1 and aligned.prediction[0].labels.min() == 0:
        predicted[0] = _Class(aligned.prediction[0], 0)  # The mask may be inverted.
    shape = np.array(aligned.grid.shape)[:, None]
    found = []
    for label, own in expected.items():
        other = predicted.get(label)
        before = own.dice(other, own.points) if other else 0.0
        if before >= LOW_DICE or own.voxels < FEWEST_VOXELS:
            continue
        found += [
            Finding("label", str(taken), label, before, own.dice(candidate, own.points))
            for taken, candidate in predicted.items()
            if 0.5 < candidate.voxels / own.voxels < 2
        ]
        if other is None:
            continue
        for turn in _turns(aligned.grid.shape):
            turned = np.where(np.array(turn.flips)[:, None], shape - 1 - own.points, own.points)
            after = own.dice(other, turned[np.argsort(turn.axes)])
            found.append(Finding("axes", str(turn), label, before, after))
        found.append(_displacement(own, other, label, before, aligned.grid.spacing_mm))
    return [own for own in found if is_far_better(own.before, own.after)]


def _displacement(
    own: "_Class", other: "_Class", label: int, before: float, spacing_mm: Sequence[float]
) -> Finding:
    """Lay the classes' centres on one another, and turn them too where that clearly helps."""
    start, end = (side.points.mean(axis=1, keepdims=True) for side in (own, other))
    steps = np.array(spacing_mm)[:, None]

    def dice_at(degrees: int) -> float:
        cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turned = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]) @ ((own.points - start) * steps)
        return own.dice(other, np.rint(turned / steps + end).astype(np.int64))

    degrees = max(range(-45, 46, 5), key=lambda degrees: dice_at(degrees) - 0.1 * bool(degrees))
    shift = tuple(round(step) for step in (end - start).ravel().tolist())
    return Finding("shift", "", label, before, dice_at(degrees), shift, degrees)


class _Class:
    """One label of a map, and evenly spread voxels of it, as columns of indices."""

    def __init__(self, layer: LabelMap, label: int) -> None:
        self._layer, self._label = layer, label
        stops = layer.stops[layer.labels == label]
        ends = np.cumsum(stops - layer.starts[layer.labels == label])
        self.voxels = int(ends[-1])
        # Steps of the golden ratio never fall in with the length of a row.
        spread = (np.arange(_POINTS) * _GOLDEN_RATIO % 1 * self.voxels).astype(np.int64)
        ranks = spread if self.voxels > _POINTS else np.arange(self.voxels)
        runs = ends.searchsorted(ranks, "right")
        self.points = np.array(
            np.unravel_index(stops[runs] - ends[runs] + ranks, layer.grid.shape, order="F")
        )

    def dice(self, other: "_Class", points: Ints) -> float:
        """Estimate the Dice with `other`, were this class's points at `points`."""
        layer, shape = other._layer, other._layer.grid.shape
        inside = points[:, ((points >= 0) & (points < np.array(shape)[:, None])).all(axis=0)]
        voxels = np.ravel_multi_index(tuple(inside), shape, order="F")
        hits = int((layer.labels[layer.starts.searchsorted(voxels, "right") - 1] == other._label).sum())
        return 2 * min(self.voxels * hits / points.shape[1], other.voxels) / (self.voxels + other.voxels)


def _classes(layers: Layers) -> dict[int, _Class]:
    return {label: _Class(layer, label) for layer in layers for label in labels_in([layer])[:_MOST_CLASSES]}


def _turns(shape: tuple[int, int, int]) -> Iterator[Reorientation]:
    """Yield each order and direction of the axes that keeps this shape."""
    for axes in permutations(range(3)):
        if all(shape[old] == shape[new] and (old == new or shape[new] > 1) for new, old in enumerate(axes)):
            for flips in product(*((False, True)[: 1 + (length > 1)] for length in shape)):
                yield Reorientation(axes, flips)
