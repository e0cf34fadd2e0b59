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
            help="A path for each reader, or one quoted pattern with {rater}. The task's options follow.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the figures and reports.")],
    model: Annotated[
        str | None, typer.Option(metavar="PATH", help="A model's predictions, to compare with the readers.")
    ] = None,
    cohort: CohortTable = None,
    rules: RulesFile = None,
    majority: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the readers' majority as a new reference.")
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="A fixed truth, such as pathology, to score each reader against."),
    ] = None,
    aided: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATTERN",
            help="The same readers with the model's help: one pattern, or the flag again for each reader. "
            "Needs --reference.",
        ),
    ] = None,
    positive_from: Annotated[
        float | None,
        typer.Option(metavar="RATING", help="The lowest rating that is a positive call. Needs --reference."),
    ] = None,
    jobs: Jobs = 1,
    executor: Where = "local",
) -> None:
    """Measure how well readers agree. With a model, the exit code is the verdict.

    With --reference it is a reader study. Its intervals allow for other readers as well as other
    patients, and it gives a verdict only with --rules.
    """
    from cohortgate.agreement.outputs import check_agreement_folder, check_new
    from cohortgate.agreement.run import compare_readers_with
    from cohortgate.agreement.study import study_readers_with
    from cohortgate.agreement.study_outputs import check_study_folder
    from cohortgate.agreement.study_page import print_study
    from cohortgate.agreement.terminal import print_agreement
    from cohortgate.core.errors import InputError
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.report.terminal import say
    from cohortgate.results.scoring import executor_for

    readers, assignments = split_words(more)
    options = parse_assignments(assignments)
    if reference is not None:
        if majority:
            raise InputError("--majority writes a reference, and --reference gives one. Leave out one.")
        check_study_folder(out)
        with executor_for(jobs, executor, case_cache=True, on_reuse=say) as running:
            study = study_readers_with(
                task, readers, reference, model, aided or None, cohort, positive_from, rules, options, running
            )
        study.save(out)
        print_study(study.summary)
        say(f"Wrote {out}")
        raise typer.Exit(study.verdict.exit_code if study.verdict else 0)
    if aided or positive_from is not None:
        raise InputError(
            "--aided and --positive-from need a reference standard to score the readers against. Give it "
            "with --reference FILE."
        )
    check_agreement_folder(out)
    if majority:
        check_new(majority, readers, out)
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
