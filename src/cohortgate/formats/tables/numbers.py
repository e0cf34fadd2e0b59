"""Numbers as people spell them: decimal points or commas, grouped digits, marks for a missing value."""

from collections.abc import Set
from typing import Literal

import numpy as np
import pandas as pd

DecimalMark = Literal[".", ","]

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none")
_WORDS = dict.fromkeys(MISSING, "nan") | {"true": "1", "false": "0"}
_GROUP_MARKS: dict[DecimalMark, str] = {".": ", '\u2019\u2009", ",": ". '\u2019\u2009"}
_EXPONENT = "(?:e[-+]?[0-9]+)?"


class Spellings:
    """The cells of one column, and which of them are numbers under each decimal mark."""

    def __init__(self, texts: np.ndarray) -> None:
        cells = pd.Series(texts, dtype="str").str.lower().str.replace("\u2212", "-")
        self._cells = cells
        self._is_word = cells.isin(_WORDS).to_numpy()
        self.fits = {
            mark: self._is_word | cells.str.fullmatch(_pattern(mark)).to_numpy(dtype=bool)
            for mark in _GROUP_MARKS
        }

    @property
    def unreadable(self) -> np.ndarray:
        """Return which cells are no number under either mark."""
        return np.logical_not(self.fits["."] | self.fits[","])

    @property
    def marks_shown(self) -> set[DecimalMark]:
        """Return the marks that some cell can only be using as a decimal mark, as `0,5` and `1,234.5` do."""
        readable = ~self.unreadable
        ruled_out = {mark for mark, fits in self.fits.items() if (readable & ~fits).any()}
        return {"," if mark == "." else "." for mark in ruled_out}

    @property
    def doubtful(self) -> dict[DecimalMark, int]:
        """Return each mark's first row where it could set off decimals or thousands, as in `1,234`."""
        either = self._cells[self.fits["."] & self.fits[","] & ~self._is_word]
        holding = {mark: either.index[either.str.contains(mark, regex=False)] for mark in _GROUP_MARKS}
        return {mark: int(rows[0]) for mark, rows in holding.items() if len(rows)}

    def values(self, mark: DecimalMark) -> np.ndarray:
        """Return the correctly rounded values, given that every cell fits the mark."""
        plain = self._cells.str.replace(f"[{_GROUP_MARKS[mark]}]", "", regex=True).str.replace(",", ".")
        plain[self._is_word] = self._cells[self._is_word].map(_WORDS).astype("str")
        return plain.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan, copy=True)


def infer_mark(doubtful: Set[DecimalMark], *, shown: Set[DecimalMark], separator: str) -> DecimalMark | None:
    """Return the decimal mark of a column with cells like `1,234` or `1.234`, or None if it is ambiguous.

    `shown` holds the decimal marks of the numbers that leave no doubt. They are not believed against the
    separator, because they may be slips of the hand, lists of labels (`1,2`) or versions (`1.2`).
    """
    if shown == {","}:
        return None if separator == "," else ","
    if shown == {"."}:
        return None if separator == ";" and "," in doubtful else "."
    if "," in doubtful or separator == ";":
        return None
    return "." if separator == "," or not shown else None


def _pattern(mark: DecimalMark) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+" for group in _GROUP_MARKS[mark])
    fraction = f"(?:[{mark}][0-9]*)?"
    return f"[-+]?(?:(?:[0-9]+{fraction}|[{mark}][0-9]+){_EXPONENT}|(?:{grouped}){fraction})"
