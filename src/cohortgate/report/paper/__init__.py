"""A report's figures for print, drawn by matplotlib from the records that the page draws.

The page keeps its own SVG for two reasons. Importing matplotlib and drawing would add a fifth to a small
`score`, as benchmarks/drawing_paths.py measures. The page's forest plots must also reflow on a phone.
"""

from cohortgate.report.paper.figures import Drawing, drawings, file_bytes
from cohortgate.report.paper.sheet import missing_letters

__all__ = ["Drawing", "drawings", "file_bytes", "missing_letters"]
