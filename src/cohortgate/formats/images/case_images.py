"""Find and read a case's flat image, in the folder or by the pattern that the user gave."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.core.ids import spelled_if_possible
from cohortgate.core.options import Options
from cohortgate.core.views import Film
from cohortgate.formats.case_files import PLACEHOLDER, expanded, match_pattern

SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm", ".dicom", ".bmp", ".tif", ".tiff", ".webp", ".gif")


class CaseImage(NamedTuple):
    """A case's picture, or the reason why it has none."""

    films: tuple[Film, ...] = ()
    warnings: tuple[str, ...] = ()
    stored_size: tuple[int, int] | None = None
    """The file's own width and height. A film has square pixels, and a large one is made smaller."""


class CaseImages:
    """The files under `source`, a folder or a pattern with `{case}`. They are listed when first needed."""

    def __init__(self, source: str | None, options: Options, suffixes: tuple[str, ...] = SUFFIXES) -> None:
        self._source, self._options, self._suffixes = source, options, suffixes

    def show(self, *names: str) -> CaseImage:
        """Read the image that goes by one of these names. Without a source there is none, and no warning."""
        if self._source is None:
            return CaseImage()
        try:
            return read_film(self.find(*names))
        except InputError as error:
            return CaseImage(warnings=(str(error),))

    def find(self, *names: str) -> Path:
        """Return the file of the first name that has one. A name that two files share is refused."""
        for name in filter(None, names):
            if found := self._direct(name) or self._listed.get(name):
                if len(found) > 1:
                    raise InputError(
                        f"Each of {listing(map(str, found), limit=3)} could be the image of {name}. "
                        f"Give --images a pattern with {PLACEHOLDER} that fits one."
                    )
                return found[0]
        raise InputError(f"{self._source} has no image of {names[0]}. Check --images.")

    def _direct(self, name: str) -> list[Path]:
        """Try the likely paths, which spares listing a large folder. No name leads out of the source."""
        if PurePosixPath(name).is_absolute() or ".." in name or not {"\\", ":", "\0"}.isdisjoint(name):
            return []
        if PLACEHOLDER in (source := str(expanded(self._source or ""))):
            paths = [Path(source.replace(PLACEHOLDER, name))]
        else:
            endings = ("",) if name.lower().endswith(self._suffixes) else self._suffixes
            paths = [Path(source, name + ending) for ending in endings]
        with suppress(OSError):
            return [path for path in paths if path.is_file()]
        return []

    @cached_property
    def _listed(self) -> Mapping[str, list[Path]]:
        source = expanded(self._source or "")
        if PLACEHOLDER in str(source):
            named = [(case, file.path) for case, files in match_pattern(source) for file in files]
        else:
            named = [
                (name, path)
                for path in sorted(source.rglob("[!.]*"))
                for suffix in self._suffixes
                if path.name.lower().endswith(suffix)
                for name in (path.name, path.name[: -len(suffix)])
            ]
        found: dict[str, list[Path]] = {}
        for name, path in named:
            found.setdefault(spelled_if_possible(name, self._options), []).append(path)
        return found


def read_film(path: Path, preset: str | None = None) -> CaseImage:
    """Read a PNG, JPEG or DICOM file as a model is shown it."""
    from cohortgate.formats.images import rendering  # Facts alone need no imaging library.

    pixels, _, aspect = rendering.eight_bit(path, preset)
    image = rendering.in_true_shape(pixels, aspect, rendering.MAX_SIDE).convert("RGB")
    film = Film(image.width, image.height, np.asarray(image), path.name)
    return CaseImage((film,), stored_size=(pixels.shape[1], pixels.shape[0]))
