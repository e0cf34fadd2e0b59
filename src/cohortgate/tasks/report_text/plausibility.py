"""Look for the usual mistakes behind scores that are possible but absurd."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cohortgate.core.errors import counted
from cohortgate.tasks.report_text.metrics import Report
from cohortgate.tasks.report_text.wording import Cider

_FEWEST_CASES, _FEWEST_TO_PAIR, _MOST_TO_PAIR = 5, 20, 500
_FAR = 3
"""How many times better, longer or shorter counts as absurd."""
_ENGLISH = frozenset(
    ["the", "and", "is", "are", "of", "with", "without", "there", "or", "clear", "left", "right", "acute"]
)
"""Words of which nearly every English report has one, and a report in another language none."""


def doubts(
    references: Sequence[Report], predictions: Sequence[Report], values: Mapping[str, float], cider: Cider
) -> Iterator[str]:
    """Yield a note on each mistake that stands out. `values` are the model's, in the whole cohort."""
    if "finding_recall" not in values:
        yield (
            "No reference asserts a finding, so finding_recall has no value. Check that findings=[...] "
            "lists findings that the references mention."
        )
    elif "finding_precision" not in values:
        yield "The model asserts no finding in any case: it misses them all, and has no finding_precision."
    if len(references) < _FEWEST_CASES:
        return
    pairs = list(zip(references, predictions, strict=True))
    if 2 * (same := sum(true.phrases.words == own.phrases.words for true, own in pairs)) > len(pairs):
        yield (
            f"The prediction equals the reference in {same:,} of {counted(len(pairs), 'case')}. If one file "
            "holds both sides, name them with reference_column= and prediction_column=."
        )
    elif values.get("finding_f1") == 1 and all(true.labels == own.labels for true, own in pairs):
        yield "Both sides have the same labels in every case. Check that each side's labels are its own."
    if (length := values["length_ratio"]) > _FAR:
        yield f"The predictions have {length:.1f} times the references' words. Remove any prompt or thoughts."
    elif length < 1 / _FAR:
        yield (
            f"The predictions have {length:.0%} of the references' words. Check that they were not cut "
            "short, and that both sides hold the same sections."
        )
    yield from _pairing(references[:_MOST_TO_PAIR], predictions[:_MOST_TO_PAIR], cider)


def language_doubts(sides: Mapping[str, Sequence[Report]]) -> Iterator[str]:
    """Yield a note on each side that the built-in labeller may be unable to read."""
    for side, reports in sides.items():
        texts = [own.phrases.words for own in reports if len(own.phrases.words) >= 8 or _is_unspaced(own)]
        if (other := sum(map(_ENGLISH.isdisjoint, texts))) > len(reports) / 10:
            yield (
                f"The {side} seems not to be in English in {counted(other, 'case')}, and the labeller knows "
                "only English negation. Give another tool's reference_labels= and prediction_labels=."
            )


def _is_unspaced(report: Report) -> bool:
    """Return whether a text may be in a script that has no spaces, and so few words."""
    return not "".join(report.phrases.words).isascii()


def _pairing(references: Sequence[Report], predictions: Sequence[Report], cider: Cider) -> Iterator[str]:
    """Ask whether each prediction fits its own reference better than those of other cases."""
    count = len(references)
    if count < _FEWEST_TO_PAIR or 2 * len({own.phrases.words for own in predictions}) < count:
        return
    own, following, previous, *others = (
        np.array(
            [
                cider.score(true.phrases, predictions[(at + step) % count].phrases)
                for at, true in enumerate(references)
            ]
        )
        for step in (0, 1, -1, count // 3, count // 2)
    )
    for neighbour, scores in (("next", following), ("previous", previous)):
        if scores.mean() > _FAR * own.mean() and _is_clearly_positive(scores - own):
            yield (
                f"The ids may be shifted by one: each reference fits the {neighbour} case's prediction "
                f"better (CIDEr-D {scores.mean():.2f}, against {own.mean():.2f}). Check whether one side "
                "counts from 0."
            )
            return
    if not _is_clearly_positive(own - np.mean(others, axis=0)):
        yield (
            "The predictions fit their own references no better than other cases'. Either they stand beside "
            "the wrong ids, or the model makes little use of the image."
        )


def _is_clearly_positive(differences: np.ndarray) -> bool:
    return bool(differences.mean() > 2 * differences.std() / np.sqrt(len(differences)))
