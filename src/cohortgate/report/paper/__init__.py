"""A report's figures for print, drawn by matplotlib from the records that the page draws.

The page keeps its own SVG, so that `score` never imports matplotlib. docs/export.md has what that would cost.
The page's forest plots must also reflow on a phone, which a picture cannot.
"""

from cohortgate.report.paper.figures import Drawing, drawings, file_bytes
from cohortgate.report.paper.sheet import missing_letters

__all__ = ["Drawing", "drawings", "file_bytes", "missing_letters"]
