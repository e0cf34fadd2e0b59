"""Put many models in order, wherever their results lie."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from cohortgate.cli.words import command_line
from cohortgate.core.errors import InputError, suggestion

if TYPE_CHECKING:
    from cohortgate.ranking.sources import Entrant

_EXPERIMENT = "mlflow:"


class ManyNames(TyperCommand):
    """A command whose `--metric` and `--by` take the next words, up to a flag, assignment or result."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from cohortgate.pipeline.runs.project import RUN_ID

        words: list[str] = []
        for word in args:
            flag = words[-2:-1]
            goes_on = flag in (["--metric"], ["--by"]) and not word.startswith(("-", _EXPERIMENT))
            first = word.partition(",")[0]
            is_name = goes_on and not ("=" in word or os.path.lexists(first) or RUN_ID.fullmatch(first))
            words += [*flag, word] if is_name else [word]
        return super().parse_args(ctx, words)


def rank(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME=]RESULT... [option=value ...]",
            help="The models, as results' folders, MLflow run ids or score tables. "
            "The options are the table task's, and hold for every score table.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the ranking and its report.")],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME...",
            help="The metrics to rank by, in which * matches any text. By default these are the headlines, "
            "and a mean over classes stands for its classes.",
        ),
    ] = None,
    method: Annotated[
        Literal["mean", "median", "mean_rank", "significance"],
        typer.Option(
            help="Rank by the metric's own value, its median over cases, the mean of a model's ranks within "
            "each case, or the number of rivals that a model is shown to beat."
        ),
    ] = "mean",
    by: Annotated[
        list[str] | None, typer.Option(metavar="AXIS...", help="Rank again in each subgroup of these axes.")
    ] = None,
    cohort: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For score tables: the cases, patients and subgroups.")
    ] = None,
) -> None:
    """Rank many models, and show how far the order can be trusted.

    `NAME=results/unet` is one model, and `NAME=a,b,c` is one with three training seeds. Without a name, a
    model is called after its folder, or the part of its path that differs from the others'. A score table
    with a `model` column gives each of its models.

    A folder gives each result, score table or subfolder in it, and a subfolder's results are one model's
    seeds. A folder of `seed0`, `seed1` and so on is one model when it stands beside other results. Alone, its
    seeds are the rivals. A folder of segmentation experiments gives each that has a `metrics_3d.csv`, with
    its seeds, and with its folds joined.

    A sweep's folder or parent MLflow run gives its finished runs, and counts each result once. To choose
    among them, give their own folders. `mlflow:EXPERIMENT` gives an experiment's finished runs. If their
    cohorts differ, give the ids of those that you want.
    """
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.ranking.exports import print_ranking
    from cohortgate.ranking.outputs import check_ranking_folder
    from cohortgate.ranking.run import rank_models
    from cohortgate.ranking.sources import Entrant, MendableError, load
    from cohortgate.report.terminal import say

    check_ranking_folder(out)
    assignments = [word for word in words if _is_option(word)]
    given, options = [word for word in words if word not in assignments], parse_assignments(assignments)
    entrants, notes = [], []
    for word in given:
        with _pointing_to_runs(given):
            found, remarks = _entrants(word, cohort)
        # Beside other results, a folder of seeds is one model. Alone, its seeds are the rivals.
        if len(given) > 1 and len(found) > 1 and all(own.is_seed for own in found):
            found = [Entrant.of([seed for own in found for seed in own.seeds])]
        entrants += found
        notes += remarks
    try:
        with _pointing_to_runs(given):
            models, remarks = load(entrants, cohort, options)
    except MendableError as error:
        chosen = [
            word
            for flag, own in (("--metric", metric), ("--by", by))
            for n in own or ()
            for word in (flag, n)
        ]
        flags = {"cohort": cohort, "method": method != "mean" and method, "out": out}
        command = command_line(["rank", *given, *chosen], flags, error.mend)
        raise InputError(f"{error}\nTry this command:\n  {command}") from None
    board = rank_models(models, metric or (), method, by or (), [*notes, *remarks])
    board.save(out)
    print_ranking(board)
    say(f"Wrote {out}")


