"""`cohortgate run`: launch a run or a sweep, log it to MLflow, and print it."""

import sys
from collections.abc import Sequence

from cohortgate.core.errors import OWN_FAULT
from cohortgate.core.printable import complain, traceback_text
from cohortgate.pipeline.reports import print_run
from cohortgate.pipeline.runs.launch import launch
from cohortgate.pipeline.runs.provenance import Provenance
from cohortgate.pipeline.runs.steps import RunFolder, unjudged_goals
from cohortgate.report.terminal import SweepRow, print_sweep, say
from cohortgate.report.wording import judged_line


def run_and_log(name: str, overrides: Sequence[str], *, multirun: bool) -> int:
    """Run the jobs, log and print those that finished, and return the exit code."""
    origin = Provenance.now()
    outcomes, multirun = launch(name, overrides, multirun=multirun)
    runs = [RunFolder(outcome.folder) for outcome in outcomes if outcome.folder]
    failures: dict[tuple[str, int], list[int]] = {}
    for outcome in outcomes:
        if outcome.error:
            failures.setdefault((outcome.error, outcome.exit_code), []).append(outcome.job)
    varied = [word for word in overrides if not word.startswith("hydra.mode=")]
    try:
        if runs:
            _log_and_print(runs, origin, " ".join(["sweep", *varied]) if multirun else None)
    finally:
        for (error, code), jobs in failures.items():
            text = f"Error{f' in job {jobs}' if multirun else ''}: {error}"
            if code == OWN_FAULT:
                print(traceback_text(text), file=sys.stderr)
            else:
                complain(text)
    codes = {outcome.exit_code for outcome in outcomes}
    return next((code for code in (4, 2, 3) if code in codes), 0)


def _log_and_print(runs: list[RunFolder], origin: Provenance, sweep: str | None) -> None:
    # MLflow is slow to load, and a mistyped override should not wait for it.
    from cohortgate.pipeline.tracking.delivery import publish_runs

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
