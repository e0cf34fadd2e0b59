"""`cohortgate check`: an exit code for CI, from a project's recorded verdicts or from one model's goals."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohortgate.cli.results import bundles
from cohortgate.core.errors import InputError, listing

if TYPE_CHECKING:
    from cohortgate.report.standing import Standing


def check(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME ... | RESULT]",
            help="The runs of params.yaml to check, or all if none is named. With --rules, give a result's "
            "folder or an MLflow run id instead, or one for each training seed: a,b,c.",
        ),
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file of goals that RESULT must meet.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --rules: where to write the verdict and its report."),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary for a pull request.")
    ] = None,
    junit: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write JUnit XML with a test for each check. An inconclusive check is a failure.",
        ),
    ] = None,
) -> None:
    """Turn the verdicts under metrics/, or one result's goals, into an exit code for CI."""
    from cohortgate.formats.storage.atomic import write_file
    from cohortgate.report.junit import junit_xml
    from cohortgate.report.markdown import summary_markdown
    from cohortgate.report.standing import exit_code
    from cohortgate.report.terminal import print_judgement, print_standings, say

    _check_summaries([path for path in (markdown, junit) if path], names or [], rules, out)
    found = [_of_goals(names or [], rules, out)] if rules else _of_project(names or [], out)
    for path, render in ((markdown, summary_markdown), (junit, junit_xml)):
        if path:
            write_file(path, render(found))
    if rules and found[0].judgement:
        print_judgement(found[0].judgement)
    else:
        print_standings(found)
    if out:
        say(f"Wrote {out}")
    raise typer.Exit(exit_code(found))


def _check_summaries(paths: list[Path], words: list[str], rules: Path | None, out: Path | None) -> None:
    """Refuse a path for the Markdown or JUnit file that holds an input, or that another output takes."""
    from cohortgate.formats.storage.ownership import check_not_an_input
    from cohortgate.report.html import REPORT_FILE
    from cohortgate.results.comparison import VERDICT_FILE, split_seeds
    from cohortgate.results.result import RESULT_FILE, bundle_files

    taken = [out / VERDICT_FILE, out / REPORT_FILE] if out else []
    for path in paths:
        if path.resolve() in [own.resolve() for own in taken if own.is_file() or not own.exists()]:
            raise InputError(f"{path} would be written twice. Give each output its own file.")
        taken.append(path)
        if rules:
            seeds = [Path(seed) for word in words for seed in split_seeds(word)]
            folders = [seed.parent if seed.name == RESULT_FILE else seed for seed in seeds]
            inputs = [rules, *(file for folder in folders for file in bundle_files(folder))]
        else:
            from cohortgate.pipeline.stages.check import project_inputs

            inputs = project_inputs()
        check_not_an_input(path, inputs)


def _of_project(names: Sequence[str], out: Path | None) -> list["Standing"]:
    from cohortgate.pipeline.stages.check import standings

    for word in names:
        if _is_result(word) and not _is_run(word):
            raise InputError(
                f"{word} is a result, and not a run of params.yaml. To hold it to goals: "
                f"`cohortgate check {word} --rules FILE`. To judge it against a baseline: "
                f"`cohortgate compare BASELINE {word}`."
            )
    if out:
        raise InputError("--out goes with --rules. A project's verdicts are under metrics/ already.")
    return standings(names)


def _of_goals(words: Sequence[str], rules: Path, out: Path | None) -> "Standing":
    from cohortgate import api
    from cohortgate.pipeline.runs.project import STAGE_RUNS
    from cohortgate.report.standing import Standing
    from cohortgate.report.wording import sentence
    from cohortgate.results.comparison import check_comparison_folder

    if len(words) != 1:
        raise InputError(
            f"--rules takes one result, and got {listing(words, limit=4) or 'none'}. Give a folder that "
            "`cohortgate score --out` wrote, or an MLflow run id, and join a model's training seeds by "
            "commas."
        )
    (word,) = words
    if not _is_result(word) and _is_run(word):
        raise InputError(
            f"{word} is a run of params.yaml, and --rules takes a result. Leave out --rules to check "
            f"the run, or give {STAGE_RUNS / word}/results/candidate."
        )
    if out:
        check_comparison_folder(out, of_goals=True)
    outcome = api.check(bundles(word), rules)
    if out:
        outcome.save(out)
    return Standing(word, outcome.verdict, sentence(outcome.judgement), outcome.judgement)


def _is_result(word: str) -> bool:
    from cohortgate.pipeline.runs.project import RUN_ID
    from cohortgate.results.comparison import split_seeds
    from cohortgate.results.result import RESULT_FILE

    return any(RUN_ID.fullmatch(seed) or Path(seed, RESULT_FILE).is_file() for seed in split_seeds(word))


def _is_run(word: str) -> bool:
    from cohortgate.pipeline.runs.project import read_runs

    with suppress(InputError):
        return word in read_runs()
    return False
