"""Figures and tables in the course pipeline's Markdown layout."""

from collections.abc import Iterable, Sequence

from cohortgate.report.markdown import escape
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES, deviation, mean

BLANK = "\N{EN DASH}"


def figure(value: float | None, metric: str) -> str:
    return BLANK if value is None else f"{value:.{MEASURES[metric].decimals}f}"


def spread(values: Sequence[float | None], metric: str) -> str:
    """Return `mean ± std` of the defined values, or the one value, or a dash."""
    centre, width = figure(mean(values), metric), deviation([values])
    return centre if width is None else f"{centre} ± {figure(width, metric)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = (f"| {' | '.join(map(escape, cells))} |" for cells in [headings, *rows])
    return "\n".join([first, "|" + "---|" * len(headings), *others])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)


def page(blocks: Iterable[str]) -> bytes:
    return ("\n\n".join(filter(None, blocks)) + "\n").encode(errors="backslashreplace")
