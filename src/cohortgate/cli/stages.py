"""The commands that dvc.yaml calls."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cohortgate.cli.project import RunName

CorpusFolder = Annotated[Path, typer.Argument(help="The folder to write.")]

app = typer.Typer(help="The steps that dvc.yaml calls.", no_args_is_help=True)


@app.command()
def lidc(out: CorpusFolder) -> None:
    """Build the demo corpus from the LIDC-IDRI outlines."""
    from cohortgate.demo.lidc.corpus import HEADINGS, MARKER, build

    _rebuild(out, MARKER, HEADINGS, build)


@app.command()
def phantoms(out: CorpusFolder) -> None:
    """Generate synthetic CT phantoms to train on."""
    from cohortgate.demo.phantoms import ABOUT, MARKER, build

    _rebuild(out, MARKER, ABOUT, build)


@app.command()
def questions(out: CorpusFolder) -> None:
    """Build the demo's questions on pydicom-data's sample files."""
    from cohortgate.demo.dicom_questions import ABOUT, MARKER, build

    _rebuild(out, MARKER, ABOUT, build)


@app.command()
def films(out: CorpusFolder) -> None:
    """Draw the agent's synthetic corpus, and build its gold set."""
    from cohortgate.cli.agent_imaging import PLANNER
    from cohortgate.models.agent.film_reports import ABOUT, MARKER, build
    from cohortgate.pipeline.runs.agents import write_gold_set

    def with_gold_set(draft: Path) -> None:
        build(draft)
        write_gold_set(PLANNER, draft, draft / "gold_set.jsonl", seed=0, per_category=5)

    _rebuild(out, MARKER, ABOUT, with_gold_set)


def _rebuild(out: Path, marker: str, opening: str, build: Callable[[Path], object]) -> None:
    """Build a corpus. Each build writes the same files, so any others in an earlier one are the user's."""
    from cohortgate.formats.storage.atomic import check_replaceable, replace_folder
    from cohortgate.formats.storage.ownership import Output, opens_with

    corpus = Output(
        "this corpus",
        marker,
        lambda folder, new: new if opens_with(folder / marker, re.escape(opening)) else None,
    )
    check_replaceable(out, corpus)
    with replace_folder(out, corpus) as draft:
        build(draft)


@app.command()
def split() -> None:
    """Split the training data by patient, and hash its files."""
    from cohortgate.pipeline.stages import training

    training.split()


@app.command()
def train(seed: Annotated[int, typer.Argument(min=0, help="The training seed.")]) -> None:
    """Train the reference U-Net with one seed, and score it on the held-out cases."""
    from cohortgate.pipeline.stages import training
    from cohortgate.report.terminal import say

    summary = training.train(seed)
    if (dice := summary.metrics["dice/fg"].value) is not None:
        say(f"{training.read_recipe().experiment} seed{seed}: dice/fg {dice:.3f} on the held-out cases.")


@app.command()
def curves() -> None:
    """Gather the seeds' curves and held-out scores."""
    from cohortgate.pipeline.stages import training

    training.curves()


@app.command()
def corpus(name: RunName) -> None:
    """Resolve a run's configuration, and hash the files that it names.

    This always runs, because DVC cannot see the paths inside `conf/` and trusts a file's size and time. The
    resolved configuration is kept in `outputs/.composed` until `params.yaml`, `conf/` or cohortgate changes,
    unless it has a plug-in's task, a resolver or a path with `../`.
    """
    from cohortgate.pipeline.stages import planning

    planning.corpus(name)


@app.command()
def predict(name: RunName) -> None:
    """Have a run's models write their predictions, if they have a `_target_`.

    DVC repeats this when a model or the data changes.
    """
    from cohortgate.pipeline.stages import planning

    planning.predict(name)


@app.command()
def score(name: RunName) -> None:
    """Score a run's candidate and baseline, and write `metrics/NAME/scores.json`.

    DVC repeats this when the predictions, the options, the task's code or the code of all tasks changes.
    """
    from cohortgate.pipeline.stages import judging

    judging.score(name)


@app.command()
def compare(name: RunName) -> None:
    """Record a run's verdict. A failing one is a result, so this exits 0.

    DVC repeats this when the results, the rules or the promoted baseline changes.
    """
    from cohortgate.pipeline.stages import judging

    judging.compare(name)


@app.command()
def publish() -> None:
    """Log to MLflow the results that it does not have yet.

    This always runs, because DVC may restore a result from its cache without running any code.
    """
    from cohortgate.pipeline.tracking.receipt import publish_unless_done

    publish_unless_done()
