"""How results, verdicts and rankings show themselves in a notebook: a short table, and figures on request."""

import base64
import io
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from cohortgate.core.errors import InputError
from cohortgate.core.printable import printable
from cohortgate.report.contents import Contents
from cohortgate.report.html.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 12
_MOST_NOTES = 10
_LINE = 110
_DPI, _SCREEN_DPI = 200, 125
# Text keeps the theme's colour. These mid tones only mark an edge, and show on white and on black.
_EDGES = {"pass": "#2da44e", "fail": "#e5534b", "inconclusive": "#d4a72c", "": "#888"}


class Brief(NamedTuple):
    """A heading, a short table and notes, as text or as HTML."""

    heading: str
    table: Sequence[Sequence[str]]
    """The headings, and then the rows."""
    text_columns: int
    """How many columns hold words. Those after them hold figures, and are aligned right."""
    notes: Sequence[str]
    hidden: int = 0
    """How many rows were left out."""
    verdict: str = ""

    def text(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self.table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = ["<" if at < self.text_columns else ">" for at in range(len(widths))]
        lines = [
            "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True))
            for row in rows
        ]
        heading, *notes = (textwrap.fill(printable(own), _LINE) for own in (self.heading, *self._remarks()))
        return "\n\n".join(filter(None, [heading, "\n".join(map(str.rstrip, lines)), "\n".join(notes)]))

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            looks = ["left"] * self.text_columns + ["right;white-space:nowrap"] * len(cells)
            return "".join(
                f'<{tag} style="text-align:{look}">{_escaped(cell)}</{tag}>'
                for cell, look in zip(cells, looks, strict=False)
            )

        body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in self.table[1:])
        notes = "".join(f'<div style="font-size:90%">{_escaped(note)}</div>' for note in self._remarks())
        return (
            f'<div style="border-left:4px solid {_EDGES[self.verdict]};padding-left:.8em">'
            f"<p><strong>{_escaped(self.heading)}</strong></p>"
            f'<table style="margin-left:0;table-layout:auto">'
            f"<thead><tr>{row(self.table[0], 'th')}</tr></thead>"
            f"<tbody>{body}</tbody></table>{notes}</div>"
        )

    def _remarks(self) -> list[str]:
        remarks = [f"{self.hidden:,} more rows are in .to_frame()."] * bool(self.hidden)
        more = ["More notes are in .notes, and in the report that .save() writes."]
        return [*remarks, *self.notes[:_MOST_NOTES], *more * (len(self.notes) > _MOST_NOTES)]


def _escaped(text: str) -> str:
    # Jupyter typesets what lies between two dollar signs, unless they are in different elements.
    return escape(printable(text)).replace("$", "<span>$</span>")


class Figures(list["Figure"]):
    """matplotlib figures that a notebook shows with their captions. Each one's `get_label()` is its title."""

    def __init__(self) -> None:
        super().__init__()
        self.captions: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"<Figures {[own.get_label() for own in self]}>"

    def _ipython_display_(self) -> None:
        from IPython.display import publish_display_data

        publish: Any = publish_display_data
        for figure in self:
            title = str(figure.get_label())
            heading = f"<p><strong>{_escaped(title)}</strong> {_escaped(self.captions.get(title, ''))}</p>"
            publish({"text/html": heading, "text/plain": title})
            png, size = _png(figure)
            publish({"image/png": base64.b64encode(png).decode()}, {"image/png": size})


def _png(figure: "Figure") -> tuple[bytes, dict[str, int]]:
    from cohortgate.report.paper.sheet import print_style

    file = io.BytesIO()
    with print_style():
        figure.savefig(file, format="png", dpi=_DPI)
    return file.getvalue(), {"width": round(figure.get_figwidth() * _SCREEN_DPI)}


class Shown(ABC):
    """Something that prints as a short table, and can draw its report's figures."""

    @abstractmethod
    def _brief(self) -> Brief: ...

    @abstractmethod
    def _page(self) -> Page: ...

    def __repr__(self) -> str:
        return self._brief().text()

    def _repr_html_(self) -> str:
        return self._brief().html()

    def plot(self, title: str | None = None, *, width_mm: float = 140) -> Figures:
        """Return the report's figures as a list of matplotlib figures, which a notebook shows.

        `title` chooses the figure of that title, or else those whose titles contain it.
        """
        from cohortgate.report.paper import drawings  # Only drawing needs matplotlib.

        if not 60 <= width_mm <= 500:
            raise InputError(f"width_mm is {width_mm}. Give a width from 60 to 500.")
        records = Contents.of(self._page().content).figures
        if title is not None:
            chosen = [own for own in records if own.casefold() == title.casefold()]
            chosen = chosen or [own for own in records if title.casefold() in own.casefold()]
            if not chosen:
                raise InputError(f"No figure has {title!r} in its title. The titles are {list(records)}.")
            records = {own: records[own] for own in chosen}
        figures = Figures()
        for drawing in drawings(Contents(figures=records), width_mm):
            drawing.figure.set_label(drawing.title)
            # A notebook shows a lone figure by itself only once pyplot has been used.
            vars(drawing.figure)["_repr_png_"] = partial(_png, drawing.figure)
            figures.append(drawing.figure)
            figures.captions[drawing.title] = drawing.caption
        return figures
