"""`cohortgate report`: a project's latest results, the history of its baselines, and evidence archives."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.cli.project import print_run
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
    misuses = {
        "Give one of --history, --evidence and --verify.": history + evidence + bool(verify) > 1,
        "Names go with --evidence.": names and not evidence,
        "--out goes with --history or --evidence.": out and not (history or evidence),
        "--digest goes with --verify.": digest is not None and not verify,
    }
    for message in filter(misuses.get, misuses):
        raise InputError(message)
    if history:
        _history(out)
    elif evidence:
        _evidence(names or [], out)
    elif verify:
        raise typer.Exit(_verify(verify, digest))
    else:
        _latest()


def _latest() -> None:
    from cohortgate.core.errors import listing
    from cohortgate.pipeline.runs.steps import reproduced_runs
    from cohortgate.pipeline.stages.check import changes_since
    from cohortgate.report.terminal import say

    for folder in reproduced_runs():
        say(f"\nRun {folder.plan.config.name}: {folder.plan.config.candidate.label}", "bold underline")
        print_run(folder)
        if changed := changes_since(folder.plan, folder.path.name)[0]:
            say(f"Out of date, since this changed: {listing(changed)}. Run `dvc repro`.", "bold yellow")


def _history(out: Path | None) -> None:
    from cohortgate.core.errors import NothingScoredError
    from cohortgate.formats.storage.atomic import write_file
    from cohortgate.pipeline.baselines.history import print_history
    from cohortgate.pipeline.baselines.history_page import history_report
    from cohortgate.pipeline.baselines.ledger import Ledger
    from cohortgate.pipeline.runs.project import BASELINES, OUTPUTS
    from cohortgate.report.terminal import say

    if not (lines := Ledger.read().lines()):
        raise NothingScoredError(
            f"{BASELINES} records no promotion here. Make one with `cohortgate promote RUN`."
        )
    out = out or OUTPUTS / "history.html"
    write_file(out, history_report(lines))
    print_history(lines)
    say(f"Wrote {out}")


def _evidence(names: list[str], out: Path | None) -> None:
    from datetime import UTC, datetime

    from cohortgate.core.errors import listing
    from cohortgate.pipeline.runs.project import OUTPUTS
    from cohortgate.pipeline.stages.evidence import archive
    from cohortgate.report.terminal import say

    out = out or OUTPUTS / f"evidence-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip"
    digest, inside = archive(names, out)
    say(f"Wrote {out}, with the verdicts of {listing(inside)}.")
    say("Keep this digest somewhere else, where whoever can change the archive cannot change it:")
    say(digest, "bold")


def _verify(archive: Path, digest: str | None) -> int:
    from cohortgate.gate.verdict import Verdict
    from cohortgate.report.terminal import say
    from cohortgate.report.wording import sentence
    from cohortgate.results.evidence import verify_evidence

    found = verify_evidence(archive, digest)
    for name, recorded in found.verdicts.items():
        say(f"{name}: {sentence(recorded)}")
        if name in found.remarks:
            say(f"  {found.remarks[name]}", "yellow")
    for fault in found.faults:
        say(fault)
    if found.faults:
        say(f"Not verified: {archive} is not what was recorded.", "bold red")
        return Verdict.FAIL.exit_code
    if digest is None:
        say(
            "The archive agrees with itself, as a forged one would. Give --digest to verify it.",
            "bold yellow",
        )
        return Verdict.INCONCLUSIVE.exit_code
    agreeing = "all that could be computed again" if found.remarks else "each verdict"
    say(f"Verified: the files match the digest, and {agreeing} comes out as recorded.", "bold green")
    return Verdict.PASS.exit_code
