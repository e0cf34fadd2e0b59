"""The tables that the segmentation task adds to a bundle."""

import io
import math
import zipfile
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.hashing import rounded
from cohortgate.formats.storage.atomic import json_text
from cohortgate.formats.tables import csv_bytes
from cohortgate.stats.sums import Floats, defined_mean
from cohortgate.tasks.segmentation.pair import PairScore

_METRICS = ("dice", "hd95", "assd")
_LARGEST_INDEX = 4096
_SIZE_COLUMNS = {"mL": "ml", "mm²": "mm2"}


def bundle_files(
    scores: Mapping[str, PairScore], names: Mapping[int, str], foreground: Sequence[int], cohort: Cohort
) -> dict[str, bytes]:
    """Return the bundle's tables. The first five follow SegTHOR, whose patients are volumes."""
    # Regions are numbered on from the highest label.
    numbers = [label if label > 0 else max([0, *names]) - label for label in names]
    figures = [[_figures(pair, label) for label in names] for pair in scores.values()]
    values = np.array([[own[2:] for own in row] for row in figures], np.float64).reshape(len(scores), -1, 3)
    splits = cohort.table["split"].to_dict() if "split" in cohort.table else {}
    rows = [
        (splits.get(case, "all"), case, number, name, *own)
        for case, row in zip(scores, figures, strict=True)
        for number, name, own in zip(numbers, names.values(), row, strict=True)
    ]
    columns = ["split", "patient", "class_idx", "class_name", "gt_voxels", "pred_voxels", *_METRICS]
    chosen = [list(names).index(label) for label in foreground]
    return {
        "metrics_3d.csv": csv_bytes(pd.DataFrame(rows, columns=columns), line_end="\r\n", missing="nan"),
        **{
            f"{metric}.npz": _submission(list(scores), numbers, values[..., at])
            for at, metric in enumerate(_METRICS)
        },
        "summary.json": _summary([names[label] for label in foreground], values[:, chosen]),
        "volumes.csv": _volumes(scores),
        "volumetry.csv": _volumetry(scores, names),
    }


def _figures(pair: PairScore, label: int) -> tuple[float, ...]:
    if (score := pair.classes.get(label)) is None:
        return 0, 0, math.nan, math.nan, math.nan
    return score.reference_voxels, score.prediction_voxels, score.dice, score.hd95_mm, score.assd_mm


def _submission(cases: Sequence[str], numbers: Sequence[int], values: Floats) -> bytes:
    """Return an `.npz` with each case's values by class. `savez` could not take a case called `file`."""
    places = numbers if max(numbers, default=0) <= _LARGEST_INDEX else range(1, len(numbers) + 1)
    table = np.full((len(cases), max(places, default=0) + 1), np.nan)
    table[:, list(places)] = values
    content, header = io.BytesIO(), io.BytesIO()
    # Every row has the same header, and making it is most of what `np.save` would cost.
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(table[0]))
    with zipfile.ZipFile(content, "w") as archive:
        for case, row in zip(cases, table, strict=True):
            with archive.open(f"{case}.npy", "w") as file:
                file.write(header.getvalue() + row.tobytes())
    return content.getvalue()


def _summary(classes: Sequence[str], values: Floats) -> bytes:
    """Return `summary.json`. Its readers expect keys that begin with `val_`, whatever the split."""
    block: dict[str, float] = {}
    for metric, means in zip(_METRICS, defined_mean(values, axis=0).T, strict=True):
        block |= {f"val_{metric}_{name}": mean for name, mean in zip(classes, means.tolist(), strict=True)}
        block[f"val_{metric}_fg"] = float(defined_mean(means))
    return json_text({"eval": rounded(block) | {"val_patients": len(values)}}).encode()


def _volumetry(scores: Mapping[str, PairScore], names: Mapping[int, str]) -> bytes:
    """Return `volumetry.csv`. A unit has columns only if some case has it, and is blank for the others."""
    rows = [
        (case, name, *pair.voxels(label), pair.size_unit, *pair.sizes(label))
        for case, pair in scores.items()
        for label, name in names.items()
    ]
    sides, kept = ["reference", "prediction"], ["case", "class", "reference_voxels", "prediction_voxels"]
    table = pd.DataFrame(rows, columns=[*kept, "unit", *sides])
    sizes = {
        f"{side}_{suffix}": table[side].where(has_unit)
        for unit, suffix in _SIZE_COLUMNS.items()
        if (has_unit := table["unit"] == unit).any()
        for side in sides
    }
    return csv_bytes(table[kept].assign(**sizes))


def _volumes(scores: Mapping[str, PairScore]) -> bytes:
    """Return `volumes.csv`, with each volume's grid as it is stored."""
    rows = [
        (case, side, grid.orientation, *grid.shape, *grid.spacing_mm)
        for case, pair in scores.items()
        for side, grid in (("reference", pair.reference_grid), ("prediction", pair.prediction_grid))
        if grid is not None
    ]
    axes = [*(f"voxels_{axis}" for axis in "ijk"), *(f"spacing_{axis}_mm" for axis in "ijk")]
    return csv_bytes(pd.DataFrame(rows, columns=["case", "side", "orientation", *axes]))
