"""The cardiothoracic ratio of a frontal film's masks, by geometry alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import listing
from cohortgate.models.agent.imaging.masks import HEART, LEFT_LUNG, RIGHT_LUNG, Masks
from cohortgate.models.agent.tool import ToolError

THRESHOLD = 0.5
LOWEST, HIGHEST = 0.20, 0.85
_METHOD = (
    "The widest row of the heart over the widest row of both lungs. Lung width stands in for the inner "
    "margins of the ribs, so the ratio is an estimate."
)
_PROJECTION = (
    "The projection (PA or AP) is unknown to this measurement. The threshold holds for PA films only, "
    "since an AP film magnifies the heart."
)


class Diameter(NamedTuple):
    width_px: int
    row: int


def widest_row(mask: NDArray[np.bool_]) -> Diameter:
    """Return the mask's widest row and its width. Gaps count, and the first row wins a tie."""
    widths = (mask.shape[1] - mask[:, ::-1].argmax(1) - mask.argmax(1)) * mask.any(1)
    return Diameter(int(widths.max()), int(widths.argmax()))


def measure_ctr(masks: Masks) -> dict[str, Any]:
    # With one lung lost the ratio doubles, and can still look plausible.
    if absent := [name for name in (HEART, LEFT_LUNG, RIGHT_LUNG) if not np.any(masks.get(name, False))]:
        raise ToolError(f"The masks have no {listing(absent)}, so no ratio can be measured.")
    cardiac, thoracic = widest_row(masks[HEART]), widest_row(masks[LEFT_LUNG] | masks[RIGHT_LUNG])
    ratio = cardiac.width_px / thoracic.width_px
    plausible = LOWEST <= ratio <= HIGHEST
    if plausible:
        reading = (
            f"The ratio is {'above' if ratio > THRESHOLD else 'not above'} the usual threshold of "
            f"{THRESHOLD:.2f}. It is a measurement, and no diagnosis."
        )
    else:
        reading = (
            f"The ratio is withheld: it lies outside {LOWEST:.2f} to {HIGHEST:.2f}, "
            "so the segmentation has probably failed."
        )
    return {
        "ctr": round(ratio, 3) if plausible else None,
        "cardiac_diameter_px": cardiac.width_px if plausible else None,
        "thoracic_diameter_px": thoracic.width_px if plausible else None,
        "measured_at_rows": {"cardiac": cardiac.row, "thoracic": thoracic.row},
        "threshold_used": THRESHOLD,
        "plausible": plausible,
        "interpretation": f"{reading} {_PROJECTION}",
        "method": _METHOD,
    }
