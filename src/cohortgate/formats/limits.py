"""How large a file may be, or claim to be. Readers check before they allocate."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cohortgate.core.errors import InputError

PREFIX = "COHORTGATE_MAX_"
_WHOLE = re.compile(r"[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Limit:
    name: str
    default: int
    unit: str

    @property
    def variable(self) -> str:
        return PREFIX + self.name

    @property
    def most(self) -> int:
        """Return the limit in force. The environment is read each time, so that a notebook can change it."""
        if not (given := os.environ.get(self.variable, "").strip()):
            return self.default
        if not _WHOLE.fullmatch(digits := given.replace("_", "")):
            raise InputError(f"{self.variable} is {given!r}. Give a whole number, such as {self.default}.")
        return int(digits)

    def check(self, found: int, what: str) -> None:
        """Refuse a number past the limit. `what` leads up to it in the message, as in `it unpacks to`."""
        if found > self.most:
            raise self.refusal(f"{what} {found:,} {self.unit}")

    def check_shape(self, shape: Sequence[int]) -> None:
        if math.prod(map(int, shape)) > self.most:
            raise self.refusal(f"it describes {'x'.join(map(str, shape))} {self.unit}")

    def refusal(self, finding: str) -> InputError:
        return InputError(
            f"{finding}, past the limit of {self.most:,} {self.unit}. "
            f"If the file is sound, raise the environment variable {self.variable}."
        )


VOXELS = Limit("VOXELS", 4_000_000_000, "voxels")
PIXELS = Limit("PIXELS", 200_000_000, "pixels")
FILE_BYTES = Limit("FILE_BYTES", 2_000_000_000, "bytes")
SURPLUS_BYTES = Limit("SURPLUS_BYTES", 200_000_000, "bytes")
"""In a volume's file, beside its header and its voxels."""
CELLS = Limit("CELLS", 50_000_000, "cells")
NESTING = Limit("NESTING", 100, "levels")
ALIASED = Limit("ALIASED", 1_000_000, "characters")
LIMITS = (VOXELS, PIXELS, FILE_BYTES, SURPLUS_BYTES, CELLS, NESTING, ALIASED)


def settings() -> dict[str, str]:
    """Return the limits in force, as environment variables for another process."""
    return {limit.variable: str(limit.most) for limit in LIMITS}
