"""Look for the usual mistakes behind large errors, by asking whether another reading fits far better."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cohortgate.core.errors import counted
from cohortgate.results.paired_values import PairedValues
from cohortgate.stats.sums import Floats

_FEWEST_CASES, _FEWEST_TO_CORRELATE = 5, 20
_FAR_BETTER = 3
"""How many times smaller the mean error of another reading must be."""
_FACTORS = {
    2: "a diameter and a radius",
    2.54: "centimetres and inches",
    7: "days and weeks",
    10: "millimetres and centimetres",
    12: "months and years",
    25.4: "millimetres and inches",
    math.degrees(1): "degrees and radians",
    100: "a percentage and a share",
    365.25: "days and years",
    1000: "mm³ and mL",
}
_PLACEHOLDERS = (-1, -99, -999, -9999, 999, 9999)


def doubts(quantities: Sequence[PairedValues]) -> list[str]:
    """Return a note on the likeliest mistake in each quantity, if one stands out."""
    return [note for own in quantities if (note := next(_doubts(own, quantities), None))]


def _doubts(own: PairedValues, quantities: Sequence[PairedValues]) -> Iterator[str]:
    both = ~np.isnan(own.reference + own.prediction)
    name, reference, prediction = own.name, own.reference[both], own.prediction[both]
    if len(reference) < _FEWEST_CASES or not np.ptp(reference):
        return
    error = _error(reference, prediction)
    if not error:
        yield (
            f"The prediction's {name} equals the reference in every case. If one file holds both sides, name "
            "them with reference_column= and prediction_column=."
        )
    if not np.ptp(prediction):
        yield f"The prediction's {name} is {prediction[0]:g} in every case. Check the model's output."
    yield from _placeholders(name, reference, prediction)

    def fits(other: Floats) -> str:
        """Return the two mean errors, if these predictions are far better and follow the reference."""
        better = _error(reference, other)
        is_far_better = _FAR_BETTER * better < error and better < 0.7 * _error(
            reference, np.median(reference)
        )
        return f"(a mean error of {better:.3g}, against {error:.3g})" if is_far_better else ""

    for other in quantities:
        if other is not own and (figures := fits(other.prediction[both])):
            yield (
                f"The columns may be swapped: the reference's {name} fits the prediction's {other.name} "
                f"{figures}. Check the headings, or pair them with reference_column= and prediction_column=."
            )
    yield from (
        f"The prediction's {name} may have the other sign, which fits {figures}. Check that both sides "
        "count the same direction as positive."
        for figures in filter(None, [fits(-prediction)])
    )
    powers = [(factor, power) for factor in _FACTORS for power in (1, -1)]
    factor, power = min(powers, key=lambda pair: _error(reference, prediction / pair[0] ** pair[1]))
    if figures := fits(prediction / factor**power):
        yield (
            f"The prediction's {name} may be in another unit: {'divided' if power > 0 else 'multiplied'} by "
            f"{factor:g}, as between {_FACTORS[factor]}, it fits {figures}. Convert one side."
        )
    stretch = float(reference.std() / prediction.std())
    if not 2 / 3 < stretch < 3 / 2 and (
        figures := fits((prediction - prediction.mean()) * stretch + reference.mean())
    ):
        yield (
            f"The prediction's {name} may be on another scale, such as pixels or the standardised values of "
            f"training: stretched by {stretch:.3g} and shifted, it fits {figures}. Convert it."
        )
    for step, neighbour in ((1, "previous"), (-1, "next")):
        if figures := fits(np.roll(prediction, step)):
            yield (
                f"The ids may be shifted by one: each case's {name} fits the {neighbour} case's prediction "
                f"{figures}. Check whether one side counts from 0."
            )
    if len(reference) >= _FEWEST_TO_CORRELATE and abs(np.corrcoef(reference, prediction)[0, 1]) < min(
        0.4, 0.1 + 2 / math.sqrt(len(reference))
    ):
        in_order = np.sort(prediction)[np.argsort(np.argsort(reference))]
        if fits(in_order):
            yield (
                f"The predictions of {name} may stand beside the wrong ids: they spread like the reference, "
                "but do not follow it from case to case. Check how the ids were joined to the outputs."
            )


def _placeholders(name: str, reference: Floats, prediction: Floats) -> Iterator[str]:
    for side, values in (("reference", reference), ("prediction", prediction)):
        for mark in _PLACEHOLDERS:
            rest = np.concatenate([own[own != mark] for own in (reference, prediction)])
            stands_apart = rest.min() > 0 if mark == -1 else np.abs(rest).max() < abs(mark) / 2
            if stands_apart and (count := int((values == mark).sum())):
                yield (
                    f"The {side}'s {name} is {mark} in {counted(count, 'case')}, which may stand for no "
                    "value. Leave such cells blank."
                )


def _error(reference: Floats, prediction: Floats | np.floating) -> float:
    errors = np.abs(prediction - reference)
    return float(np.nanmean(errors)) if not np.isnan(errors).all() else math.inf
