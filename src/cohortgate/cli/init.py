"""The commands that set things up: a project, the demo and the compiled code."""

import shlex
import shutil
import sysconfig
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohortgate.core.errors import InputError, listing
from cohortgate.core.printable import printable
from cohortgate.results.registry import NAMES

if TYPE_CHECKING:
    from cohortgate.pipeline.scaffold import Draft


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[option=value ...]", help="The task's options, as for score."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="TASK", help=f"A plug-in's task, or one of: {', '.join(NAMES)}."),
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="PATH", help="The reference labels.")] = None,
    prediction: Annotated[
        str | None, typer.Option(metavar="PATH", help="The new model's predictions.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="The old model's predictions. Without them, `check` exits 3 until you promote a run.",
        ),
    ] = None,
    cohort: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of cases, patients and subgroups.")
    ] = None,
    demo: Annotated[
        bool,
        typer.Option(
            "--demo", help="Write the demo instead and run it, in a few minutes. Needs the `demo` extra."
        ),
    ] = False,
) -> None:
    """Write a DVC project that scores your files and gates them in CI.

    It checks the task, the options, the cohort table and the paths, and prints the commands to run next.
    Paths are read from the current folder. Put quotes around a pattern with `{case}`.
    """
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.pipeline.scaffold import OwnFiles, demo_project, own_project

    if demo:
        from cohortgate.pipeline.demo import run_demo

        if words or any(given is not None for given in (task, reference, prediction, baseline, cohort)):
            raise InputError("--demo brings its own runs and data. Give it nothing but the folder.")
        draft = demo_project(folder)
        draft.write()
        with chdir(draft.place.root):
            run_demo()
        steps = [["cohortgate", "ui"]]
    else:
        if task is None or reference is None:
            raise InputError("Give --task, --reference and --prediction, or else --demo.")
        if strays := [word for word in words or [] if "=" not in word]:
            raise InputError(
                f"{listing(strays, limit=3)}: only options, written as key=value, may follow the folder. "
                "Put a path pattern in quotes, or the shell expands it."
            )
        given = OwnFiles(reference, prediction, baseline, cohort)
        draft = own_project(folder, task, given, parse_assignments(words or []))
        draft.write()
        promotion = [] if baseline else [["cohortgate", "promote", task], ["dvc", "repro"]]
        steps = [["dvc", "repro"], *promotion, ["cohortgate", "check"], ["git", "add", *draft.names_to_add]]
    _print_next(draft, folder, steps)


def demo() -> None:
    """Run the demo in a clone of cohortgate, as `make demo` does."""
    from cohortgate.pipeline.demo import run_demo

    run_demo()


def compile_() -> None:
    """Compile the scoring loops now, so that the first run is quick.

    Later runs use this code even if the install and the home folder are read-only, as long as they can write
    to a temporary folder. Another kind of processor compiles again.
    """
    from cohortgate.results.precompile import compile_kernels

    compile_kernels()


def _print_next(draft: "Draft", folder: Path, steps: list[list[str]]) -> None:
    moves = [] if draft.place.root == Path.cwd() else [["cd", str(folder)]]
    print(*map(printable, [f"Wrote a project to {draft.place.root}.", *draft.notes, "", "Next:"]), sep="\n")
    for program, *arguments in [*moves, *steps]:
        # In an environment that is not activated, only the whole path finds its programs.
        own = shutil.which(program, path=sysconfig.get_path("scripts"))
        words = [own if own and own != shutil.which(program) else program, *arguments]
        print(f"  {printable(shlex.join(words))}")
