"""How each style of mark looks in print. No two in a chart differ by hue alone."""

from dataclasses import dataclass, replace
from typing import Any

from matplotlib.lines import Line2D

from cohortgate.report.html.chart import Glyph
from cohortgate.report.paper.sheet import BLUE, GREEN, INK, RED, SOFT

_MARKERS = {"square": "s", "triangle": "^", "diamond": "D", "cross": "x", "upright": "|"}
_SERIES = (BLUE, "#d55e00", "#009e73", "#222222")
"""From Okabe and Ito's palette. Each series also has its own marker."""
_HEAT = "#eef4fb #d7e6f5 #bcd6ed #9ac2e2 #73aad6 #4486c0 #2c6fb0 #19589b #0c427f #072c5c"
_RANKS = ("#8fbbdf", "#bcd6ed", "#dfebf7", "#f5f7fa")
_STYLES: dict[str, dict[str, Any]] = {
    "origin": {"colour": "#7d8694", "width": 0.5},
    "limit": {"colour": RED, "dashed": True},
    "bar": {"fill": "#5b8bc4", "colour": "white", "width": 0.15},
    "point": {"fill": "none", "size": 3.2, "width": 0.6},
    "plain": {"colour": "#4a5f7a", "fill": "#4a5f7a", "width": 0, "size": 2.2, "opacity": 0.65},
    "broken": {"colour": RED},
    "fixed": {"colour": GREEN},
    "curve": {"width": 1.0},
    "marker": {"width": 0.6, "size": 3.2},
    "baseline": {"fill": "white", "dashed": True, "width": 0.7},
    "ring": {"fill": "none", "size": 8, "width": 1.0},
    "halo": {"fill": "none", "colour": "white", "width": 2.6},
    "dot": {"colour": BLUE, "width": 0},
    "crowd0": {"size": 3.4, "opacity": 0.75},
    "crowd1": {"size": 2.6, "opacity": 0.5},
    "crowd2": {"size": 1.8, "opacity": 0.35},
    "band": {"fill": "#d55e00", "width": 0, "opacity": 0.14},
    "range": {"width": 0, "opacity": 0.16},
    "counts": {"width": 0, "opacity": 0.45},
    "outline": {"width": 0.5, "dashed": False},
    "guide": {"colour": SOFT, "width": 0.6, "dashed": True},
    "level": {"colour": RED},
    "dashed": {"dashed": True},
    "shade": {"width": 0},
    "undefined": {"fill": "white", "hatch": "//////"},
    "worse1": {"fill": "#fbe3c8"},
    "worse2": {"fill": "#f4c08a"},
    "worse3": {"fill": "#e8934a"},
    "alike": {"fill": "#fbfbfc"},
    "few": {"fill": "#dcdee2"},
    "reach": {"colour": SOFT, "width": 0.7},
    "blob": {"colour": BLUE, "width": 0, "opacity": 0.55, "size": 6},
    "actual": {"size": 3.4},
    "quartiles": {"fill": "#9ac2e2", "colour": BLUE, "width": 0.5},
    "average": {"fill": "#f0b987", "width": 0.5, "size": 3},
    "pair": {"colour": "white", "width": 0.5},
    "won": {"fill": "#19589b"},
    "lost": {"fill": "#e8a462"},
    "even": {"fill": "#eceff3"},
    **{f"s{at}": {"colour": colour} for at, colour in enumerate(_SERIES)},
    **{f"h{at}": {"fill": colour} for at, colour in enumerate(_HEAT.split())},
    **{f"r{at}": {"fill": colour} for at, colour in enumerate(_RANKS)},
}
_WEIGHTS = {"w1": 1.35, "w2": 1.7, "w3": 2.1}


@dataclass(frozen=True)
class Look:
    colour: str = INK
    fill: str | None = None
    """By default, the colour."""
    width: float = 0.8
    size: float = 3.5
    opacity: float = 1
    dashed: bool = False
    hatch: str | None = None

    @classmethod
    def of(cls, style: str) -> "Look":
        look = cls()
        for word in style.split():
            look = replace(look, **_STYLES.get(word, {}))
            if weight := _WEIGHTS.get(word):
                look = replace(look, size=look.size * weight, width=look.width * weight)
        return look

    def line(self, glyph: Glyph, x: Any = (), y: Any = ()) -> Line2D:
        """Return a line through the points, or the glyph at each."""
        if glyph == "line":
            dashes: Any = (0, (4, 2.5)) if self.dashed else "-"
            return Line2D(x, y, color=self.colour, linewidth=self.width, linestyle=dashes)
        # A baseline's ring cannot be dashed, as it is on the page.
        is_old_ring = glyph == "ring" and self.dashed
        return Line2D(
            x,
            y,
            linestyle="none",
            marker="s" if is_old_ring else _MARKERS.get(glyph, "o"),
            markersize=self.size * (1.5 if glyph == "upright" else 1),
            markeredgewidth=self.width,
            markeredgecolor=self.colour,
            markerfacecolor="none" if glyph == "ring" else self.fill or self.colour,
            alpha=self.opacity,
        )

    @property
    def patch(self) -> dict[str, Any]:
        """The arguments of a filled shape."""
        return {
            "facecolor": self.fill or self.colour,
            "edgecolor": self.colour,
            "linewidth": self.width,
            "alpha": None if self.opacity == 1 else self.opacity,
            "hatch": self.hatch,
            "hatchcolor": SOFT,
        }
