"""`cohortgate report`: a project's latest results, the history of its baselines, and evidence archives."""

from datetime import UTC, datetime
from pathlib import Path

from cohortgate.core.errors import NothingScoredError, listing
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.ownership import check_not_an_input, check_ours
from cohortgate.gate.verdict import Verdict
from cohortgate.pipeline.baselines.history import print_history
from cohortgate.pipeline.baselines.history_page import history_report
from cohortgate.pipeline.baselines.ledger import Ledger
from cohortgate.pipeline.runs.project import BASELINES, OUTPUTS
from cohortgate.pipeline.runs.steps import RunFolder, reproduced_runs, unjudged_goals
from cohortgate.pipeline.stages.check import changes_since, project_inputs
from cohortgate.pipeline.stages.evidence import archive
from cohortgate.report.html.page import is_own_page
from cohortgate.report.terminal import print_judgement, print_result, say
from cohortgate.report.wording import sentence
from cohortgate.results.evidence import verify_evidence


def print_run(folder: RunFolder) -> None:
    print_result(folder.summary)
    if folder.judgement:
        print_judgement(folder.judgement)
    elif folder.plan.config.baseline or unjudged_goals(folder.plan.config):
        say(f"There is no verdict. {folder.why_no_verdict}", "yellow")
    say(f"Files: {folder.path}")


def print_latest() -> None:
    """Print each run of the last `dvc repro`, and whether it is out of date."""
    for folder in reproduced_runs():
        say(f"\nRun {folder.plan.config.name}: {folder.plan.config.candidate.label}", "bold underline")
        print_run(folder)
        if changed := changes_since(folder.plan, folder.path.name)[0]:
            say(f"Out of date, since this changed: {listing(changed)}. Run `dvc repro`.", "bold yellow")


def write_history(out: Path | None) -> None:
    if not (lines := Ledger.read().lines()):
        raise NothingScoredError(
            f"{BASELINES} records no promotion here. Make one with `cohortgate promote RUN`."
        )
    check_not_an_input(out, project_inputs())
    if out is None:
        check_ours(out := OUTPUTS / "history.html", is_own_page)
    write_file(out, history_report(lines))
    print_history(lines)
    say(f"Wrote {out}")


def write_archive(names: list[str], out: Path | None) -> None:
    out = out or OUTPUTS / f"evidence-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip"
    digest, inside = archive(names, out)
    say(f"Wrote {out}, with the verdicts of {listing(inside)}.")
    say("Keep this digest somewhere else, where whoever can change the archive cannot change it:")
    say(digest, "bold")


def verify_archive(path: Path, digest: str | None) -> int:
    """Print whether an evidence archive is what was recorded, and return the exit code."""
    found = verify_evidence(path, digest)
    for name, recorded in found.verdicts.items():
        say(f"{name}: {sentence(recorded)}")
        if name in found.remarks:
            say(f"  {found.remarks[name]}", "yellow")
    for fault in found.faults:
        say(fault)
    if found.faults:
        say(f"Not verified: {path} is not what was recorded.", "bold red")
        return Verdict.FAIL.exit_code
    if digest is None:
        say(
            "The archive agrees with itself, but so would a forged one. Give --digest, with the digest that "
            "was printed when the archive was written, to verify it.",
            "bold yellow",
        )
        return Verdict.INCONCLUSIVE.exit_code
    agreeing = "all that could be computed again" if found.remarks else "each verdict"
    say(f"Verified: the files match the digest, and {agreeing} comes out as recorded.", "bold green")
    return Verdict.PASS.exit_code
