"""Tables over many segmentation runs."""

from pathlib import Path
from typing import Annotated

import typer


def aggregate(
    metrics_dir: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help="The folder of runs, each in <experiment>/<run>/. The tables are written here.",
        ),
    ] = Path("metrics"),
    wanted: Annotated[
        str,
        typer.Option(
            "--filter",
            metavar="TEXT",
            help="Keep only the experiments whose name holds this text, and write to DIR/filtered_TEXT.",
        ),
    ] = "",
) -> None:
    """Tabulate segmentation runs over their seeds and folds."""
    from cohortgate.core.errors import counted
    from cohortgate.report.terminal import say
    from cohortgate.tasks.segmentation.aggregate import aggregate as tabulate

    tables = tabulate(metrics_dir, wanted)
    tables.save()
    say(f"Found {counted(tables.runs, 'run')} of {counted(tables.experiments, 'experiment')}.")
    for note in tables.notes:
        say(f"Note: {note}")
    for path in tables.files:
        say(f"Wrote {path}")
