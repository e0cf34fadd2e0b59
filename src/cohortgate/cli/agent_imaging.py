"""The `agent precompute` command, and the options that the agent's commands share."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.core.errors import NothingScoredError, counted, listing

app = typer.Typer()

PLANNER, WORK = Path("conf/model/planner.yaml"), Path("outputs/.agent")
Config = Annotated[Path, typer.Option(metavar="FILE", help="The YAML file that describes the agent.")]
Corpus = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder of reports.csv and images/. [default: the file's corpus, or data/agent]",
    ),
]
Images = Annotated[
    list[Path] | None,
    typer.Option("--image", metavar="FILE", help="A film from outside the corpus. It may be repeated."),
]


@app.command()
def precompute(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")],
    images: Images = None,
    config: Config = PLANNER,
    corpus: Corpus = None,
) -> None:
    """Save the imaging tools' results for every film, for a host that has no torch."""
    from cohortgate.models.agent.imaging import OwnFilms
    from cohortgate.models.agent.imaging.precompute import precompute
    from cohortgate.pipeline.runs.agents import read_bench
    from cohortgate.report.terminal import say

    bench = read_bench(config, WORK, corpus, own_films=OwnFilms(images or []).films, precomputed=None)
    saved, failures = precompute(bench.films, bench.settings.classifier, bench.settings.segmenter, out)
    for role, count in saved.items():
        say(f"Saved the {role}'s results for {count:,} of {counted(len(bench.films), 'film')}.")
    refused = f"A tool refused {listing(failures)}. {next(iter(failures.values()))}" if failures else ""
    if not all(saved.values()):
        raise NothingScoredError(refused or f"{bench.settings.corpus} has no films. Check the corpus.")
    if refused:
        say(refused)
    say(f"To serve them, add `precomputed: {out}` to {config}.")
