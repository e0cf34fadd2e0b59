"""The commands that work on files and bundles, with no project around them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cohortgate.cli.words import command_line, flag_words, split_words
from cohortgate.core.errors import InputError, listing
from cohortgate.results.registry import NAMES, load_task

if TYPE_CHECKING:
    from cohortgate.results.comparison import Bundle

CohortTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of the cases, with their patients and subgroups.")
]
RulesFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A YAML file of rules. Without one, the headline metrics are watched in every subgroup.",
    ),
]
On = Annotated[
    Literal["shared"] | None,
    typer.Option(help="If the cohort has changed, gate on the unchanged cases and report the others apart."),
]
Jobs = Annotated[int, typer.Option(metavar="N", min=1, help="How many cases to score at once.")]
Where = Annotated[
    str,
    typer.Option(
        metavar="local|dask|ADDRESS",
        help="Where to score: in threads, on Dask workers on this machine, or at a Dask scheduler.",
    ),
]


def score(
    task: Annotated[str, typer.Argument(metavar="TASK", help=f"One of: {', '.join(NAMES)}.")],
    reference: Annotated[
        str, typer.Argument(metavar="REFERENCE", help="The file or folder of reference labels.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the result and its report.")],
    more: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PREDICTION] [option=value ...]",
            help="The file or folder of predictions, and then the task's options, such as split=test.",
        ),
    ] = None,
    cohort: CohortTable = None,
    jobs: Jobs = 1,
    executor: Where = "local",
) -> None:
    """Score saved predictions against reference labels."""
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.report.terminal import print_result, say
    from cohortgate.results.result import check_bundle_folder
    from cohortgate.results.scoring import executor_for, score_with

    paths, assignments = split_words(more)
    if len(paths) > 1:
        raise InputError(
            f"One prediction is expected, but {listing(paths, limit=4)} were given. "
            "Write options as key=value, in quotes if they hold braces: 'labels={1:heart,2:aorta}'."
        )
    check_bundle_folder(out)
    prediction = paths[0] if paths else None
    options = parse_assignments(assignments)
    try:
        with executor_for(jobs, executor, case_cache=True, on_reuse=say) as running:
            result = score_with(task, reference, prediction, cohort, options, running)
    except InputError as error:
        if not error.mend:
            raise
        from cohortgate.results.mending import mend_options

        options, further = mend_options(error, load_task(task), (reference, prediction, cohort), options)
        flags = {
            "cohort": cohort,
            "out": out,
            "jobs": jobs > 1 and jobs,
            "executor": executor != "local" and executor,
        }
        command = command_line(["score", task, reference, *paths], flags, options)
        raise InputError("\n".join([str(error), *further, "Try this command:", f"  {command}"])) from None
    result.save(out, name=Path(prediction).name if prediction else None)
    print_result(result.summary, result.figures)
    say(f"Wrote {out}")


def compare(
    baseline: Annotated[
        str,
        typer.Argument(
            metavar="BASELINE", help="The old model's result: a folder from `score`, or an MLflow run id."
        ),
    ],
    candidate: Annotated[
        str,
        typer.Argument(
            metavar="CANDIDATE",
            help="The new model's result. Either side may list one for each training seed: a,b,c.",
        ),
    ],
    rules: RulesFile = None,
    on: On = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write the verdict and its report.")
    ] = None,
    waive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Accept a differing setting, with a caveat in the verdict. The only one is vlm's judge.",
        ),
    ] = None,
    pictures: Annotated[
        int,
        typer.Option(
            metavar="N", min=0, help="Draw the N most broken cases in the report, with their pixels."
        ),
    ] = 0,
    images: Annotated[
        str | None,
        typer.Option(
            metavar="PATTERN", help="The images for --pictures: a folder, or a pattern with {case}."
        ),
    ] = None,
) -> None:
    """Judge a candidate against a baseline. The exit code is the verdict."""
    from cohortgate import api
    from cohortgate.gate.waivers import WaivableError
    from cohortgate.report.terminal import print_judgement, say
    from cohortgate.results.comparison import check_comparison_folder

    if pictures and not out:
        raise InputError("--pictures draws in the report. Add --out DIR.")
    if images and not pictures:
        raise InputError("--images is only for the report's pictures. Add --pictures N.")
    if out:
        check_comparison_folder(out)
    try:
        comparison = api.compare(bundles(baseline), bundles(candidate), rules, on=on, waive=waive)
    except WaivableError as error:
        command = ["compare", baseline, candidate, *flag_words({"out": out})]
        flags = {"rules": rules, "on": on, "pictures": pictures, "images": images}
        raise InputError(error.offering(command, flag_words(flags))) from None
    if out:
        comparison.save(out, pictures=pictures, images=images)
    print_judgement(comparison.judgement)
    if out:
        say(f"Wrote {out}")
    raise typer.Exit(comparison.verdict.exit_code)


def bundles(side: str) -> list["Bundle"]:
    """Return one model's results from a word of folders or MLflow run ids, joined by commas."""
    from cohortgate.pipeline.runs.project import RUN_ID
    from cohortgate.results.comparison import split_seeds

    return [
        _logged(word) if RUN_ID.fullmatch(word) and not Path(word).exists() else word
        for word in split_seeds(side)
    ]


def _logged(run_id: str) -> "Bundle":
    from cohortgate.pipeline.baselines.promoted import logged_result

    return logged_result(run_id)
