"""Open results for their task's view of single cases."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from cohortgate.core.errors import listing
from cohortgate.core.views import CaseView, ShowCase, Side, ViewRequest
from cohortgate.results.locations import located
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result
from cohortgate.results.scan_stamps import find_scans, stamps_of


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
    known = [own.locations for own in results.values()][::-1]
    scans = images or _first_found(*(own.images for own in known))
    reference = _first_found(reference, *(own.reference for own in known))
    return ViewRequest(reference, sides, str(scans) if scans else None)


def _first_found(*paths: Path | None) -> Path | None:
    return next(filter(None, map(located, paths)), None)


def case_viewer(request: ViewRequest[Any]) -> ShowCase | None:
    """Return the function that shows a case and flags a changed scan, or None if the task has no view."""
    if (open_view := load_task(request.sides[-1].result.task).view) is None:
        return None
    show, last = open_view(request), request.sides[-1]
    stamps = {
        side.name: side.result.locations.scans for side in request.sides if isinstance(side.result, Result)
    }

    @cache
    def scans() -> dict[str, Path]:
        return find_scans(request.images, last.result.case_table["case"].tolist(), last.options)

    def show_checked(case: str, metric: str, pixels: bool) -> CaseView:
        view = show(case, metric, pixels)
        if not (pixels and any(case in own for own in stamps.values()) and case in scans()):
            return view
        now = stamps_of({case: scans()[case]}).get(case)
        if not (sides := [name for name, own in stamps.items() if own.get(case, now) != now]):
            return view
        warning = f"{scans()[case]} is not the image that was there at the scoring of {listing(sides)}."
        return replace(view, warnings=(*view.warnings, warning))

    return show_checked
