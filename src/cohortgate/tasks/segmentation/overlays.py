"""Pictures of the worst cases: both sides' outlines on the slice where they differ most."""

import base64
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Gallery, Picture
from cohortgate.core.views import REFERENCE
from cohortgate.formats.volumes.layers import union_of
from cohortgate.formats.volumes.scans import read_scan
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.pair import PairScore, Scorer

_SIDE, _PIXELS = "prediction", 256


def worst_cases(
    scorer: Scorer, cases: Mapping[str, CaseFiles], scores: Mapping[str, PairScore], names: Mapping[int, str]
) -> tuple[Gallery, ...]:
    """Draw the cases with the lowest Dice, each once, for its worst class among `names`."""
    lowest = (
        min(own)
        for case, pair in scores.items()
        if (own := [(score.dice, case, label) for label, score in pair.classes.items() if label in names])
    )
    pictures = []
    for dice, case, label in sorted(found for found in lowest if found[0] < 1)[: scorer.options.overlays]:
        png, place = _draw_case(scorer, cases[case], label)
        text = f"{case}: {names[label]}, Dice {dice:.3f}{place}"
        pictures.append(Picture(label=text, png=base64.b64encode(png).decode()))
    caption = (
        "The reference is outlined in blue, the prediction in orange, and both in white, on the slice "
        "where they differ most. Slices count from 0, as the reference stores them."
    )
    gallery = Gallery(title="The worst cases, drawn", caption=caption, pictures=tuple(pictures))
    return (gallery,) if pictures else ()


def _draw_case(scorer: Scorer, case: CaseFiles, label: int) -> tuple[bytes, str]:
    from cohortgate.report.drawing import draw_slice
    from cohortgate.tasks.segmentation.display import Display

    if scorer.options.images and case.images is None:
        raise InputError(
            f"images={scorer.options.images} has no scan named for the case of {case.reference[0].path}. "
            "Give a pattern such as 'scans/{case}'."
        )
    reference = scorer.read_reference(case)
    aligned = scorer.prepared(reference, scorer.read_prediction(case, reference))
    labels = scorer.regions.get(label, [label])
    masks = {REFERENCE: union_of(aligned.reference, labels), _SIDE: union_of(aligned.prediction, labels)}
    shown = Display.of(masks, reference.segments)
    wrong = shown.volume.masks[REFERENCE] ^ shown.volume.masks[_SIDE]
    index = int(wrong.sum(axis=(0, 1)).argmax())
    x, y = np.argwhere(wrong[:, :, index])[0].tolist()
    shown = shown.focused((x, y, index))
    if case.images:
        shown = shown.with_scan(read_scan(case.images, scorer.finder), case.images)
    volume = replace(shown.volume, measured=scorer.has_spacing(reference))
    axis = aligned.grid.reorientation_to(shown.grid).axes[2]
    place = "" if aligned.grid.planar else f", slice {'ijk'[axis]} = {shown.focus_on(aligned.grid)[axis]}"
    return draw_slice(volume, _SIDE, axis=2, pixels=_PIXELS), place
