"""The `cohortgate` command. Each command imports its work when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
import traceback
from typing import Annotated

import typer

from cohortgate.cli import (
    agent,
    aggregate,
    agreement,
    check,
    corpus,
    evaluate,
    export,
    init,
    project,
    rank,
    report,
    results,
    review,
    stages,
    vlm,
    vqa,
)
from cohortgate.core.errors import OWN_FAULT
from cohortgate.core.printable import complain, traceback_text
from cohortgate.formats.storage.faults import bad_input

app = typer.Typer(
    help="Is the new model no worse than the old one, on the same cohort, in every subgroup?",
    epilog="Exit codes: 0 pass or done, 1 fail, 2 bad input, 3 inconclusive or nothing scored, "
    "4 a fault of cohortgate.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(results.score)
app.command()(results.compare)
app.command(cls=rank.ManyNames)(rank.rank)
app.command()(review.review)
app.command()(init.init)
app.command(hidden=True)(init.demo)
app.command(context_settings={"ignore_unknown_options": True})(project.run)
app.command()(check.check)
app.command()(project.promote)
app.command()(project.ui)
app.command()(report.report)
app.command()(export.export)
app.command()(aggregate.aggregate)
app.command()(agreement.agreement)
app.command()(evaluate.evaluate)
app.command("compile")(init.compile_)
app.add_typer(corpus.app, name="corpus")
app.add_typer(vlm.app, name="vlm")
app.add_typer(vqa.app, name="vqa")
app.add_typer(agent.app, name="agent")
app.add_typer(stages.app, name="stage")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"cohortgate {version('cohortgate')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Importing the libraries makes millions of objects that never become garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the verdict its exit code.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cohortgate")
    except Exception as error:
        if refusal := bad_input(error):
            complain(f"Error: {refusal}")
            sys.exit(refusal.exit_code)
        # Python's own exit code would be 1, which CI reads as a failed gate.
        print(traceback_text(traceback.format_exc()), file=sys.stderr)
        complain("cohortgate stopped on an unexpected fault. Please report the traceback above.")
        sys.exit(OWN_FAULT)
