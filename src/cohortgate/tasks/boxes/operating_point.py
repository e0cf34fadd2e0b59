"""Choose a threshold and a pad on the tune split, from a grid of 95 by 21."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cohortgate.core.errors import NothingScoredError, counted
from cohortgate.stats.sums import Floats, ratio
from cohortgate.tasks.boxes import kernel
from cohortgate.tasks.boxes.options import BoxOptions

THRESHOLDS, PADS = np.arange(5, 100) / 100, np.arange(21) / 20
_NEAREST = 5


@dataclass(frozen=True, eq=False)
class GridSearch:
    """The figures at each threshold (rows) and pad (columns)."""

    images: int
    miss_rate: Floats
    complete_of_found: Floats
    """NaN where nothing is found."""
    false_masks: Floats

    @classmethod
    def over(cls, scene: kernel.Scene) -> "GridSearch":
        scored, images = scene.kinds == kernel.SCORED, len(scene.limits)
        found_at, columns = kernel.find(scene, THRESHOLDS[0])[0][scored], []
        for pad in PADS:
            _, protected_at, complete_at, is_false = kernel.cover(scene, THRESHOLDS[0], pad)
            events = protected_at[scored], np.minimum(complete_at[scored], found_at), scene.scores[is_false]
            columns.append([_at_or_above(scores) for scores in events])
        protected, complete, false_masks = np.moveaxis(np.array(columns), 0, -1)
        objects, found = np.array(float(scored.sum())), _at_or_above(found_at)[:, None]
        return cls(images, ratio(objects - protected, objects), ratio(complete, found), false_masks / images)

    def choose(self, options: BoxOptions) -> tuple[int, int]:
        """Return the lowest threshold whose smallest sufficient pad makes few false masks, and that pad."""
        incomplete, missed, false = self._shortfalls(options)
        enough = (incomplete == 0) & (missed == 0)
        for row, column in enumerate(enough.argmax(axis=1)):
            if enough[row, column] and false[row, column] == 0:
                return row, int(column)
        raise NothingScoredError(self._refusal(options))

    def describe(self, row: int, column: int) -> str:
        return (
            f"threshold {THRESHOLDS[row]:g}, pad {PADS[column]:g}: miss rate "
            f"{self.miss_rate[row, column]:.3f}, {self.complete_of_found[row, column]:.1%} of the found "
            f"objects covered completely, {self.false_masks[row, column]:.3f} false masks per image"
        )

    def table(self, chosen: tuple[int, int]) -> pd.DataFrame:
        rows, columns = np.indices(self.miss_rate.shape).reshape(2, -1)
        figures = {
            "threshold": THRESHOLDS[rows],
            "pad": PADS[columns],
            "miss_rate": self.miss_rate.ravel(),
            "complete_of_found": self.complete_of_found.ravel(),
            "false_masks_per_image": self.false_masks.ravel(),
        }
        return pd.DataFrame(figures).round(12).assign(chosen=(rows == chosen[0]) & (columns == chosen[1]))

    def _shortfalls(self, options: BoxOptions) -> list[Floats]:
        """Return by how much each point misses each rule, which is infinite where nothing is found."""
        gaps = (
            options.min_complete_share - self.complete_of_found,
            self.miss_rate - (1 if options.max_miss_rate is None else options.max_miss_rate),
            self.false_masks - options.max_false_masks,
        )
        return [np.where(gap <= 1e-12, 0, np.nan_to_num(gap, nan=np.inf)) for gap in gaps]

    def _refusal(self, options: BoxOptions) -> str:
        images = f"the {counted(self.images, 'image')} of the {options.tune_split} split"
        distance = np.sum(self._shortfalls(options), axis=0)
        if np.isinf(distance).all():
            return (
                f"No operating point can be chosen: no object is found in {images} at any threshold from "
                f"{THRESHOLDS[0]:g}. Check the detections and their format."
            )
        # Neighbouring thresholds often keep the same boxes, and then only the lowest is worth showing.
        nearest: dict[tuple[float, ...], str] = {}
        for row in np.argsort(distance.min(axis=1), kind="stable"):
            at = int(row), int(distance[row].argmin())
            if np.isfinite(distance[at]) and len(nearest) < _NEAREST:
                figures = self.miss_rate[at], self.complete_of_found[at], self.false_masks[at]
                nearest.setdefault(figures, self.describe(*at))
        rules = options.model_dump(
            include={"min_complete_share", "max_false_masks", "max_miss_rate"}, exclude_none=True
        )
        stated = ", ".join(f"{key}={value:g}" for key, value in rules.items())
        opening = f"No operating point meets {stated} on {images}. Relax a rule. The nearest points:"
        return "\n  ".join([opening, *nearest.values()])


def _at_or_above(scores: Floats) -> Floats:
    """Count the scores that each threshold keeps."""
    return (len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS)).astype(np.float64)
