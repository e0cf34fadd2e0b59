"""Check that a cohort's pictures agree on what their colours mean, which no single file can show.

A palette's indices are labels, as in PASCAL VOC. But editors and optimisers list a picture's colours in any
order. One colour at two indices shows that, and then the colours are the labels.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import TypeAlias

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.volumes.colours import BLACK, WHITE, Swatch, colour_name, example_map, is_grey

Pictures: TypeAlias = Sequence[Sequence[Swatch]]


def labels_by_colour(references: Pictures, predictions: Pictures) -> tuple[dict[int, int], dict[int, int]]:
    """Return the label of each colour on either side, or nothing for a side whose labels hold as read."""
    _refuse_lone_colours(references, "reference")
    _refuse_lone_colours(predictions, "prediction")
    expected, predicted = (_colours(side) for side in (references, predictions))
    both = [*references, *predictions]
    if predicted <= expected | {BLACK} and _is_reordered(both):
        labels = _numbered(references, both)
        return labels, labels
    own = _numbered(references, references) if _is_reordered(references) else {}
    if not _is_reordered(predictions):
        return own, {}
    if not expected & predicted - {BLACK}:
        return own, _numbered(predictions, predictions)
    labels = _numbered(both, both, references)
    return labels, labels


def refuse_disagreement(pictures: Pictures, side: str) -> None:
    """Refuse pictures that give one colour two labels, or two colours one."""
    _refuse_lone_colours(pictures, side)
    if _is_reordered(pictures):
        raise InputError(
            f"The {side}s' palettes list their colours in different orders. {_remedy(pictures, side)}"
        )


def reading_notes(labels: tuple[dict[int, int], dict[int, int]]) -> list[str]:
    lists = dict.fromkeys(
        listing(f"{colour_name(colour)} as {label}" for colour, label in own.items()) for own in labels if own
    )
    return [
        f"The palettes list their colours in different orders, so the masks were read by colour: {own}. "
        "To number them otherwise, give these names to reference_map or prediction_map."
        for own in lists
    ]


def doubts(pictures: Pictures, side: str) -> list[str]:
    """Return a note where a palette's indices were taken as labels, though its colours suggest otherwise."""
    swatches = {own for picture in pictures for own in picture if own.is_index}
    if swatches == {Swatch(WHITE, 0, True), Swatch(BLACK, 1, True)}:
        doubt = "make black the class and white the background"
    elif len({own.label for own in swatches}) < len(swatches):
        doubt = "give one index several colours, which are scored as one class"
    else:
        return []
    return [f"The {side}s' palettes {doubt}. If that is wrong, {_remedy(pictures, side).lower()}"]


def _colours(pictures: Pictures) -> set[int]:
    return {own.colour for picture in pictures for own in picture}


def _remedy(pictures: Pictures, side: str) -> str:
    return f"Give each colour its label, as in '{side}_map={example_map(_colours(pictures))}'."


def _refuse_lone_colours(pictures: Pictures, side: str) -> None:
    """Refuse files that each have one colour, and so label 1, unless it is the same in all."""
    colours = {own.colour for picture in pictures for own in picture if not own.is_index} - {BLACK}
    if len(colours) > 1 and not all(map(is_grey, colours)):
        raise InputError(f"The {side}s are drawn in several colours. {_remedy(pictures, side)}")


def _is_reordered(pictures: Pictures) -> bool:
    """Return whether a colour has two labels, though no picture has it twice."""
    if any(len({own.colour for own in picture}) < len(picture) for picture in pictures):
        return False
    # Greys in red, green and blue are values, whatever a palette elsewhere draws in that grey.
    known = {own[:2] for picture in pictures for own in picture if own.is_index or not is_grey(own.colour)}
    return len(dict(known)) < len(known)


def _numbered(pictures: Pictures, everywhere: Pictures, first: Pictures = ()) -> dict[int, int]:
    """Give each colour its commonest index that is free. Black is 0 if any picture has it so."""
    labels = {BLACK: 0} if any(own[:2] == (BLACK, 0) for picture in everywhere for own in picture) else {}
    for colour, label in (*_commonest(first), *_commonest(pictures)):
        if colour not in labels and label not in labels.values():
            labels[colour] = label
    for colour in sorted(_colours(pictures) - set(labels)):
        labels[colour] = next(label for label in count(1) if label not in labels.values())
    return labels


def _commonest(pictures: Pictures) -> Iterable[tuple[int, int]]:
    """Order colours and indices by use. A picture counts by its colours, as one that lacks some renumbers."""
    votes: Counter[tuple[int, int]] = Counter()
    for picture in pictures:
        votes.update({(own.colour, own.label): len(picture) for own in picture})
    return sorted(votes, key=lambda pair: (-votes[pair], pair))
