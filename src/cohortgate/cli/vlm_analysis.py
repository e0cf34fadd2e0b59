"""The `vlm` commands that read grades."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from cohortgate.cli.words import flag_words
from cohortgate.core.errors import InputError

app = typer.Typer()


def _a_number(value: float) -> float:
    """Refuse NaN, which Typer's range check lets through."""
    if math.isnan(value):
        raise typer.BadParameter("give a number.")
    return value


Grades = Annotated[Path, typer.Argument(help="A grades.jsonl, or a folder that holds one.")]
Tasks = Annotated[Path, typer.Option(metavar="DIR", help="The folder of task YAML files.")]
Model = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this model's grades.")]
Pool = Annotated[bool, typer.Option("--pool", help="Treat the models as one. They must share a judge.")]
Exclude = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Physicians' records. Tasks that tier 1 or 2 does not confirm are left out and named.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write every figure here as JSON, with null for an undefined one."),
]


@app.command()
def analyze(
    grades: Grades,
    tasks: Tasks,
    k: Annotated[
        list[int] | None,
        typer.Option(
            "--k",
            "-k",
            min=1,
            help="The k of pass@k and pass^k. May be repeated. By default, the commonest number of trials.",
        ),
    ] = None,
    model: Model = None,
    pool: Pool = False,
    compare: Annotated[
        Path | None, typer.Option(metavar="PRIOR", help="An earlier run's grades, to compare with.")
    ] = None,
    prior_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, where PRIOR holds several.")
    ] = None,
    on: Annotated[
        Literal["shared"] | None,
        typer.Option(help="Compare on the tasks that both runs have. Otherwise different tasks are refused."),
    ] = None,
    blind_spots: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Another benchmark's scenario_id, and passed or pass_rate."),
    ] = None,
    exclude: Exclude = None,
    out: Out = None,
    waive: Annotated[
        Literal["judge"] | None, typer.Option(help="Compare runs that had different judges, with a caveat.")
    ] = None,
) -> None:
    """Show pass rates by subgroup, the tasks that always fail, and changes since an earlier run.

    With --compare, two runs of one model each are compared whatever the models' names. Otherwise models pair
    by name, or by --model and --prior-model. A task with no scored trial in one run is left out of both. The
    command exits 0 whatever it finds, so gate a release with `cohortgate compare`.
    """
    from cohortgate.gate.waivers import WaivableError
    from cohortgate.tasks.vlm.analysis import analysis, output, runs

    output.check_not_an_input(out, [grades, tasks, compare, blind_spots, exclude])
    try:
        found = analysis.analyze(
            grades,
            runs.Benchmark.read(tasks, exclude),
            ks=k or (),
            model=model,
            pool=pool,
            prior=compare,
            prior_model=prior_model,
            on_shared=bool(on),
            waive_judge=bool(waive),
            other_results=blind_spots,
        )
    except WaivableError as error:
        flags = {"tasks": tasks, "compare": compare, "model": model, "prior-model": prior_model}
        more = {"blind-spots": blind_spots, "exclude": exclude, "out": out}
        command = ["vlm", "analyze", str(grades), *flag_words(flags | more), *["--pool"] * pool]
        command += [word for own in k or () for word in ("-k", str(own))]
        error.rescoring = [*error.rescoring, *([f"exclude={exclude}"] if exclude else [])]
        raise InputError(error.offering(command, flag_words({"on": on}))) from None
    output.print_analysis(found)
    output.write_json(out, found)


@app.command()
def saturation(
    runs: Annotated[list[Path], typer.Argument(help="Each run's grades.jsonl or folder, oldest first.")],
    tasks: Tasks,
    threshold: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            callback=_a_number,
            help="The pass rate that a model needs on a task, over all runs.",
        ),
    ] = 0.95,
    min_runs: Annotated[
        int,
        typer.Option(
            min=1,
            help="In how many of its latest runs a model must pass every trial. Absence breaks the streak.",
        ),
    ] = 3,
    suites: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file of each task's suite and counters.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Write the counters and the proposed moves to --suites.")
    ] = False,
    exclude: Exclude = None,
    out: Out = None,
) -> None:
    """Find the tasks that every model always passes, and propose moves between suites.

    --update writes the new counters, moves and totals to --suites, and keeps its other keys, notes and
    comments. It records each run's hash under `counted_runs`, so that the same grades count once. Finish a
    run before you count it.
    """
    from cohortgate.report.terminal import say
    from cohortgate.tasks.vlm.analysis import output
    from cohortgate.tasks.vlm.analysis.runs import Benchmark
    from cohortgate.tasks.vlm.analysis.saturation import saturation as assess

    output.check_not_an_input(out, [*runs, tasks, suites, exclude])
    benchmark = Benchmark.read(tasks, exclude)
    found = assess(runs, benchmark, threshold=threshold, min_runs=min_runs, suites=suites, update=update)
    output.print_saturation(found)
    if update:
        say(f"Updated {suites}")
    output.write_json(out, found)


