"""The commands that work on a project: its runs, its MLflow store and its recorded verdicts."""

from contextlib import suppress
from typing import Annotated

import typer

from cohortgate.core.printable import printable

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")]
RunName = Annotated[str, typer.Argument(metavar="NAME", help="A run of params.yaml.")]


def run(
    name: RunName,
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[OVERRIDE ...]", help="A change to the run, such as model=v2 or eval.threshold=0.3."
        ),
    ] = None,
    multirun: Annotated[
        bool, typer.Option("--multirun", "-m", help="Sweep over comma-separated values.")
    ] = False,
) -> None:
    """Predict, score, compare and log a named run. Exits 0 whatever its verdict.

    The files go to `outputs/`. Overrides have Hydra's syntax, and can set `dataset`, `model`, `baseline`,
    `rules`, `eval.KEY`, `baseline_eval.KEY`, `model.KEY`, `gate_on`, `jobs` and `executor`. Put quotes
    around one that holds braces.

    A sweep logs its runs under one parent and ends with one table. A job that fails does not lose the
    others. `hydra.mode=MULTIRUN`, as an override or in `conf/`, does the same as `-m`.
    """
    from cohortgate.pipeline.runs.command import run_and_log

    raise typer.Exit(run_and_log(name, overrides or [], multirun=multirun))


def promote(
    run: Annotated[str, typer.Argument(metavar="RUN", help="An MLflow run id, or a name in params.yaml.")],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who decides. By default, git's user.")
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    succeeds: Annotated[
        str | None,
        typer.Option(
            metavar="OLD",
            help="The run id of the baseline of an earlier cohort or definition. Its counts of promotions "
            "and candidates carry on, and so does the difference to the first baseline, on the cases still "
            "shared. You can also give this later, for a run that is the baseline already.",
        ),
    ] = None,
) -> None:
    """Make a finished run the baseline for its cohort and definition.

    `baselines.json` records who promoted what and when, with its verdict and its headline figures. The next
    `dvc repro` compares the runs that have `baseline: promoted` again.
    """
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


def ui(port: Port = 5000) -> None:
    """Open the project's runs in MLflow's interface, on this machine only.

    If `MLFLOW_TRACKING_URI` names a server, this only prints the links to it.
    """
    from cohortgate.pipeline.tracking.address import is_http, shown_uri
    from cohortgate.pipeline.tracking.ui import HOST, run_links, serving

    remote = is_http()
    links = "\n".join(
        printable(f"{name}: {link}")
        for name, link in run_links(shown_uri() if remote else f"http://{HOST}:{port}").items()
    )
    if remote:
        print(links)
        return
    print("Starting MLflow...", flush=True)
    with suppress(KeyboardInterrupt), serving(port) as server:
        print(f"{links}\nPress Ctrl+C to stop.", flush=True)
        server.wait()
