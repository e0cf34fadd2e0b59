"""Plain text files with numbers set apart by spaces, as YOLO and WIDER FACE have them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cohortgate.core.errors import InputError
from cohortgate.formats.text import read_text
from cohortgate.stats.sums import Floats

NAME_FILES = ("classes.txt", "obj.names")
_IMAGE_LISTS = ("train.txt", "val.txt", "valid.txt", "test.txt")


class Line(NamedTuple):
    path: Path
    number: int
    words: list[str]

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.number}"


def text_files(folder: Path) -> list[Path]:
    """Find the .txt files under a folder, except hidden ones and lists of classes or images."""
    return sorted(
        path
        for path in folder.rglob("*.[tT][xX][tT]")
        if path.name not in (*NAME_FILES, *_IMAGE_LISTS)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def lines_of(path: Path) -> list[Line]:
    """Return the lines that are not blank."""
    split = (line.split() for line in read_text(path).split("\n"))
    return [Line(path, number, words) for number, words in enumerate(split, start=1) if words]


def numbers_in(lines: Sequence[Line], count: int, wanted: str, *, start: int = 0) -> Floats:
    """Parse exactly `count` numbers from each line, after `start` other words."""
    rows = []
    for line in lines:
        try:
            row = [float(word) for word in line.words[start:]]
        except ValueError:
            row = []
        if len(row) != count:
            raise InputError(f"{line.where}: found {' '.join(line.words)[:80]!r}, but {wanted}. Correct it.")
        rows.append(row)
    return np.array(rows, np.float64).reshape(-1, count)
