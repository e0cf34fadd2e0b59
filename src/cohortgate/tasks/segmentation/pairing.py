"""Seek predictions that were saved under another case's id."""

from collections.abc import Callable, Mapping
from statistics import fmean

import numpy as np

from cohortgate.core.errors import listing
from cohortgate.core.ordering import natural
from cohortgate.tasks.segmentation.explanations import LOW_DICE, is_far_better
from cohortgate.tasks.segmentation.pair import PairScore

_TRIED_CASES = 3
_ENOUGH_FOR_CORRELATION = 8


def pairing_notes(
    scores: Mapping[str, PairScore], score_across: Callable[[list[tuple[str, str]]], Mapping[str, PairScore]]
) -> list[str]:
    """Return a note if other cases' predictions fit far better.

    `score_across` scores pairs of a reference's and a prediction's id, and returns them by `key_of`.
    """
    sizes = {case: _sizes(pair) for case, pair in scores.items()}
    dice = {case: mean_dice(pair) for case, pair in scores.items() if all(sizes[case])}
    suspects = [case for case in dice if dice[case] < LOW_DICE]
    is_widespread = 2 * len(suspects) > len(dice)
    if _are_unrelated([sizes[case] for case in dice]):  # Like organs overlap well in any two people.
        suspects, is_widespread = list(dice), True
    expected, predicted = zip(
        *((own.reference_hash, own.prediction_hash) for own in scores.values()), strict=True
    )
    is_shuffled = sorted(expected) == sorted(predicted)
    # A mask that is only too small or too large is the model's own doing.
    astray = (case for case in suspects if is_shuffled or not _is_nested(scores[case]))
    tried = sorted(astray, key=dice.__getitem__)[:_TRIED_CASES]
    pairs = [
        (case, other)
        for case in tried
        for other in _likely_partners(case, suspects, sizes)
        if scores[other].prediction_grid and _is_alike(sizes[case][0], sizes[other][1])
    ]
    across = score_across(pairs)
    best: dict[str, tuple[float, str]] = {}
    for case, other in pairs:
        if (pair := across.get(key_of(case, other))) and is_far_better(dice[case], after := mean_dice(pair)):
            best[case] = max(best.get(case, (0.0, "")), (after, other))
    # Among many cases one match can be chance. A swap, or a match for every case tried, is not.
    partners = {case: other for case, (_, other) in best.items()}
    is_swap = any(partners.get(other) == case for case, other in partners.items())
    if not (is_swap or (is_widespread and len(set(partners.values())) == len(tried) > 1)):
        return []
    shown = listing(
        f"{case} with that of {other} (Dice {after:.2f}, against {dice[case]:.2f})"
        for case, (after, other) in best.items()
    )
    return [
        f"The ids may pair the wrong cases. These references agree far better with another case's "
        f"prediction: {shown}. Check how the predictions were named."
    ]


def key_of(case: str, other: str) -> str:
    return repr((case, other))


def mean_dice(pair: PairScore) -> float:
    """Return the mean Dice over the classes that the reference has."""
    return fmean([own.dice for own in pair.classes.values() if own.reference_voxels] or [1.0])


def _sizes(pair: PairScore) -> tuple[int, int]:
    classes = pair.classes.values()
    return sum(own.reference_voxels for own in classes), sum(own.prediction_voxels for own in classes)


def _is_nested(pair: PairScore) -> bool:
    """Return whether one side lies within the other, or they have no class to compare."""
    shared = [
        own.shared_voxels for own in pair.classes.values() if own.reference_voxels and own.prediction_voxels
    ]
    return not shared or sum(shared) >= 0.95 * min(_sizes(pair))


def _is_alike(one: int, other: int) -> bool:
    return 0.5 < one / other < 2


def _are_unrelated(sizes: list[tuple[int, int]]) -> bool:
    """Return whether the predictions' sizes vary, but not with their references'."""
    if len(sizes) < _ENOUGH_FOR_CORRELATION or not np.ptp(sizes, axis=0).all():
        return False
    return bool(np.corrcoef(np.log(sizes).T)[0, 1] < 0.5)


def _likely_partners(case: str, cases: list[str], sizes: Mapping[str, tuple[int, int]]) -> list[str]:
    """Return the cases predicted nearest in size, and those that a slip in counting or sorting would give."""
    by_text, by_number = sorted(cases), sorted(cases, key=natural)
    place = by_number.index(case)
    slips = (
        by_number[place - 1],
        by_number[(place + 1) % len(cases)],
        by_text[place],
        by_number[by_text.index(case)],
    )
    others = (other for other in cases if other != case)
    nearest = sorted(others, key=lambda other: abs(sizes[other][1] - sizes[case][0]))[:2]
    return [other for other in dict.fromkeys([*nearest, *slips]) if other != case]
