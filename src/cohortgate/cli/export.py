"""`cohortgate export`: the figures and tables of a report, as files for a paper."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="What score, compare, check, rank or agreement wrote.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the files.")],
    suffix: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="png|svg|pdf",
            help="The figures' format. PNG has 600 dpi, SVG has editable text, and PDF has embedded fonts.",
        ),
    ] = "png",
    width: Annotated[
        str,
        typer.Option(
            metavar="single|double|MM",
            help="The figures' width: a single column (89 mm), a double one (183 mm), or from 80 to 300 mm.",
        ),
    ] = "double",
) -> None:
    """Write a report's figures for print, and its tables as CSV, Markdown and LaTeX.

    `export.json` keeps a hash of each file, so exporting again stops before it would overwrite one that you
    edited.
    """
    from cohortgate.core.errors import counted
    from cohortgate.export import files
    from cohortgate.report.terminal import say

    found = files.export(folder, out, suffix.lower(), width.lower())
    for note in found.notes:
        say(f"Note: {note}")
    counts = f"{counted(found.figures, 'figure')} and {counted(found.tables, 'table')}"
    say(f"Wrote {counts}. Their captions are in {out / files.INDEX_FILE}")
