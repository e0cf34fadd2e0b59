"""A figure of an exact width, laid out from the top in points, so that its type keeps its size in print."""

import logging
import textwrap
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar, cast

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, ScaledTranslation

from cohortgate.core.printable import printable

POINTS_PER_INCH = 72
POINTS_PER_MM = POINTS_PER_INCH / 25.4
TYPE, LINE, MARGIN = 7.0, 8.6, 2.0
"""The size of the type, the height of a line, and the blank edge."""
TALLEST = 230 * POINTS_PER_MM
TWO_UP = 140 * POINTS_PER_MM
"""The least width that holds two charts side by side."""
INK, SOFT, RULE = "#111111", "#505a66", "#c9ced6"
BLUE, RED, GREEN, AMBER = "#0072b2", "#b83c00", "#007a5a", "#8a6000"

_FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
"""Journals ask for the first, and the second has its measures. The last comes with matplotlib."""
_SETTINGS = {
    "font.size": TYPE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.linewidth": 0.5,
    "axes.edgecolor": SOFT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "cohortgate",
}

Row = TypeVar("Row")

# A font that is tried for a rare letter often has one weight only, and matplotlib would say so each time.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


@contextmanager
def print_style(text: str = "") -> Iterator[None]:
    """Set aside the user's matplotlib settings for ours, with fonts that have the letters of `text`."""
    settings = _SETTINGS | {"font.family": [*_fonts(text)[0], "sans-serif"]}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def missing_letters(text: str) -> list[str]:
    """Return the letters that no installed font has."""
    return sorted(_fonts(text)[1])


def _fonts(text: str) -> tuple[list[str], set[str]]:
    installed = sorted({font.name for font in fontManager.ttflist if "Last Resort" not in font.name})
    usual = [name for name in _FONTS if name in installed]
    chosen, lacking = usual[:1], {letter for letter in text if letter.isprintable()}
    for name in [*usual, *installed]:
        if not lacking:
            break
        if found := {letter for letter in lacking if ord(letter) in _letters(name)}:
            chosen.append(name)
            lacking -= found
    return list(dict.fromkeys(chosen)), lacking


@cache
def _letters(family: str) -> Collection[int]:
    with suppress(OSError, RuntimeError, ValueError):
        font = get_font(findfont(FontProperties(family=[family]), fallback_to_default=False))
        return font.get_charmap() if font.scalable else ()
    return ()


def plain(text: str) -> str:
    """Return a user's text as one line that a font can set."""
    return printable(text).encode(errors="backslashreplace").decode()


def width_of(text: str, *, bold: bool = False) -> float:
    """Return the width of a text's longest line."""
    families = tuple(matplotlib.rcParams["font.family"])
    return max(_line_width(line, bold, families) for line in text.split("\n"))


@cache
def _line_width(line: str, bold: bool, families: tuple[str, ...]) -> float:
    font = FontProperties(family=families, size=TYPE, weight="bold" if bold else "normal")
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] if line else 0.0


def wrapped(text: str, width: float, *, bold: bool = False) -> str:
    """Break a user's text into lines that fit a width."""
    text = found = plain(text)
    letters = int(1.15 * len(text) * width / max(width_of(text, bold=bold), 1))
    while width_of(found, bold=bold) > width and letters > 0:
        found, letters = textwrap.fill(text, letters, break_on_hyphens=False), letters - 1
    return found


def height_of(*texts: str) -> float:
    """Return the height of the tallest text."""
    return LINE * max((text.count("\n") + 1 for text in texts if text), default=0)


def pages(rows: Sequence[Row], height: Callable[[Row], float], reserved: float = 0) -> list[list[Row]]:
    """Deal rows, in order, into groups that each fit a page."""
    found: list[list[Row]] = []
    for row in rows:
        if not found or sum(map(height, [*found[-1], row])) + reserved > TALLEST:
            found.append([])
        found[-1].append(row)
    return found


class Sheet:
    """A figure that grows downwards. Places are in points from its top left corner."""

    def __init__(self, width: float) -> None:
        self.width, self.bottom = width, MARGIN
        self.figure = Figure(figsize=(width / POINTS_PER_INCH, 1), dpi=POINTS_PER_INCH * 2)
        self._places: list[tuple[Axes, Sequence[float]]] = []
        down = Affine2D().scale(1 / POINTS_PER_INCH, -1 / POINTS_PER_INCH)
        corner = ScaledTranslation(0, 1, cast(Affine2D, self.figure.transFigure))
        self.points = down + self.figure.dpi_scale_trans + corner

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        axes.tick_params(length=2, width=0.5, pad=1.5, color=SOFT)
        self._places.append((axes, (left, top, width, height)))
        return axes

    def write(self, x: float, y: float, text: str, **look: Any) -> None:
        if text:
            self.figure.text(x, y, text, transform=self.points, **{"va": "top", **look})

    def rule(self, y: float) -> None:
        ends = [MARGIN, self.width - MARGIN]
        self.figure.add_artist(Line2D(ends, [y, y], transform=self.points, color=RULE, linewidth=0.5))

    def finish(self) -> Figure:
        tall = self.bottom + MARGIN
        self.figure.set_figheight(tall / POINTS_PER_INCH)
        for axes, (left, top, width, height) in self._places:
            axes.set_position(
                (left / self.width, 1 - (top + height) / tall, width / self.width, height / tall)
            )
        return self.figure
