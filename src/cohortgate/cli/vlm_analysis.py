"""The `vlm` commands that read grades."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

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
) -> None:
    """Pass rates by subgroup, tasks that always fail, and changes since a prior run."""
    from cohortgate.tasks.vlm.analysis import analysis, output, runs

    output.check_not_an_input(out, [grades, tasks, compare, blind_spots, exclude])
    found = analysis.analyze(
        grades,
        runs.Benchmark.read(tasks, exclude),
        ks=k or (),
        model=model,
        pool=pool,
        prior=compare,
        prior_model=prior_model,
        on_shared=bool(on),
        other_results=blind_spots,
    )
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
    human: Annotated[Path | None, typer.Option(metavar="FILE", help="Physicians' grades, as JSONL.")] = None,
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
