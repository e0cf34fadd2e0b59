"""The `agent` commands that use an agent or its tools."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cohortgate.cli import agent_imaging, agent_review
from cohortgate.cli.agent_imaging import PLANNER, WORK, Config, Corpus
from cohortgate.cli.project import Port
from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.printable import complain, printable

app = typer.Typer(help="Ask, run and review tool-calling agents.", no_args_is_help=True)

Image = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A PNG, JPEG or DICOM film from outside the corpus.")
]


@app.command()
def ask(
    question: Annotated[str, typer.Argument(help="The question, in quotation marks.")],
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="The case that the question is about, if it names none.")
    ] = None,
    image: Image = None,
    structured: Annotated[
        bool, typer.Option("--structured", help="Restate the answer as validated JSON.")
    ] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the agent's steps here, as JSON Lines.")
    ] = None,
    config: Config = PLANNER,
    corpus: Corpus = None,
) -> None:
    """Ask one question. It exits 1 if the answer quotes or cites what no tool gave."""
    from cohortgate.formats.storage.atomic import jsonl_text, write_file
    from cohortgate.formats.storage.ownership import check_not_an_input
    from cohortgate.models.agent.findings import structured_answer
    from cohortgate.models.agent.imaging import OwnFilms
    from cohortgate.models.agent.steps import remarks, usage
    from cohortgate.pipeline.runs.agents import read_bench
    from cohortgate.report.terminal import say_whole
    from cohortgate.tasks.agent.grounding import check_answer

    if image and case:
        raise InputError("--image and --case each pick what the question is about. Keep one.")
    own = OwnFilms()
    case, question = own.add(image) if image else case, own.in_question(question)
    bench = read_bench(config, WORK, corpus, own_films=own.films)
    folder = Path(bench.settings.corpus)
    check_not_an_input(trace, [config, folder / "images", *folder.glob("*.csv"), *own.paths])
    episode = bench.begin(question, case=case)
    try:
        outcome = bench.answer(episode)
        if outcome.answer is None:
            raise NothingScoredError(f"The agent reached no answer. {outcome.cause}")
        grounding = check_answer(outcome.answer, outcome.episode.calls, question)
        if structured:
            answer, evidence = structured_answer(bench.settings, outcome.episode, outcome.answer)
            grounding |= evidence
            print(json.dumps(answer.model_dump(mode="json"), indent=2))
        else:
            say_whole(outcome.answer)
    finally:
        # On standard error, so that the answer alone can be piped on.
        named = [f"{image_id} is {film.path}" for image_id, film in own.films.items()]
        for line in ["", *named, *remarks(episode), *usage(episode.events)]:
            print(printable(line), file=sys.stderr)
        if trace:
            write_file(trace, jsonl_text(episode.events))
    if not grounding.passed:
        found = listing(map(repr, [*grounding.unsupported, *grounding.unsupported_ids]))
        complain(f"Possible fabrication: no tool gave {found}.")
        raise typer.Exit(1)


@app.command()
def tool(
    name: Annotated[str, typer.Argument(help="The tool, such as search_reports.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[argument=value ...]", help="Its arguments, such as image_id=SYN-0001."),
    ] = None,
    image: Image = None,
    config: Config = PLANNER,
    corpus: Corpus = None,
) -> None:
    """Call one tool, and print its result as JSON. It exits 2 if the call fails."""
    from cohortgate.models.agent.episode import Episode
    from cohortgate.models.agent.imaging import OwnFilms
    from cohortgate.pipeline.runs.agents import read_bench

    # Not Hydra's grammar, which would turn the id 007 into 7 and split a query at its commas.
    pairs = [word.partition("=") for word in words or []]
    arguments = {key: value for key, equals, value in pairs if equals}
    if len(arguments) < len(pairs):
        raise InputError("Give each argument once, as in image_id=SYN-0001.")
    own = OwnFilms()
    arguments = own.in_arguments(arguments, image)
    result = Episode("", read_bench(config, WORK, corpus, own_films=own.films).tools).call(name, arguments)
    if not result["ok"]:
        raise InputError(result["error"])
    print(json.dumps(result, indent=2))


@app.command()
def run(
    gold: Annotated[Path, typer.Argument(metavar="GOLD_SET", help="The questions, as JSON Lines.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the records and traces go.")],
    config: Config = PLANNER,
    corpus: Corpus = None,
) -> None:
    """Put a gold set's questions to an agent. Run it again to resume."""
    from cohortgate.models.agent.runner import run_gold_set
    from cohortgate.pipeline.runs.agents import claim_folder, read_bench
    from cohortgate.report.terminal import say

    bench = read_bench(config, WORK, corpus)
    claim_folder(out, config, bench)
    say(f"Wrote {run_gold_set(bench, gold, out)}")


@app.command()
def gold(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The gold set to write.")],
    seed: Annotated[int, typer.Option(metavar="N", help="The seed that draws the cases.")] = 0,
    per_category: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most questions to write for each category.")
    ] = 5,
    config: Config = PLANNER,
    corpus: Corpus = None,
) -> None:
    """Build a gold set from a corpus, with the tools' own results as the expected values."""
    from cohortgate.pipeline.runs.agents import write_gold_set
    from cohortgate.report.terminal import say

    counts = write_gold_set(config, corpus, out, seed=seed, per_category=per_category)
    kinds = listing(f"{count} {kind}" for kind, count in counts.items())
    say(f"Wrote {counted(counts.total(), 'case')} to {out}: {kinds}.")


@app.command("app")
def open_app(config: Config = PLANNER, corpus: Corpus = None, port: Port = 8501) -> None:
    """Ask the agent about a case in a browser, on this machine only."""
    if find_spec("streamlit") is None:
        raise InputError("The app needs Streamlit. Install it with: pip install 'cohortgate[app]'")
    from cohortgate.cli.streamlit_app.server import serve

    serve(config, corpus, port)


app.add_typer(agent_imaging.app)
app.add_typer(agent_review.app)
