"""The colours of masks, and the names that options give them, such as `rgb_255_0_0`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

BLACK, WHITE = 0x000000, 0xFFFFFF
_NAME = re.compile(r"rgb_(\d{1,3})_(\d{1,3})_(\d{1,3})", re.ASCII | re.IGNORECASE)


class Swatch(NamedTuple):
    """A colour that a picture uses, as 0xRRGGBB, and the label that it was given for want of a map."""

    colour: int
    label: int
    is_index: bool


def colour_name(colour: int) -> str:
    return "rgb_{}_{}_{}".format(*colour.to_bytes(3))


def is_grey(colour: int) -> bool:
    return colour == (colour & 255) * 0x010101


def colours_in(mapping: Mapping[int | str, int] | None) -> dict[int, int]:
    """Return the label of each colour that a `reference_map` or `prediction_map` names."""
    named = ((_NAME.fullmatch(str(key)), label) for key, label in (mapping or {}).items())
    parts = (([int(part) for part in found.groups()], label) for found, label in named if found)
    return {int.from_bytes(rgb): label for rgb, label in parts if max(rgb) < 256}


def example_map(colours: Iterable[int]) -> str:
    """Return a value for `reference_map` that numbers these colours."""
    pairs = enumerate(sorted(set(colours) - {BLACK}, reverse=True), start=1)
    return "{" + ",".join(f"{colour_name(colour)}:{label}" for label, colour in pairs) + "}"
