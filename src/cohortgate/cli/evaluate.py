"""Count the findings that a manifest's reports got right, and fail if a count got worse."""

from pathlib import Path
from typing import Annotated

import typer


def evaluate(
    manifest: Annotated[
        Path,
        typer.Argument(
            metavar="MANIFEST", help="A JSON list of cases, with their reports and expected labels."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to write the evaluation. [default: evaluation.json]"),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier evaluation of the same cases, to compare with."),
    ] = None,
) -> None:
    """Check reports' findings against a manifest. Exits 1 if a count is worse than the baseline's."""
    from cohortgate.core.errors import counted
    from cohortgate.formats.storage import ownership
    from cohortgate.report.terminal import say
    from cohortgate.tasks.findings import evaluation
    from cohortgate.tasks.findings.agreement import CAVEATS

    if output is None:
        output = Path("evaluation.json")
        ownership.check_ours(output, lambda path: ownership.document(path, "cohort_fingerprint", "aggregate"))
    evaluated = evaluation.evaluate(manifest, baseline)
    evaluated.save(output)
    document = evaluated.document
    counts, regressions = document["aggregate"], document["regressions"]
    say(
        f"{counts['exact_match_count']:,} of {counted(counts['case_count'], 'case')} match exactly. Labels: "
        f"{counts['true_positives']:,} matching, {counts['false_positives']:,} unexpected, "
        f"{counts['false_negatives']:,} missing."
    )
    for note in [*evaluated.notes, " ".join(CAVEATS)]:
        say(f"Note: {note}")
    for found in regressions:
        say("{scope}: {metric} went from {baseline} to {current}.".format_map(found))
    for warning in evaluated.warnings:
        say(f"Warning: {warning}")
    if baseline is None:
        say(evaluation.NO_BASELINE)
    else:
        say(
            f"Failed: {counted(len(regressions), 'regression')}."
            if regressions
            else "Passed: no total got worse."
        )
    say(f"Wrote {output}")
    raise typer.Exit(0 if document["passed"] else 1)
