"""Open results for their task's view of single cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cohortgate.core.views import ShowCase, Side, ViewRequest
from cohortgate.results.locations import located
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result


def view_request(
    results: Mapping[str, Result],
    *,
    reference: Path | None = None,
    predictions: Mapping[str, Path] | None = None,
    images: str | None = None,
) -> ViewRequest[Any]:
    """Return the request to show these results, which are named by side with the one under review last.

    `reference` and `predictions`, by side, take the place of the paths that the results remember.
    """
    sides = tuple(
        Side(
            name,
            own,
            load_task(own.task).options.parse(own.summary.options, source=f"The options of {name}"),
            own.files,
            located((predictions or {}).get(name) or own.locations.prediction),
        )
        for name, own in results.items()
    )
    references = [reference, *(own.locations.reference for own in reversed(list(results.values())))]
    remembered = next(
        filter(None, (located(own.locations.images) for own in reversed(list(results.values())))), None
    )
    images = images or (str(remembered) if remembered else None)
    return ViewRequest(next(filter(None, map(located, references)), None), sides, images)


def case_viewer(request: ViewRequest[Any]) -> ShowCase | None:
    """Return the function that shows a case, or None if the task has no view."""
    view = load_task(request.sides[-1].result.task).view
    return view(request) if view else None
