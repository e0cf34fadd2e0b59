"""Crossed axes, such as `sex*age`. They follow from a table's own axes, so no result stores or hashes one."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.observations import Slice, axes_of, coded, subgroup_column
from cohortgate.core.ordering import natural

CROSS = "*"


def factors(axis: str, axes: Collection[str]) -> list[str]:
    """Return the axes that an axis is made of: itself, if it is one of `axes`."""
    return [axis] if axis in axes else axis.split(CROSS)


def crossed_axis(name: str, cases: pd.DataFrame) -> str:
    """Return a crossed axis as results spell it. Its factors must be axes of the case table."""
    axes, found = axes_of(cases), []
    for word in map(str.strip, name.split(CROSS)):
        matches = [word] if word in axes else [axis for axis in axes if axis.casefold() == word.casefold()]
        if len(matches) != 1:
            remedy = (
                suggestion(word, axes)
                if axes
                else "Score again with --cohort FILE, a table that has such columns."
            )
            raise InputError(
                f"{name} crosses {word!r}, which is no subgroup axis: the cases have no such column. {remedy}"
            )
        found += matches
    if len(found) < 2 or len(set(found)) < len(found):
        raise InputError(f"{name!r} must join two or more different axes with {CROSS}, as sex*age does.")
    return CROSS.join(found)


def levels_in(table: pd.DataFrame, axis: str) -> "pd.Categorical[str]":
    """Return each row's level of an axis. A crossed one has the combinations that occur, such as `F, <40`."""
    first, *others = (coded(table[subgroup_column(own)]) for own in factors(axis, axes_of(table)))
    for other in others:
        width, known = len(other.categories), (first.codes >= 0) & (other.codes >= 0)
        codes = np.full(len(table), -1)
        codes[known], pairs = pd.factorize((first.codes.astype(np.intp) * width + other.codes)[known])
        names = [f"{first.categories[pair // width]}, {other.categories[pair % width]}" for pair in pairs]
        if len(set(names)) < len(names):
            raise InputError(
                f"Two subgroups of {axis} would have one name. Take the commas out of those columns' values."
            )
        first = pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))
    return first


def crossed_slices(name: str, cases: pd.DataFrame) -> list[Slice]:
    """Return the subgroups of a crossed axis that have a case, in reading order."""
    axis = crossed_axis(name, cases)
    return [Slice(axis, level) for level in sorted(levels_in(cases, axis).categories, key=level_order)]


def level_order(level: str) -> list[Any]:
    """Return a key that sorts levels for reading, and crossed ones by each of their parts."""
    return [natural(part) for part in level.split(", ")]
