"""Turn a report's contents into matplotlib figures, and those into files."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from cohortgate.core.figures import Picture
from cohortgate.report.contents import Contents
from cohortgate.report.html.chart import HALF, THIRD, Chart, Plate
from cohortgate.report.html.forest import Forest
from cohortgate.report.paper.charts import Panel
from cohortgate.report.paper.forests import forest_caption, forest_figures
from cohortgate.report.paper.sheet import (
    MARGIN,
    POINTS_PER_MM,
    TWO_UP,
    Sheet,
    height_of,
    pages,
    print_style,
    wrapped,
)

DPI = 600
_GAP = 8.0
_PICTURE_WIDTH, _WIDE_PICTURE = 115, 1.6
_UNDATED = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Drawing(NamedTuple):
    title: str
    caption: str
    figure: Figure


def drawings(contents: Contents, width_mm: float) -> Iterator[Drawing]:
    """Yield each figure at its size in print. One that is taller than a page comes in parts."""
    width = width_mm * POINTS_PER_MM
    for title, record in contents.figures.items():
        with print_style(repr(record)):
            if isinstance(record, Forest):
                caption, figures = forest_caption(record), list(forest_figures(record, width))
            else:
                caption, figures = _plate(record, width)
        for part, figure in enumerate(figures, start=1):
            yield Drawing(
                f"{title}, part {part} of {len(figures)}" if figures[1:] else title, caption, figure
            )


def file_bytes(figure: Figure, suffix: str) -> bytes:
    """Return a figure as a `png`, `svg` or `pdf` file. The last two keep its text as text."""
    file = io.BytesIO()
    with print_style():
        figure.savefig(file, format=suffix, dpi=DPI, metadata=_UNDATED[suffix])
    return file.getvalue()


def _plate(plate: Plate, width: float) -> tuple[str, list[Figure]]:
    if plate.pictures:
        return plate.caption, list(_gallery(plate.pictures, width))
    charts = plate.charts
    two_up = width >= TWO_UP and len(charts) > 1 and all(map(_is_small, charts))
    across = 1 if not two_up else 3 if charts[0].width == THIRD else 2
    each = (width - 2 * MARGIN - _GAP * (across - 1)) / across
    panels = [Panel(chart, each) for chart in charts]
    rows = [panels[start : start + across] for start in range(0, len(panels), across)]
    figures = []
    for page in pages(rows, lambda row: max(panel.height for panel in row) + _GAP):
        sheet = Sheet(width)
        if any("hint" in label.style for chart in charts for label in chart.labels):
            # The axes of paired cases name the sides, and not the metric.
            heading = wrapped(plate.title, width - 2 * MARGIN, bold=True)
            sheet.write(MARGIN, MARGIN, heading, weight="bold")
            sheet.bottom += height_of(heading) + MARGIN
        for row in page:
            for column, panel in enumerate(row):
                panel.draw(sheet, MARGIN + column * (each + _GAP), sheet.bottom)
            sheet.bottom += max(panel.height for panel in row) + _GAP * (row is not page[-1])
        figures.append(sheet.finish())
    caption = plate.caption
    if len(charts) > 1 and not two_up:  # A caption of the page may name a chart by its place there.
        caption = caption.replace("on the right only", "in the lower chart only")
    if not all(panel.cells_fit for panel in panels):
        caption += " The cells' numbers have no room at this width."
    return caption.strip(), figures


def _is_small(chart: Chart) -> bool:
    """Return whether a chart is legible at half of a double column."""
    return chart.width == HALF or chart.scales[1] is not None


def _gallery(pictures: Sequence[Picture], width: float) -> Iterator[Figure]:
    images = [
        np.asarray(Image.open(io.BytesIO(base64.b64decode(own.png))).convert("RGBA")) for own in pictures
    ]
    shapes = [image.shape[0] / image.shape[1] for image in images]
    least = _PICTURE_WIDTH * (2 if min(shapes) < 1 / _WIDE_PICTURE else 1)
    across = max(int(width // least), 1)
    each = (width - 2 * MARGIN - _GAP * (across - 1)) / across
    labels = [wrapped(own.label, each) for own in pictures]
    heights = [each * min(shape, 2) for shape in shapes]
    rows = [range(start, min(start + across, len(images))) for start in range(0, len(images), across)]

    def height(row: range) -> float:
        return max(heights[at] + height_of(labels[at]) for at in row) + _GAP

    for page in pages(rows, height):
        sheet = Sheet(width)
        for row in page:
            for column, at in enumerate(row):
                left = MARGIN + column * (each + _GAP)
                axes = sheet.axes(left, sheet.bottom, each, heights[at])
                axes.imshow(images[at], interpolation="none")
                axes.set_axis_off()
                sheet.write(left, sheet.bottom + heights[at] + 2, labels[at])
            sheet.bottom += height(row)
        yield sheet.finish()
