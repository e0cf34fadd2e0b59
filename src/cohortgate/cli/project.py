"""The commands that work on a project: its runs, its MLflow store and its recorded verdicts."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cohortgate.pipeline.runs.provenance import Provenance
    from cohortgate.pipeline.runs.steps import RunFolder

RunName = Annotated[str, typer.Argument(metavar="NAME", help="A run of params.yaml.")]


def run(
    name: RunName,
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OVERRIDE ...]", help="Such as model=v2 or eval.threshold=0.3."),
    ] = None,
    multirun: Annotated[
        bool, typer.Option("--multirun", "-m", help="Sweep over comma-separated values.")
    ] = False,
) -> None:
    """Predict, score, compare and log a named run. Exits 0 whatever its verdict."""
    from cohortgate.pipeline.runs.launch import launch
    from cohortgate.pipeline.runs.provenance import Provenance
    from cohortgate.pipeline.runs.steps import RunFolder

    origin = Provenance.now()
    outcomes = launch(name, overrides or [], multirun=multirun)
    runs = [RunFolder(outcome.folder) for outcome in outcomes if outcome.folder]
    failures: dict[str, list[int]] = {}
    for outcome in outcomes:
        if outcome.error:
            failures.setdefault(outcome.error, []).append(outcome.job)
    try:
        if runs:
            _log_and_print(runs, origin, " ".join(["sweep", *(overrides or [])]) if multirun else None)
    finally:
        for error, jobs in failures.items():
            print(f"Error{f' in job {jobs}' if multirun else ''}: {error}", file=sys.stderr)
    codes = {outcome.exit_code for outcome in outcomes}
    raise typer.Exit(next((code for code in (4, 2, 3) if code in codes), 0))


def promote(
    run: Annotated[str, typer.Argument(metavar="RUN", help="An MLflow run id, or a name in params.yaml.")],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who decides. By default, git's user.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Kept with the promotion.")] = None,
    succeeds: Annotated[
        str | None,
        typer.Option(
            metavar="OLD", help="The run id of an earlier cohort's baseline, whose history goes on."
        ),
    ] = None,
) -> None:
    """Make a finished run the baseline for its cohort and definition."""
    from cohortgate.pipeline.baselines.promote import promote
    from cohortgate.pipeline.runs.project import BASELINES
    from cohortgate.report.terminal import say

    promotion, is_new, unlinked = promote(run, by=by, reason=reason, succeeds=succeeds)
    say(
        f"{promotion.title} is {'now' if is_new else 'already'} the baseline of "
        f"cohort {promotion.cohort[:12]}."
    )
    if promotion.verdict not in (None, "pass"):
        say(f"Its own verdict was {promotion.verdict}, which {BASELINES} records.", "yellow")
    if unlinked:
        say(
            f"{unlinked.title} was the baseline of another version of this cohort. "
            f"To carry its history over: cohortgate promote {promotion.run_id} --succeeds {unlinked.run_id}",
            "yellow",
        )
    if is_new:
        say(f"Run `dvc repro`, and commit {BASELINES}.")


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000) -> None:
    """Open the project's runs in MLflow's interface, on this machine only."""
    from contextlib import suppress

    from cohortgate.pipeline.tracking.address import is_http, shown_uri
    from cohortgate.pipeline.tracking.ui import HOST, run_links, serving

    remote = is_http()
    links = "\n".join(
        f"{name}: {link}"
        for name, link in run_links(shown_uri() if remote else f"http://{HOST}:{port}").items()
    )
    if remote:
        print(links)
        return
    print("Starting MLflow...", flush=True)
    with suppress(KeyboardInterrupt), serving(port) as server:
        print(f"{links}\nPress Ctrl+C to stop.", flush=True)
        server.wait()


def print_run(folder: "RunFolder") -> None:
    from cohortgate.pipeline.runs.steps import unjudged_goals
    from cohortgate.report.terminal import print_judgement, print_result, say

    print_result(folder.summary)
    if folder.judgement:
        print_judgement(folder.judgement)
    elif folder.plan.config.baseline or unjudged_goals(folder.plan.config):
        say(f"There is no verdict. {folder.why_no_verdict}", "yellow")
    say(f"Files: {folder.path}")


def _log_and_print(runs: list["RunFolder"], origin: "Provenance", sweep: str | None) -> None:
    from cohortgate.pipeline.runs.steps import unjudged_goals
    from cohortgate.pipeline.tracking.delivery import publish_runs
    from cohortgate.report.terminal import SweepRow, print_sweep, say
    from cohortgate.report.wording import judged_line

    if sweep is None:
        print_run(runs[0])
    logged = None
    try:
        logged = publish_runs(runs, origin, sweep=sweep)
    finally:
        if sweep is not None:
            ids = logged.run_ids if logged else ["not sent"] * len(runs)
            rows = zip(runs, ids, strict=True)
            print_sweep([SweepRow(r.plan.config.title, r.summary, r.judgement, own) for r, own in rows])
            for line in dict.fromkeys(unjudged_goals(r.plan.config) for r in runs if not r.judgement):
                if line:
                    say(line, "yellow")
            say(f"Files: {runs[0].path.parent}")
    if logged and sweep is None:
        say(f"MLflow run: {logged.run_ids[0]}")
    # A single verdict against a promoted baseline has said so already.
    if logged and runs[-1].judgement and (sweep or not runs[-1].judgement.history):
        say(judged_line(logged.candidates_judged))
