"""Draw the most broken cases of a comparison, for any task that can show a case."""

import base64
from collections.abc import Iterator, Sequence

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Picture
from cohortgate.core.scorecard import Scorecard
from cohortgate.core.views import CaseView
from cohortgate.gate.verdict import CaseChange, Judgement
from cohortgate.report import wording
from cohortgate.report.drawing import draw_film, draw_slice
from cohortgate.report.html.chart import Plate
from cohortgate.report.slices import PLANES, axes_shown
from cohortgate.results.result import Result
from cohortgate.results.viewing import case_viewer, view_request

_PIXELS = 448
_CONTEXT_MM = 60.0
_MOST_FILMS = 2


def broken_pictures(
    judgement: Judgement,
    results: tuple[Sequence[Scorecard], Sequence[Scorecard]],
    count: int,
    images: str | None,
) -> list[Plate]:
    """Return a plate for each of the `count` most broken cases. Of several seeds, the first is drawn."""
    baseline, candidate = results
    match baseline[:1], candidate[:1]:
        case [Result() as old], [Result() as new]:
            show = case_viewer(view_request({"baseline": old, "candidate": new}, images=images))
        case _:
            raise InputError(
                "Pictures show the cases that got worse than in a baseline, and there is no baseline here. "
                "Leave them out."
            )
    if show is None:
        raise InputError(f"The {judgement.task} task cannot draw its cases. Leave out the pictures.")
    first: dict[str, CaseChange] = {}
    for change in judgement.broken:
        first.setdefault(change.case, change)
    return [_plate(own, show(own.case, own.metric, True), judgement) for own in list(first.values())[:count]]


def _plate(change: CaseChange, view: CaseView, judgement: Judgement) -> Plate:
    metric = wording.with_unit(change.metric, judgement.declarations[change.metric])
    told = [f"{metric}: {wording.change(change.baseline, change.candidate)}."]
    if volume := view.volume:
        axis = axes_shown(volume)[0]
        if volume.shape[axis] > 1:
            plane = f"{PLANES[axis].name} slice" if volume.oriented else "Slice"
            of = f" of {volume.label}" if volume.label else ""
            told.append(
                f"{plane} {volume.focus[axis] + 1} of {volume.shape[axis]}, at the largest error{of}."
            )
        elif volume.label:
            told.append(f"Drawn: {volume.label}.")
    pictures = [Picture(label=label, png=base64.b64encode(png).decode()) for label, png in _drawn(view)]
    if not (pictures or view.warnings):
        told.append("It has no image to draw. Name the images with --images.")
    return Plate(change.case, " ".join([*told, *view.warnings]), (), pictures)


def _drawn(view: CaseView) -> Iterator[tuple[str, bytes]]:
    """Yield each picture with its label. An image on which neither side marks anything is drawn once."""
    sides = ("baseline", "candidate")
    if volume := view.volume:
        least_mm = _CONTEXT_MM if volume.scan is not None and volume.measured else 0
        for side in sides:
            if side in volume.masks or not volume.masks:
                png = draw_slice(volume, side, axis=axes_shown(volume)[0], pixels=_PIXELS, least_mm=least_mm)
                yield side.capitalize(), png
    for film in view.films[:_MOST_FILMS]:
        for side in sides if film.shapes else [""]:
            yield (
                ", ".join(filter(None, [side.capitalize(), film.label])),
                draw_film(film, side, pixels=_PIXELS),
            )
