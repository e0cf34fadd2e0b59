"""The subgroup axes that belong to objects: their size, brightness, class and attributes."""

import math

import numpy as np
import pandas as pd

from cohortgate.core.errors import counted
from cohortgate.core.observations import axes_of, subgroup_column
from cohortgate.tasks.boxes.kernel import IGNORED, SCORED
from cohortgate.tasks.boxes.sources.records import SIZE
from cohortgate.tasks.boxes.study import BoxStudy

_SHARES = {"<2%": 0.0, "2-5%": 0.02, "5-10%": 0.05, "10-25%": 0.10, ">=25%": 0.25}
_DIAMETERS = {"<6 mm": 0.0, "6-10 mm": 6.0, "10-20 mm": 10.0, ">=20 mm": 20.0}


def object_subgroups(study: BoxStudy) -> tuple[pd.DataFrame, list[str]]:
    """Return each object's level on each subgroup axis, and notes."""
    objects, notes = study.objects, []
    axes = {}
    if "diameter" in objects:
        axes["size"] = _binned(objects["diameter"].to_numpy(), _DIAMETERS)
    else:
        longest = study.images[SIZE].to_numpy().max(axis=1)
        if unsized := int(np.isnan(longest).sum()):
            rounding = "" if study.in_pixels else " or rounded to pixels"
            notes.append(
                f"The size of {counted(unsized, 'image')} is unknown, so boxes there are not "
                f"clipped{rounding}, and objects have no size bin. Give sizes with images=."
            )
        if unsized < len(longest):
            axes["size"] = _binned(objects["h"].to_numpy() / longest[objects["image"]], _SHARES)
    if "luma" in objects and len(scored := objects[objects["kind"] == SCORED]):
        ranked = scored.sort_values(["luma", "case"], kind="stable")
        darkest = ranked.head(math.ceil(len(ranked) / 10))
        codes = np.where(objects.index.isin(darkest.index), 0, np.where(objects["kind"] == SCORED, 1, -1))
        axes["luma"] = pd.Categorical.from_codes(codes, pd.Index(["darkest tenth", "rest"]))
        notes.append(f"The darkest tenth has a luma of up to {darkest['luma'].max():g}.")
    counting = objects["kind"] < IGNORED
    if objects["class"][counting].nunique() > 1:
        axes["class"] = pd.Categorical.from_codes(
            objects["label"].where(counting, -1), pd.Index(study.classes, dtype=object)
        ).remove_unused_categories()
    axes |= {
        axis: pd.Categorical(objects[subgroup_column(axis)].where(counting)) for axis in axes_of(objects)
    }
    columns = {subgroup_column(axis): levels for axis, levels in axes.items() if len(levels.categories)}
    return pd.DataFrame(columns, objects.index), notes


def _binned(values: np.ndarray, edges: dict[str, float]) -> "pd.Categorical[str]":
    """Put values into bins, keeping empty ones. A value within rounding of a lower edge is in that bin."""
    codes = np.digitize(values * (1 + 1e-12), list(edges.values())) - 1
    return pd.Categorical.from_codes(np.where(np.isnan(values), -1, codes), pd.Index(list(edges)))