@contextmanager
def _pointing_to_runs(given: list[str]) -> Iterator[None]:
    """If a lone folder cannot be ranked, and its `metrics` holds segmentation runs, say so instead."""
    from cohortgate.tasks.segmentation.aggregate.entrants import holds_experiments

    try:
        yield
    except InputError:
        runs = Path(given[0], "metrics") if len(given) == 1 else None
        if not (runs and os.path.lexists(runs) and holds_experiments(runs)):
            raise
        raise InputError(
            f"{given[0]} cannot be ranked as it is: its segmentation runs are one folder down. Give {runs} "
            "in its place. To rank tables that lie beside that folder, name each of them."
        ) from None


def _is_option(word: str) -> bool:
    """Tell `option=value` from `NAME=RESULT`. A model may be called `model`, as an option is."""
    from cohortgate.ranking.sources import is_bundle

    key, is_assigned, value = word.partition("=")
    is_known = key.lstrip("+").partition(".")[0] in _option_names()
    first = value.partition(",")[0]
    is_result = os.path.isfile(first) or (os.path.isdir(first) and is_bundle(Path(first)))  # noqa: PTH112, PTH113
    return bool(is_assigned) and is_known and not os.path.lexists(word) and not is_result


def _option_names() -> list[str]:
    from cohortgate.results.registry import load_task

    return list(load_task("table").options.model_fields)


def _entrants(word: str, cohort: Path | None) -> tuple[list["Entrant"], list[str]]:
    """Return the models that one word stands for, and notes on them."""
    from cohortgate.pipeline.runs.project import RUN_ID
    from cohortgate.ranking.sources import Entrant, Seed, is_bundle
    from cohortgate.results.comparison import split_seeds

    is_named = "=" in word and not any(map(os.path.lexists, (word, word.partition(",")[0])))
    name, _, text = word.partition("=") if is_named and not word.startswith(_EXPERIMENT) else ("", "", word)
    found, notes = list[Entrant](), list[str]()
    for part in split_seeds(text):
        path = Path(part)
        if not path.exists() and (RUN_ID.fullmatch(part) or part.startswith(_EXPERIMENT)):
            from cohortgate.pipeline.tracking.entrants import experiment_results, run_results

            logged = (
                run_results(part) if RUN_ID.fullmatch(part) else experiment_results(part[len(_EXPERIMENT) :])
            )
            found += [Entrant.of([own], title) for title, own in logged.items()]
        elif path.is_dir() and not is_bundle(path):
            inside, remarks = _in_folder(path, cohort)
            found += inside
            notes += remarks
        elif path.exists():
            found.append(Entrant.of([path]))
        else:
            hint = (
                f" If {name}= is an option: {suggestion(name, _option_names())}"
                if name and "/" not in text
                else ""
            )
            raise InputError(
                f"{path} does not exist. Give a folder that `cohortgate score --out` wrote, a score table or "
                f"an MLflow run id.{hint}"
            )
    if not found:
        raise InputError(
            f"{word!r} names no result. Give a folder that `cohortgate score --out` wrote, a score table or "
            "an MLflow run id."
        )
    if not name and split_seeds(text) == [text]:
        return found, notes
    seeds: list[Seed] = [seed for own in found for seed in own.seeds]
    return [Entrant.of(seeds, name or None)], notes


def _in_folder(folder: Path, cohort: Path | None) -> tuple[list["Entrant"], list[str]]:
    """Return the models of a sweep's folder, of segmentation experiments, or of bundles and tables."""
    from cohortgate.pipeline.runs.steps import swept_results
    from cohortgate.ranking.sources import Entrant, entrants_in
    from cohortgate.tasks.segmentation.aggregate.entrants import experiment_results

    if swept := swept_results(folder):
        return [Entrant.of([own], name) for name, own in swept.items()], []
    experiments, notes = experiment_results(folder)
    if experiments:
        return [Entrant.of(seeds, name) for name, seeds in experiments.items()], notes
    return entrants_in(folder, cohort)
