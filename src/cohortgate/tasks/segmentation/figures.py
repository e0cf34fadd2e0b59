"""Dice against the size of each class, which shows whether its mean hides the small structures."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from cohortgate.core.figures import LinePlot, Series
from cohortgate.stats.sums import Floats
from cohortgate.tasks.segmentation.pair import PairScore

_FEWEST = 10
_FEWEST_GROUPS = 3
_WIDE = 3
"""The doublings that sizes must span to be grouped by doubling, and drawn on a log axis."""
_FINE_STEPS = 10
_MOST_PLOTS = 6
_GROUPING = (
    "Cases of like size are grouped, and drawn at the group's median. Invented structures are left out."
)


def dice_by_size(scores: Mapping[str, PairScore], classes: Mapping[int, str]) -> tuple[LinePlot, ...]:
    """Plot each class that has two groups of sizes or more. Sizes in different units give no plot."""
    units = {(pair.size_unit, pair.size_name) for pair in scores.values()}
    if len(units) != 1:
        return ()
    ((unit, quantity),), scale = units, 1
    if unit == "mL" and len(classes) == 1:
        # A comparison draws two plots together only if their axes match, and stored ones have this axis.
        unit, scale = "mm³", 1000
    found = {name: _grouped(_structures(scores, label, scale)) for label, name in classes.items()}
    groups = {name: own for name, own in found.items() if len(own) > 1}

    def plot(title: str, caption: str, y_label: str, series: tuple[Series, ...]) -> LinePlot:
        sizes = [size for own in series for size, _ in own.points]
        return LinePlot(
            title=title,
            caption=f"{caption} {_GROUPING}",
            x_label=f"Reference {quantity} ({unit})",
            y_label=y_label,
            series=series,
            log2_x=max(sizes) >= 2**_WIDE * min(sizes),
            y_range=(0, 1),
        )

    if len(groups) > _MOST_PLOTS:
        worst_first = sorted(groups, key=lambda name: groups[name][0][1].mean())
        caption = "The classes whose smallest structures score lowest come first."
        series = tuple(_means(name, groups[name]) for name in worst_first)
        return (
            plot(title="Dice by size of each class", caption=caption, y_label="Mean Dice", series=series),
        )
    return tuple(
        plot(
            title=f"Dice by size of the reference{f': {in_words(name)}' if len(classes) > 1 else ''}",
            caption=f"{sum(len(sizes) for sizes, _ in own):,} structures.",
            y_label="Dice",
            series=(_means("Mean", own), _lowest_tenth(own)),
        )
        for name, own in groups.items()
    )


def in_words(name: str) -> str:
    """Return a class's name for a title or a sentence, in which a bare number would puzzle."""
    return f"class {name}" if name.isdecimal() else name


def _means(name: str, groups: Sequence[Floats]) -> Series:
    return Series(name=name, points=tuple((np.median(sizes), dice.mean()) for sizes, dice in groups))


def _lowest_tenth(groups: Sequence[Floats]) -> Series:
    points = tuple((np.median(sizes), np.percentile(dice, 10)) for sizes, dice in groups)
    return Series(name="10th percentile", points=points)


def _structures(scores: Mapping[str, PairScore], label: int, scale: int) -> list[tuple[float, float]]:
    """Return the size and Dice of a class in each reference that has it, smallest first."""
    return sorted(
        (pair.sizes(label)[0] * scale, pair.classes[label].dice)
        for pair in scores.values()
        if pair.voxels(label)[0]
    )


def _grouped(structures: Sequence[tuple[float, float]]) -> list[Floats]:
    """Return the sizes and Dice in each step of size. A step with few structures joins its neighbour.

    A step is a doubling, which suits lesions. One organ varies far less, so its steps are finer.
    """
    if len(structures) < _FEWEST:
        return []
    low, high = np.log2(np.percentile([size for size, _ in structures], [10, 90]))
    steps = math.ceil(_FINE_STEPS / (high - low)) if 0 < high - low < _WIDE else 1
    fewest = min(_FEWEST, len(structures) // _FEWEST_GROUPS)
    groups: list[list[tuple[float, float]]] = []
    for _, step in groupby(structures, key=lambda own: math.floor(steps * math.log2(own[0]))):
        if not groups or len(groups[-1]) >= fewest:
            groups.append([])
        groups[-1] += step
    if len(groups) > 1 and len(groups[-1]) < fewest:
        groups[-2:] = [groups[-2] + groups[-1]]
    return [np.array(group).T for group in groups]
