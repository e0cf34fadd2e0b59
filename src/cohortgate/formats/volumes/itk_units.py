"""The unit of length in a NRRD or MetaImage header, which ITK passes over."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_MM_PER_UNIT = {
    unit: mm
    for mm, units in {
        1e-6: "nm nanometer nanometre",
        1e-3: "um \u00b5m \u03bcm micron micrometer micrometre",
        1.0: "mm millimeter millimetre",
        10.0: "cm centimeter centimetre",
        1e3: "m meter metre",
    }.items()
    for unit in units.split()
}


class Units(NamedTuple):
    mm: tuple[float, ...]
    """The millimetres in one unit, for each of the three axes of space."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> "Units":
        text = fields.get("spaceunits") or fields.get("units") or fields.get("distanceunits") or ""
        # A header in Latin-1 has one byte for the micro sign.
        names = re.findall(r'[^\s"?]+', text.lower().replace("\udcb5", "u"))[:3] or ["mm"]
        found = [_MM_PER_UNIT.get(name.removesuffix("s")) for name in names + names[-1:] * (3 - len(names))]
        note = "has a unit of length that is not known; it is taken to be millimetres."
        return cls(tuple(mm or 1.0 for mm in found), (note,) * (None in found))
