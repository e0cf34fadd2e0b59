"""The curves behind AP and FROC, and the grid behind an operating point."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cohortgate.core.figures import Figure, HeatMap, LinePlot, MarkedCell, Series
from cohortgate.core.metric import Metric
from cohortgate.stats.estimators.ap import RECALLS, precisions
from cohortgate.stats.estimators.froc import sensitivities
from cohortgate.stats.scored_rows import ScoredRows, Weighting
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes.operating_point import PADS, THRESHOLDS, GridSearch

_RATES = tuple((2 ** np.linspace(-3, 3, 49)).tolist())


def curves(rankings: pd.DataFrame, cases: list[str], declarations: Mapping[str, Metric]) -> list[Figure]:
    """Plot the precision-recall and FROC curves, unless there is no object to find."""
    whole = ScoredRows(rankings, pd.DataFrame({"case": cases, "patient": cases})).curves()
    once = Weighting(np.zeros(len(cases), np.intp), np.ones((1, 1)))  # All the images are one group.
    if not whole.positives.any():
        return []
    columns = {name: metric.ranking.columns[0] for name, metric in declarations.items() if metric.ranking}
    froc = LinePlot(
        title="FROC",
        caption="Over every detection, whatever the threshold. The curve stays level past the last one.",
        x_label="False marks per image",
        y_label="Sensitivity",
        log2_x=True,
        y_range=(0, 1),
        series=(
            _series("Sensitivity", np.array(_RATES), sensitivities(whole, columns["froc"], _RATES, once)[0]),
        ),
    )
    if "ap" not in columns:
        return [froc]
    ious = {"IoU 0.5": "ap50", "IoU 0.75": "ap75"}
    precision = LinePlot(
        title="Precision and recall",
        caption="Over every detection, interpolated as for AP, and averaged over classes.",
        x_label="Recall",
        y_label="Precision",
        y_range=(0, 1),
        series=tuple(
            _series(iou, RECALLS, precisions(whole, (columns[name],), once)[0, 0])
            for iou, name in ious.items()
        ),
    )
    return [precision, froc]


def heat_maps(search: GridSearch, chosen: tuple[int, int]) -> list[Figure]:
    grids = {
        "Miss rate": search.miss_rate,
        "Found objects covered completely": search.complete_of_found,
        "False masks per image": search.false_masks,
    }
    return [
        HeatMap(
            title=f"{name}, on the tune split",
            x_label="Threshold",
            y_label="Pad",
            x_ticks=tuple(THRESHOLDS.tolist()),
            y_ticks=tuple(PADS[::-1].tolist()),
            values=np.where(np.isnan(grid), np.array(None), grid).T[::-1].tolist(),
            value_label=name.lower(),
            mark=MarkedCell(row=len(PADS) - 1 - chosen[1], column=chosen[0], label="Chosen"),
        )
        for name, grid in grids.items()
    ]


def _series(name: str, x: Floats, y: Floats) -> Series:
    return Series(name=name, points=tuple(zip(x.tolist(), y.tolist(), strict=True)))
