"""`cohortgate review`: look at the cases behind a result, a verdict or a ranking."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from cohortgate.core.errors import InputError


def review(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER",
            help="What score, compare, check or rank wrote, or a project's data/runs/NAME or metrics/NAME.",
        ),
    ],
    images: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="The images' folder, or a path with {case} in it.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="The port. By default 8642, or any free one."),
    ] = None,
    marks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The CSV file of marks, such as one for each reviewer. By default, FOLDER.marks.csv.",
        ),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the reference is now.")
    ] = None,
    prediction: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the (candidate's) predictions are now.")
    ] = None,
    baseline_prediction: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the baseline's predictions are now.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="DIR", help="Where a verdict's baseline bundle is now. Join several seeds with commas."
        ),
    ] = None,
    candidate: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where a verdict's candidate bundle is now.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal on a desktop.")] = True,
) -> None:
    """Look at the cases in a browser, worst first, and mark them. Serves on 127.0.0.1 until Ctrl+C.

    A project's run opens its verdict, or its result if it has none. With training seeds, the values are
    means and the first seed is drawn. A ranking shows any model against any other, if they were saved as
    bundles and not ranked straight from score tables. A bundle that is not the one judged is refused.
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("The viewer needs Starlette and uvicorn: pip install 'cohortgate[review]'.")
    import secrets
    import threading
    import webbrowser

    from cohortgate.report.terminal import say
    from cohortgate.review.answers import Review
    from cohortgate.review.marks import marks_path
    from cohortgate.review.server import application, listen, server_of
    from cohortgate.review.study import Given, open_study

    if marks and marks.suffix.lower() != ".csv":
        raise InputError(f"Marks are written as CSV, so {marks} needs a name that ends in .csv.")
    study = open_study(folder, Given(images, reference, prediction, baseline_prediction, baseline, candidate))
    opened, token = Review(study, marks or marks_path(study.folder)), secrets.token_urlsafe(24)
    with listen(port) as listener, suppress(KeyboardInterrupt):
        address = "http://{}:{}/?token={}".format(*listener.getsockname(), token)
        for note in study.notes:
            say(f"Note: {note}")
        say(f"Marks go to {opened.marks.path}")
        print(f"Open {address}\nPress Ctrl+C to stop.", flush=True)
        if browser and sys.stdout.isatty() and _has_desktop():
            webbrowser.open(address)
        threading.Thread(target=opened.read_ahead, daemon=True).start()
        server_of(application(opened, token)).run([listener])


def _has_desktop() -> bool:
    """Return whether a browser would get a window. Otherwise one in text mode would take the terminal."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
