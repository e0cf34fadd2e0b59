"""The command that starts a project."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohortgate.core.errors import InputError, listing
from cohortgate.results.registry import NAMES

if TYPE_CHECKING:
    from cohortgate.pipeline.scaffold import Draft


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or existing folder.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[option=value ...]", help="The task's options.")
    ] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help=f"A plug-in's, or one of: {listing(NAMES)}.")
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="PATH", help="The reference labels.")] = None,
    prediction: Annotated[
        str | None, typer.Option(metavar="PATH", help="The new model's predictions.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="PATH", help="The old model's. Without them, promote a run later.")
    ] = None,
    cohort: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of cases, patients and subgroups.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Write the demo instead, and run it.")] = False,
) -> None:
    """Write a DVC project that scores your files and gates them in CI."""
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.pipeline.scaffold import OwnFiles, demo_project, own_project

    if demo:
        if words or any(given is not None for given in (task, reference, prediction, baseline, cohort)):
            raise InputError("--demo brings its own runs and data. Give it nothing but the folder.")
        draft = demo_project(folder)
        draft.write()
        _run_demo(draft.place.root)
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
        steps = [["dvc", "repro"], *promotion, ["cohortgate", "check"], ["git", "add", *_to_commit(draft)]]
    _print_next(draft, folder, steps)


def _run_demo(root: Path) -> None:
    print(f"Running the demo in {root}, which takes a few minutes.", flush=True)
    env = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])}
    for command in (["dvc", "repro"], ["cohortgate", "report"]):
        if subprocess.run([sys.executable, "-P", "-m", *command], cwd=root, env=env).returncode:
            raise InputError(
                f"The demo stopped, as shown above. Run `{shlex.join(command)}` in {root} to go on."
            )


def _to_commit(draft: "Draft") -> list[str]:
    """By name, since `git add -A` would also take any data that the project has not been told of."""
    paths = (Path(os.path.relpath(path, draft.place.root)) for path in draft.for_git)
    own = set(draft.for_git)
    conf = all(path in own for path in (draft.place.root / "conf").rglob("*") if path.is_file())
    whole = ("conf", ".dvc") if conf else (".dvc",)
    return sorted({path.parts[0] if path.parts[0] in whole else path.as_posix() for path in paths})


def _print_next(draft: "Draft", folder: Path, steps: list[list[str]]) -> None:
    moves = [] if draft.place.root == Path.cwd() else [["cd", str(folder)]]
    print(f"Wrote a project to {draft.place.root}.", *draft.notes, "", "Next:", sep="\n")
    for program, *arguments in [*moves, *steps]:
        # In an environment that is not activated, only the whole path finds its programs.
        own = shutil.which(program, path=sysconfig.get_path("scripts"))
        print(f"  {shlex.join([own if own and own != shutil.which(program) else program, *arguments])}")
