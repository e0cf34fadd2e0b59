"""CSV files that are safe to open in a spreadsheet."""

import math
import re
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cohortgate.formats.tables.cells import joined

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_CARE = r'^[-=+@\t]|[,"\r\n]'
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_BLOCK_CELLS = 2_000_000


def csv_bytes(frame: pd.DataFrame, *, line_end: str = "\n", missing: str = "") -> bytes:
    """Return the columns, without the index, as UTF-8 with floats at full precision.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    end, height = line_end.encode(), max(10_000, _BLOCK_CELLS // max(1, len(frame.columns)))
    blocks = [_lines([_array([as_cell(name)]) for name in frame.columns], end) if len(frame.columns) else end]
    for start in range(0, len(frame) if len(frame.columns) else 0, height):
        blocks.append(
            _lines([_cells(own, missing) for _, own in frame.iloc[start : start + height].items()], end)
        )
    return b"".join(blocks)


def _lines(columns: list[pa.Array], end: bytes) -> bytes:
    lines = pc.binary_join_element_wise(*columns, pa.scalar(b",", pa.large_binary()))
    if len(columns) == 1:  # An empty line would be no row.
        lines = pc.if_else(pc.equal(pc.binary_length(lines), 0), pa.scalar(b'""', pa.large_binary()), lines)
    return joined(lines, end) + end


def _cells(column: "pd.Series[Any]", missing: str) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.remove_unused_categories()
        texts = _array([*map(as_cell, column.cat.categories), missing])
        codes = column.cat.codes.to_numpy(np.intp) % len(texts)
    elif column.dtype == np.float64:
        # By their bits, since -0.0 equals 0.0.
        codes, distinct = pd.factorize(column.to_numpy().view(np.int64))
        texts = _floats(distinct.view(np.float64), missing)
    elif isinstance(column.array, pd.arrays.ArrowStringArray):
        return _texts(pa.chunked_array(column).combine_chunks(), missing)
    else:
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        return _array([missing if blank else as_cell(value) for value, blank in cells])
    return texts.take(codes)


def _texts(texts: pa.Array, missing: str) -> pa.Array:
    """Spell text. Most needs neither quotes nor an apostrophe, and stays as it is."""
    unusual = pc.match_substring_regex(texts, _NEEDS_CARE).fill_null(True)
    spelled = _array([missing if own is None else as_cell(own) for own in texts.filter(unusual).to_pylist()])
    return pc.replace_with_mask(texts.cast(pa.large_binary()), unusual, spelled)


def _floats(values: np.ndarray, missing: str) -> pa.Array:
    """Spell floats as Python does. Arrow is quicker, and agrees on fractions that need no exponent."""
    unusual = ~((np.abs(values) >= 1e-4) & (np.abs(values) < 1e9) & (values != np.floor(values)))
    spelled = _array([missing if math.isnan(own) else repr(own) for own in values[unusual].tolist()])
    return pc.replace_with_mask(
        pa.array(values).cast(pa.large_string()).cast(pa.large_binary()), unusual, spelled
    )


def _array(texts: list[str]) -> pa.Array:
    return pa.array(list(map(_encoded, texts)), pa.large_binary())


def _encoded(text: str) -> bytes:
    quoted = '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    return quoted.encode(errors="backslashreplace")


def as_cell(value: object) -> str:
    text = str(value)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not isinstance(value, Number) else text


def from_cell(text: str) -> str:
    """Undo `as_cell`, which puts an apostrophe before text that a spreadsheet would run."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text
