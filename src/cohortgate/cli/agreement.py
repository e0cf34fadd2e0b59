"""How well human readers agree, and whether a model is as good as they are."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.cli.results import CohortTable, Jobs, RulesFile, Where
from cohortgate.cli.words import split_words


def agreement(
    task: Annotated[
        str, typer.Argument(metavar="TASK", help="segmentation, findings, classification or measurement.")
    ],
    more: Annotated[
        list[str],
        typer.Argument(
            metavar="READERS... [option=value ...]",
            help="A path for each reader, or one pattern with {rater}; and the task's options.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the figures and reports.")],
    model: Annotated[
        str | None, typer.Option(metavar="PATH", help="Predictions to judge against the readers.")
    ] = None,
    cohort: CohortTable = None,
    rules: RulesFile = None,
    majority: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the readers' majority as a new reference.")
    ] = None,
    jobs: Jobs = 1,
    executor: Where = "local",
) -> None:
    """Measure how well readers agree. With a model, the exit code is the verdict."""
    from cohortgate.agreement.outputs import check_agreement_folder, check_new
    from cohortgate.agreement.run import compare_readers_with
    from cohortgate.agreement.tables import print_agreement
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.report.terminal import say
    from cohortgate.results.scoring import executor_for

    readers, assignments = split_words(more)
    check_agreement_folder(out)
    if majority:
        check_new(majority, readers, out)
    options = parse_assignments(assignments)
    with executor_for(jobs, executor, case_cache=True, on_reuse=say) as running:
        found = compare_readers_with(task, readers, model, cohort, rules, options, running)
    found.save(out)
    print_agreement(found.summary, found.comparison.judgement if found.comparison else None)
    say(f"Wrote {out}")
    if majority:
        for note in found.write_majority(majority):
            say(f"Note: {note}")
        say(f"Wrote {majority}")
    raise typer.Exit(found.verdict.exit_code if found.verdict else 0)
