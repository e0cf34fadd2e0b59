"""Films from outside the corpus, which the person at the terminal names.

The tools take ids only, so a language model can open no other file. An id comes from the film's content,
because a file's name may be a patient's.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import file_digest
from cohortgate.models.agent.imaging.films import Film, read_frontal
from cohortgate.models.agent.tool import ToolError

_WORD = re.compile(r"""(?<!\w)(["'`])(?P<quoted>.+?)\1(?!\w)|(?P<bare>[^\s"'`(]*[^\s"'`().,;:?!])""")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm", ".dicom")


class OwnFilms:
    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self.films: dict[str, Film] = {}
        for path in paths:
            self.add(path)

    @property
    def paths(self) -> list[Path]:
        return [film.path for film in self.films.values()]

    def add(self, path: Path) -> str:
        """Check that the tools can read a film, and return its id."""
        if not path.is_file():
            raise InputError(f"{path} is no file. Give the path of a PNG, JPEG or DICOM film.")
        try:
            read_frontal(Film(path), str(path))
        except ToolError as error:
            raise InputError(str(error)) from None
        image_id = f"FILM-{int(file_digest(path)[-12:], 16):015}"
        self.films[image_id] = Film(path, shown_as=image_id)
        return image_id

    def id_of(self, word: str) -> str:
        """Add the film that a word is the path of, and return its id. Any other word is returned as it is."""
        path = Path(word).expanduser() if word.startswith("~/") else Path(word)
        is_given = path in self.paths
        try:
            is_film = word.lower().endswith(_SUFFIXES) and path.is_file()
        except OSError:  # A long quotation is no file's name.
            return word
        return self.add(path) if is_given or is_film else word

    def in_arguments(self, arguments: dict[str, str], image: Path | None) -> dict[str, str]:
        """Return a tool's arguments with the film as `image_id`. `image_path` is RadReport-Agent's word."""
        others = {key: value for key, value in arguments.items() if key not in ("image_id", "image_path")}
        paths = [Path(path) for path in (image, arguments.get("image_path")) if path is not None]
        ids = [self.id_of(arguments["image_id"])] if "image_id" in arguments else []
        if len(paths) + len(ids) > 1:
            raise InputError("--image, image_path and image_id each name the film. Keep one.")
        ids += map(self.add, paths)
        return others | {"image_id": ids[0]} if ids else others

    def in_question(self, question: str) -> str:
        """Add the films whose paths a question holds, and return it with ids in their place."""

        def replaced(found: re.Match[str]) -> str:
            word = found["quoted"] or found["bare"]
            return found[0] if (image_id := self.id_of(word)) == word else image_id

        return _WORD.sub(replaced, question)
