"""Ask a task for its view of a case, and keep the last few, since a volume is read once and sliced often."""

import io
import threading
from dataclasses import asdict, replace
from typing import Any

from PIL import Image

from cohortgate.core.errors import InputError
from cohortgate.core.views import REFERENCE, CaseView, Film, ShowCase
from cohortgate.results.viewing import case_viewer, view_request
from cohortgate.review.cases import Cases
from cohortgate.review.study import Study

_KEPT = 2


class Viewer:
    """The views of one study. A task's hook is called by one thread at a time."""

    def __init__(self, study: Study) -> None:
        self._study, self._lock = study, threading.Lock()
        self._shows: dict[tuple[str, ...], ShowCase | None] = {}
        self._views: dict[tuple[str, ...], CaseView] = {}

    def view(self, cases: Cases, case: str, metric: str) -> CaseView:
        """Return what the task shows of one of these cases. No other name ever reaches the task."""
        cases.row_of(case)
        cases.listed_metric(metric)
        key = (case, metric, *cases.sides)
        if found := self._views.get(key):
            return found
        with self._lock:
            found = self._views.get(key) or self._read(cases, case, metric)
            self._views = dict([*self._views.items(), (key, found)][-_KEPT:])
        return found

    def _read(self, cases: Cases, case: str, metric: str) -> CaseView:
        warnings = [
            f"The values of {name} are means over {len(seeds)} seeds, and the first seed is shown."
            for name, seeds in cases.sides.items()
            if len(seeds) > 1
        ]
        view = CaseView()
        # Files that cannot be read still leave what the bundles hold.
        for pixels in (True, False):
            try:
                view = show(case, metric, pixels) if (show := self._show(cases)) else view
                break
            except (InputError, OSError) as error:
                warnings.append(str(error))
        return replace(view, warnings=tuple(dict.fromkeys([*view.warnings, *warnings])))

    def _show(self, cases: Cases) -> ShowCase | None:
        if (names := tuple(cases.sides)) not in self._shows:
            given = self._study.given
            request = view_request(
                {side_name(name): seeds[0] for name, seeds in cases.sides.items()},
                reference=given.reference,
                predictions=self._study.predictions,
                images=given.images,
            )
            self._shows = {names: case_viewer(request)}
        return self._shows[names]


def side_name(name: str) -> str:
    """Return what a view calls a side. A ranked model may have the reference's name."""
    return f"{name} (model)" if name == REFERENCE else name


def view_document(view: CaseView) -> dict[str, Any]:
    """Return a view as JSON. The page asks for the pixels apart."""
    return {
        "volume": view.volume is not None,
        "films": [
            {
                "width": int(film.width),
                "height": int(film.height),
                "label": film.label,
                "pixels": film.pixels is not None,
                "shapes": [
                    asdict(own) | {"low": list(map(float, own.low)), "high": list(map(float, own.high))}
                    for own in film.shapes
                ],
            }
            for film in view.films
        ],
        "facts": [
            {"label": fact.label, "values": dict(fact.values), "aside": fact.aside} for fact in view.facts
        ],
        "texts": [text.model_dump() for text in view.texts],
        "warnings": view.warnings,
    }


def film_png(film: Film) -> bytes:
    if film.pixels is None:
        raise InputError("This film has no pixels.")
    content = io.BytesIO()
    Image.fromarray(film.pixels).save(content, "PNG", compress_level=1)
    return content.getvalue()
