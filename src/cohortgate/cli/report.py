"""`cohortgate report`: a project's latest results, the history of its baselines, and evidence archives."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.core.errors import InputError


def report(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME ...]", help="For --evidence: runs, or comparisons' folders. By default, all runs."
        ),
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Plot the headline metrics over the promoted baselines.")
    ] = False,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Write one archive of the verdicts and all that they rest on.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write the history or the archive.")
    ] = None,
    verify: Annotated[
        Path | None, typer.Option(metavar="ARCHIVE", help="Check an archive, and compute its verdicts again.")
    ] = None,
    digest: Annotated[
        str | None, typer.Option(metavar="SHA256", help="For --verify: as printed when the archive was made.")
    ] = None,
) -> None:
    """Print the results and verdicts of the last `dvc repro`."""
    from cohortgate.pipeline import reports

    misuses = {
        "Give one of --history, --evidence and --verify.": history + evidence + bool(verify) > 1,
        "Names go with --evidence.": names and not evidence,
        "--out goes with --history or --evidence.": out and not (history or evidence),
        "--digest goes with --verify.": digest is not None and not verify,
    }
    for message in filter(misuses.get, misuses):
        raise InputError(message)
    if history:
        reports.write_history(out)
    elif evidence:
        reports.write_archive(names or [], out)
    elif verify:
        raise typer.Exit(reports.verify_archive(verify, digest))
    else:
        reports.print_latest()
