"""Normalise the text of cells and headings, so that invisible differences do not count."""

import datetime
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.typing import NaTType, NAType

_INVISIBLE = str.maketrans(
    dict.fromkeys("\xa0\u2007\u202f", " ") | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", "")
)
_SPACES = "".join(filter(str.isspace, map(chr, range(128))))
# Past this a float no longer holds every digit, and printing it in full would invent some.
LARGEST_WHOLE_FLOAT = 2.0**53


def column_key(heading: str) -> str:
    """Return the name that a column goes by: its heading, whatever the case and spacing."""
    return " ".join(unicodedata.normalize("NFC", tidy(heading).casefold()).split())


def tidy(text: str) -> str:
    """Trim and compose text, drop zero-width spaces and make non-breaking ones ordinary."""
    if not text.isascii():
        encodable = text.encode(errors="backslashreplace").decode()
        text = unicodedata.normalize("NFC", encodable.translate(_INVISIBLE))
    return text.strip()


def tidy_all(texts: Sequence[str]) -> pa.Array:
    """Return `tidy` of a whole column. Arrow holds it in far less room than Python's strings take."""
    if not all(map(str.isascii, texts)):
        texts = list(map(tidy, texts))
    return pc.ascii_trim(pa.array(texts, pa.large_string()), _SPACES)


def joined(cells: pa.Array, separator: bytes = b"") -> bytes:
    """Return the cells end to end, as UTF-8."""
    whole = pa.LargeListArray.from_arrays([0, len(cells)], cells.cast(pa.large_binary()))
    return bytes(pc.binary_join(whole, pa.scalar(separator, pa.large_binary()))[0].as_py())


def spell(value: object) -> str:
    """Return the text that a clean CSV file would have for a typed value."""
    match value:
        case str():
            return value
        case None | NAType() | NaTType():
            return ""
        case float() | np.floating():
            if value.is_integer() and abs(float(value)) < LARGEST_WHOLE_FLOAT:
                return str(int(value))
            return "" if np.isnan(value) else str(value)
        case datetime.datetime():
            return value.isoformat(sep=" ").removesuffix(" 00:00:00")
        case bytes():
            return value.decode(errors="backslashreplace")
        case np.ndarray():
            return str(value.tolist())
        case _:
            return str(value)
