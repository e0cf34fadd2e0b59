"""The commands that check, fetch and render a benchmark's images."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cohortgate.core.errors import InputError, counted
from cohortgate.core.printable import message

app = typer.Typer(help="Check, fetch and render a benchmark's images.", no_args_is_help=True)

Tasks = Annotated[Path, typer.Argument(metavar="TASKS", help="The folder of task YAML files.")]
Folder = Annotated[
    Path, typer.Argument(metavar="CORPUS", help="The folder with images/ and image_sources.yaml.")
]
Ids = Annotated[
    list[str] | None, typer.Option("--task", metavar="ID", help="Only this task. May be repeated.")
]
_TASKS, _CORPUS = Path("configs/tasks"), Path("corpus")


@app.command()
def validate(
    tasks: Tasks = _TASKS,
    corpus: Folder = _CORPUS,
    conditions: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The known condition ids, one a line or as a YAML list. Any other is an error.",
        ),
    ] = None,
    require_images: Annotated[
        bool,
        typer.Option(
            "--require-images",
            help="Make an error of a task's missing image, and of any entry with no licence.",
        ),
    ] = False,
) -> None:
    """List what is wrong with the tasks and images, and what is yet to fetch. Exits 2 on errors.

    It is an error if a task or source breaks the schema, a task's image cannot be rendered or has no entry, a
    checksum is wrong, or an image has no licence. Images that are yet to be fetched are counted by how each
    can be had, and the command that fetches them is printed.

    It warns of DICOM identity tags that are filled in, by name and never by value, of declared burned-in
    annotation, and of ultrasound that does not rule it out. It warns of references that never state their
    side, and of a CT preset on anything but CT DICOM. It also warns of an unknown tier, a non-commercial
    licence marked `commercial_safe`, no licence for an image that is yet to be fetched, and a listed image
    that is missing and unused.
    """
    from cohortgate.report.terminal import say, say_whole
    from cohortgate.tasks.vlm.corpus.validate import validate as check

    found = check(tasks, corpus, conditions=conditions, require_images=require_images)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    for error in found.errors:
        say_whole(message(f"Error: {error}"))
    for line in found.to_fetch:
        say(line)
    say(
        f"{counted(found.tasks, 'valid task')} and {counted(found.images, 'image file')}: "
        f"{counted(len(found.errors), 'error')}, {counted(len(found.warnings), 'warning')}."
    )
    if found.errors:
        raise typer.Exit(InputError.exit_code)


@app.command()
def download(
    tasks: Tasks = _TASKS,
    corpus: Folder = _CORPUS,
    ids: Ids = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Say what would be fetched, but contact nothing and write nothing."),
    ] = False,
    indiana: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Fetch the Indiana chest X-ray reports into this folder instead."),
    ] = None,
    images: Annotated[
        int, typer.Option(min=0, metavar="N", help="With --indiana: also the first N frontal images.")
    ] = 0,
    image: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="With --indiana: also this image. May be repeated.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="With --indiana: a server to use in place of Kaggle.")
    ] = None,
) -> None:
    """Fetch the images that are missing, and say where to put those that need your own account.

    A file that is there is checked against its `sha256`, and never overwritten. A `url` is fetched, verified
    and only then saved, and an interrupted transfer is tried up to three times in all. A path that a link
    leads out of the corpus folder is refused.

    An image is left to you if it has no `url` or `series_uid`, or if the server answers with 401, 403 or a
    web page. That is no failure. The command goes on past an image that fails, and then exits 2.
    """
    from cohortgate.demo import indiana as collection
    from cohortgate.report.terminal import say
    from cohortgate.tasks.vlm.corpus.download import download as fetch

    if indiana is None:
        if images or image or mirror:
            raise InputError("--images, --image and --mirror need --indiana DIR. Add it, or leave them out.")
        outcomes = fetch(tasks, corpus, ids=ids or (), dry_run=dry_run)
    elif ids or (tasks, corpus) != (_TASKS, _CORPUS):
        raise InputError("--indiana takes no TASKS, CORPUS or --task. Leave them out.")
    else:
        url = collection.URL if mirror is None else mirror
        outcomes = collection.download(indiana, first=images, ids=image or (), url=url, dry_run=dry_run)
    states: Counter[str] = Counter()
    for outcome in outcomes:
        states[outcome.state] += 1
        if outcome.state != "present":
            say(f"{outcome.state.capitalize()}: {outcome.path}: {outcome.detail}".removesuffix(": "))
    tally = ", ".join(f"{number:,} {state}" for state, number in sorted(states.items()))
    say(f"{counted(states.total(), 'file' if indiana else 'image')}: {tally}.")
    if states["failed"]:
        raise typer.Exit(InputError.exit_code)


@app.command()
def render(
    tasks: Tasks = _TASKS,
    corpus: Folder = _CORPUS,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write <task id>.png.")] = Path(
        "rendered"
    ),
    ids: Ids = None,
) -> None:
    """Save each task's image exactly as a model would be shown it.

    rendered.json gives each image's window and attribution. The command goes on past a bad image, and then
    exits 2.
    """
    from cohortgate.report.terminal import say
    from cohortgate.tasks.vlm.corpus.previews import INDEX, write_previews

    written, problems = write_previews(tasks, corpus, out, ids=ids or ())
    for problem in problems:
        say(f"Error: {problem}")
    say(f"Wrote {counted(written, 'image')} to {out}; {INDEX} gives each one's window and source.")
    if problems:
        raise typer.Exit(InputError.exit_code)


@app.command()
def queries(
    reports: Annotated[
        Path, typer.Argument(metavar="REPORTS", help="A reports.csv, or a folder with the Indiana tables.")
    ],
    labelled: Annotated[
        Path, typer.Argument(metavar="QUERIES", help="A table of `label`, `query` and perhaps `phrasing`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the study.")],
) -> None:
    """Make a retrieval study: a report is relevant to a query if its problems include the query's label."""
    from cohortgate.report.terminal import say
    from cohortgate.tasks.retrieval.queries import write_study
    from cohortgate.tasks.retrieval.reports import read_reports

    found = read_reports(reports)
    cases = write_study(found, labelled, out)
    say(f"Wrote {counted(cases, 'case')} over {counted(len(found), 'report')} to {out}.")
