"""Dice against the size of what was segmented, which shows whether a mean hides the small structures."""

import math
from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from typing import SupportsFloat

import numpy as np

from cohortgate.core.figures import LinePlot, Series
from cohortgate.stats.sums import Floats
from cohortgate.tasks.segmentation.pair import PairScore

_FEWEST = 10


def dice_by_size(scores: Mapping[str, PairScore], foreground: Collection[int]) -> tuple[LinePlot, ...]:
    """Plot Dice against size. There is no plot for fewer than two groups, or areas mixed with volumes."""
    planar = {pair.reference_grid.planar for pair in scores.values()}
    structures = sorted(
        (score.reference_voxels * pair.voxel_size, score.dice)
        for pair in scores.values()
        for label, score in pair.classes.items()
        if label in foreground and score.reference_voxels
    )
    groups = [np.array(group).T for group in _grouped(structures)]
    if len(groups) < 2 or len(planar) > 1:
        return ()
    summaries: dict[str, Callable[[Floats], SupportsFloat]] = {
        "Mean": np.mean,
        "10th percentile": lambda dice: np.percentile(dice, 10),
    }
    plot = LinePlot(
        title="Dice by size of the reference",
        caption=f"{len(structures):,} structures (a class in a case), grouped by each doubling of size "
        f"and drawn at the group's median. A group of under {_FEWEST} joins its neighbour. Invented "
        "structures have no reference size, and are left out.",
        x_label="Reference area (mm²)" if True in planar else "Reference volume (mm³)",
        y_label="Dice",
        log2_x=True,
        y_range=(0, 1),
        series=tuple(
            Series(
                name=name, points=tuple((np.median(sizes), float(summary(dice))) for sizes, dice in groups)
            )
            for name, summary in summaries.items()
        ),
    )
    return (plot,)


def _grouped(structures: list[tuple[float, float]]) -> list[list[tuple[float, float]]]:
    groups: list[list[tuple[float, float]]] = []
    for _, doubling in groupby(structures, key=lambda structure: math.floor(math.log2(structure[0]))):
        if not groups or len(groups[-1]) >= _FEWEST:
            groups.append([])
        groups[-1] += doubling
    if len(groups) > 1 and len(groups[-1]) < _FEWEST:
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups
