"""The `vlm` commands that ask models and grade their answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortgate.cli import vlm_analysis
from cohortgate.cli.results import On, RulesFile
from cohortgate.cli.words import model_settings, split_words
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing

if TYPE_CHECKING:
    from cohortgate.tasks.vlm.commands import Graded

app = typer.Typer(help="Benchmark vision-language models.", no_args_is_help=True)

Words = Annotated[
    list[str] | None, typer.Argument(metavar="[option=value ...]", help="The options of the vlm task.")
]
Judge = Annotated[
    str | None,
    typer.Option(metavar="PROVIDER:MODEL|FILE", help="The judge, or a YAML file of its settings."),
]
CohortTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of tasks, patients and subgroups.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write cached replies.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the grades and each model's bundle go.")]


@app.command()
def run(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="The YAML file of models and tasks.")],
    out: Out,
    words: Words = None,
    corpus: Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds images/.")] = Path(
        "corpus"
    ),
    judge: Judge = None,
    cohort: CohortTable = None,
    no_cache: NoCache = False,
) -> None:
    """Ask each model each task, and grade the answers. Run it again to resume.

    Missing images, a judge from a model's own vendor and a judge with no key are refused before anything is
    asked. Each answer is saved as it comes, and --out gets transcripts.jsonl, grades.jsonl and a bundle for
    each model.

    If any trial is unscored the command exits 3, and running it again asks only for what is lacking. It
    refuses to add to answers from another server, or with other settings, prompts or images.
    """
    from cohortgate.models.vlm.matrix_run import run_matrix

    _show(run_matrix(matrix, corpus, out, cohort, _options(words, judge, no_cache)))


@app.command()
def grade(
    tasks: vlm_analysis.Tasks,
    out: Out,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TRANSCRIPTS [option=value ...]", help="Saved answers, and the task's options."
        ),
    ] = None,
    solvability: Annotated[
        bool,
        typer.Option("--solvability", help="Grade the reference solutions instead, and exit 1 if any fails."),
    ] = False,
    judge: Judge = None,
    cohort: CohortTable = None,
    no_cache: NoCache = False,
) -> None:
    """Grade saved transcripts, by patterns alone unless a judge is given."""
    from cohortgate.tasks.vlm.commands import grade_transcripts

    paths, assignments = split_words(words)
    if len(paths) != (not solvability):
        raise InputError("Give either one file of transcripts, or --solvability.")
    options = _options(assignments, judge, no_cache)
    if solvability:
        _audit(tasks, out, cohort, options)
    else:
        _show(grade_transcripts(tasks, Path(paths[0]), out, cohort, options))


@app.command()
def compare(
    baseline: Annotated[
        Path, typer.Argument(metavar="BASELINE", help="The old model's transcripts, or their folder.")
    ],
    candidate: Annotated[
        Path, typer.Argument(metavar="CANDIDATE", help="The new model's transcripts, or their folder.")
    ],
    tasks: vlm_analysis.Tasks,
    judge: Annotated[
        list[str],
        typer.Option(metavar="PROVIDER:MODEL|FILE", help="The judge of both models. Repeat it for a panel."),
    ],
    words: Words = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the verdict, both bundles and the grades go.")
    ] = Path("regraded"),
    baseline_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, where BASELINE holds several.")
    ] = None,
    candidate_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, where CANDIDATE holds several.")
    ] = None,
    rules: RulesFile = None,
    on: On = None,
    cohort: CohortTable = None,
    no_cache: NoCache = False,
) -> None:
    """Grade two models' answers again with the same judges, and compare. The exit code is the verdict.

    It needs the transcripts, since grades alone cannot be graded again. The cohort is the tasks that were
    answered, unless you give --cohort or matrix=. A panel that includes a model's own vendor needs
    same_vendor=true.

    --out gets the bundles `baseline` and `candidate`, the `verdict`, and each judge's `grades`, which are not
    paid for twice.
    """
    from cohortgate.report.terminal import print_judgement, say
    from cohortgate.tasks.vlm.regrading import VERDICT_FOLDER, Answers, compare_regraded

    comparison = compare_regraded(
        tasks,
        (
            Answers.read("baseline", baseline, baseline_model),
            Answers.read("candidate", candidate, candidate_model),
        ),
        [model_settings(word) for word in judge],
        out,
        cohort=cohort,
        rules=rules,
        on_shared=bool(on),
        options=_options(words, None, no_cache),
    )
    for role, (result,) in zip(("Baseline", "Candidate"), comparison.results, strict=True):
        for note in result.notes:
            say(f"{role}: {note}")
    say("")
    print_judgement(comparison.judgement)
    say(f"Wrote {out / VERDICT_FOLDER}")
    raise typer.Exit(comparison.verdict.exit_code)


app.add_typer(vlm_analysis.app)


def _options(words: list[str] | None, judge: str | None, no_cache: bool) -> dict[str, Any]:
    from cohortgate.pipeline.runs.overrides import parse_assignments

    options = parse_assignments(words or []) | ({"cache": False} if no_cache else {})
    if judge is None:
        return options
    if "judge" in options:
        raise InputError("The judge is given twice. Keep --judge or judge=.")
    return options | {"judge": model_settings(judge)}


def _show(models: "Mapping[str, Graded]") -> None:
    from cohortgate.report.terminal import print_result, say

    for name, (bundle, result, _) in models.items():
        say(name, "bold")
        if isinstance(result, NothingScoredError):
            say(f"{result}\n")
        else:
            print_result(result.summary)
            say(f"Wrote {bundle}\n")
    if lacking := [name for name, graded in models.items() if not graded.is_complete]:
        raise NothingScoredError(
            f"Some trials of {listing(lacking)} are unscored. The rest are kept: run the command again."
        )


def _audit(tasks: Path, out: Path, cohort: Path | None, options: Mapping[str, Any]) -> None:
    from cohortgate.formats.storage.atomic import write_file
    from cohortgate.formats.storage.ownership import check_ours, opens_with
    from cohortgate.report.terminal import print_table, say
    from cohortgate.tasks.vlm.commands import audit
    from cohortgate.tasks.vlm.records import jsonl_text

    path, opening = out / "solvability.jsonl", r'\{"task_id": ".*?", "model": "reference", "trial": 0, '
    check_ours(path, lambda own: opens_with(own, opening))
    grades, unsolved = audit(tasks, cohort, options)
    write_file(path, jsonl_text(grades))
    lost = [own for own in grades if own.is_lost]
    if failed := [own for own in grades if not (own.passed or own.is_lost)]:
        rows = [(own.task_id, own.failure_class or "", f"{own.weighted_score:.3f}") for own in failed]
        print_table(["Fails", "Class", "Score"], rows, text_columns=2)
    scored = len(grades) - len(lost)
    grader = "by the judge" if options.get("judge") else "pattern-only"
    say(f"{scored - len(failed):,} of {counted(scored, 'reference solution')} pass, graded {grader}.")
    if unsolved:
        say(f"No reference solution: {listing(unsolved)}.")
    say(f"Wrote {path}")
    if lost:
        raise NothingScoredError(
            f"Unscored: {listing(own.task_id for own in lost)}. {lost[0].metadata['error']}"
        )
    raise typer.Exit(bool(failed))
