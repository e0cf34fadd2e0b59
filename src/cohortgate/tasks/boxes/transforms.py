"""The transforms under which a detector is tried, and where a rotation takes each point."""

import math
import re
from dataclasses import dataclass

import numpy as np

from cohortgate.stats.sums import Floats

NONE = "none"
_NAME = re.compile(r"none|(rot|dark)(\d{1,6}(?:\.\d+)?)", re.ASCII)


@dataclass(frozen=True)
class Transform:
    name: str
    degrees: float = 0.0
    """The rotation, counter-clockwise, from 0 up to 360."""
    stops: float | None = None
    """By how many stops the image is darkened. Even 0 adds a sensor's noise."""

    @classmethod
    def named(cls, name: object) -> "Transform":
        if not isinstance(name, str) or not (parts := _NAME.fullmatch(name)):
            raise ValueError(
                f"{name!r} is no transform. Use none, rot<degrees> or dark<stops>, as in rot45 or dark1.5"
            )
        if parts[1] == "rot":
            return cls(name, degrees=float(parts[2]) % 360)
        return cls(name, stops=float(parts[2]) if parts[1] else None)

    def canvas(self, sizes: Floats) -> Floats:
        """Return the width and height of rotated images, as Pillow's `rotate(expand=True)` makes them."""
        if self.degrees % 90 == 0:
            return sizes[:, ::-1].copy() if self.degrees % 180 else sizes
        cos, sin = self._turn
        width, height = sizes[:, :1], sizes[:, 1:]
        x, y = width * (0, 1, 1, 0), height * (0, 0, 1, 1)
        # In Pillow's order of operations, since a corner may land within rounding of a whole pixel.
        across = cos * x - sin * y + (cos * (-width / 2) - sin * (-height / 2) + width / 2)
        down = sin * x + cos * y + (sin * (-width / 2) + cos * (-height / 2) + height / 2)
        return np.column_stack([np.ceil(at.max(axis=1)) - np.floor(at.min(axis=1)) for at in (across, down)])

    def moved(self, points: Floats, sizes: Floats) -> Floats:
        """Return where points land. `points` is by image, point and axis, and `sizes` by image and axis."""
        if self.degrees == 0:
            return points
        cos, sin = self._turn
        dx, dy = np.moveaxis(points - sizes[:, None] / 2, -1, 0)
        turned = np.stack([cos * dx + sin * dy, -sin * dx + cos * dy], axis=-1)
        return np.asarray(turned + self.canvas(sizes)[:, None] / 2)

    @property
    def _turn(self) -> tuple[float, float]:
        angle = math.radians(self.degrees)
        return round(math.cos(angle), 15), round(math.sin(angle), 15)
