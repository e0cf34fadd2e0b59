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
Model = Annotated[str | None, typer.Option(metavar="NAME", help="Only this model.")]
Pool = Annotated[bool, typer.Option("--pool", help="Treat the models as one. They must share a judge.")]
Exclude = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="An adjudication file or folder. Unconfirmed tasks are left out."),
]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write every figure here, as JSON.")]


@app.command()
def analyze(
    grades: Grades,
    tasks: Tasks,
    k: Annotated[
        list[int] | None,
        typer.Option("--k", "-k", min=1, help="For pass@k and pass^k; repeatable. By default, the trials."),
    ] = None,
    model: Model = None,
    pool: Pool = False,
    compare: Annotated[Path | None, typer.Option(metavar="PRIOR", help="An earlier run's grades.")] = None,
    prior_model: Annotated[str | None, typer.Option(metavar="NAME", help="The model in PRIOR.")] = None,
    on: Annotated[
        Literal["shared"] | None, typer.Option(help="Compare on the tasks that both runs have.")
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
    """Pass rates by subgroup, tasks that always fail, and changes since a prior run."""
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
        float, typer.Option(min=0, max=1, callback=_a_number, help="The pass rate needed over all runs.")
    ] = 0.95,
    min_runs: Annotated[int, typer.Option(min=1, help="The perfect runs needed in a row.")] = 3,
    suites: Annotated[Path | None, typer.Option(metavar="FILE", help="Each task's suite, as YAML.")] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Write the counters and the proposed moves to --suites.")
    ] = False,
    exclude: Exclude = None,
    out: Out = None,
) -> None:
    """Find the tasks that every model always passes, and propose moves between suites."""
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
        Path | None, typer.Option(metavar="FILE", help="A YAML file whose task_ids alone count.")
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
    """Check Layer 0 against the judge, and the judge against physicians. Exits 1 on drift, 3 on no data."""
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
        str | None, typer.Option(metavar="NAME", help="The run's name. By default, its folder's.")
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
    """Add a run's misses to the risk register, and say which entries it still shows. It closes none."""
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