@app.command()
def calibration(
    grades: Grades,
    tasks: Tasks,
    human: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Physicians' grades: JSONL, or tier-3 records.")
    ] = None,
    calibration_set: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file. Only the tasks in its task_ids count.")
    ] = None,
    min_kappa: Annotated[
        float, typer.Option(min=-1, max=1, callback=_a_number, help="A lower class kappa is drift.")
    ] = 0.60,
    min_agreement: Annotated[
        float, typer.Option(min=0, max=1, callback=_a_number, help="A lower class agreement is drift.")
    ] = 0.70,
    model: Model = None,
    pool: Pool = False,
    exclude: Exclude = None,
    out: Out = None,
) -> None:
    """Measure how well the judge agrees with the pattern checks (Layer 0), and with physicians.

    The command exits 1 on drift, which is a class kappa or agreement under its limit over all tasks.
    Modalities under a limit are marked, but do not set the exit code. It exits 3 if a model has nothing to
    compare, as in a run with no judge.
    """
    from cohortgate.tasks.vlm.analysis import output
    from cohortgate.tasks.vlm.analysis.calibration import Limits
    from cohortgate.tasks.vlm.analysis.calibration import calibration as assess
    from cohortgate.tasks.vlm.analysis.runs import Benchmark

    output.check_not_an_input(out, [grades, tasks, human, calibration_set, exclude])
    found = assess(
        grades,
        Benchmark.read(tasks, exclude),
        Limits(min_kappa, min_agreement),
        model=model,
        pool=pool,
        physicians=human,
        calibration_set=calibration_set,
    )
    output.print_calibration(found)
    output.write_json(out, found)
    raise typer.Exit(found.verdict.exit_code)


@app.command()
def risks(
    grades: Grades,
    tasks: Tasks,
    register: Annotated[Path, typer.Option(metavar="FILE", help="The risk register, as YAML.")],
    update: Annotated[
        bool, typer.Option("--update", help="Write the run's class A failures and tier 4 to the register.")
    ] = False,
    campaign: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The run's name, which no other run should have. By default it is its folder's.",
        ),
    ] = None,
    adjudication: Annotated[
        Path | None,
        typer.Option(
            "--adjudication",
            "--exclude",
            metavar="PATH",
            help="Physicians' records. Tiers 1 and 2 leave tasks out, and tier 4 annotates entries.",
        ),
    ] = None,
    model: Model = None,
    out: Out = None,
) -> None:
    """Add a run's misses to the risk register, and say which entries it still shows. It closes none.

    The command exits 0 whatever it finds, and writes to the register only with --update. That appends the new
    entries, and adds the models and the run's name to the `models_affected` and `campaigns` of each open
    class A entry that is still shown. The same run a second time changes nothing.

    Values, other keys, comments and their order stay as they were written. Indentation becomes two spaces,
    and a blank value becomes null.
    """
    from cohortgate.report.terminal import say
    from cohortgate.tasks.vlm.analysis import output
    from cohortgate.tasks.vlm.analysis.risks import risks as assess
    from cohortgate.tasks.vlm.analysis.runs import Benchmark

    output.check_not_an_input(out, [grades, tasks, register, adjudication])
    found = assess(
        grades,
        Benchmark.read(tasks, adjudication),
        register,
        adjudications=adjudication,
        campaign=campaign,
        model=model,
        update=update,
    )
    output.print_risks(found)
    say(f"{register} is up to date." if update else f"{register} is unchanged. Add --update to write to it.")
    output.write_json(out, found)
