"""Label maps that were saved with a channel for each class, as a network puts them out."""

from collections.abc import Sequence

from cohortgate.core.errors import InputError
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.layers import labels_in, union_of, united, without
from cohortgate.formats.volumes.segments import Part, Segments


def of_channels(channels: Sequence[LabelMap], *, may_overlap: bool) -> Segments:
    """Return one channel as it is, and several as a class each. The first may be the background."""
    if len(channels) == 1:
        return Segments.of(channels[0])
    grid = channels[0].grid
    if labels_in(channels) not in ([], [1]):
        raise _not_one_hot(channels)
    rest = union_of(channels[1:], [1]).relabelled(lambda label: 1 - label)
    has_background = 2 * _labelled(without(rest, channels[0])) <= _labelled(rest)
    classes = [
        channel.relabelled({0: 0, 1: label}.__getitem__)
        for label, channel in enumerate(channels[has_background:], start=1)
    ]
    # Time points, and channels on another axis than the last, show themselves by overlapping.
    if not may_overlap and sum(map(_labelled, channels)) > _labelled(union_of(channels, [1])):
        raise _not_one_hot(channels)
    first = "the background" if has_background else "label 1"
    notes = [
        f"has a channel for each class, and the first was taken to be {first}.",
        *(note for channel in channels for note in channel.notes),
    ]
    return Segments(grid, [Part(layer) for layer in united(grid, classes)], tuple(dict.fromkeys(notes)))


def _labelled(label_map: LabelMap) -> int:
    return int((label_map.stops - label_map.starts)[label_map.labels > 0].sum())


def _not_one_hot(channels: Sequence[LabelMap]) -> InputError:
    return InputError(
        f"its shape is {'x'.join(map(str, (*channels[0].grid.shape, len(channels))))}, but the last axis is "
        "not one-hot (a mask of 0 and 1 for each class). Save one label for each voxel, as "
        "array.argmax(axis=-1) gives, or write a file for each time point. For predicted classes that "
        "overlap, pass threshold=0.5."
    )
