"""`cohortgate report`: a project's latest results, the history of its baselines, and evidence archives."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.core.errors import InputError


def report(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME ...]",
            help="What --evidence packs: runs of params.yaml, or folders that run, compare or check wrote. "
            "By default, every run that has a baseline or rules.",
        ),
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Plot the headline metrics over the promoted baselines.")
    ] = False,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Write one archive of the verdicts and all that they rest on.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to write. By default, outputs/history.html or outputs/evidence-TIME.zip.",
        ),
    ] = None,
    verify: Annotated[
        Path | None, typer.Option(metavar="ARCHIVE", help="Check an archive, and compute its verdicts again.")
    ] = None,
    digest: Annotated[
        str | None, typer.Option(metavar="SHA256", help="For --verify: the digest that --evidence printed.")
    ] = None,
) -> None:
    """Print the results and verdicts of the last `dvc repro`.

    `--evidence` refuses a verdict that is missing or out of date, and an `--out` that exists. A folder of
    `compare` or `check` needs its bundles at the paths that it was given.

    `--verify` needs only the archive, and scores no image again. It exits 0 if the files match the digest and
    each verdict and figure comes out as recorded, pass or not. It exits 1 and names what was changed, added
    or removed, and 2 if the archive cannot be read or needs a later release. If all agrees but you gave no
    `--digest`, it exits 3, since a forger could have rewritten the checksums too.
    """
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
