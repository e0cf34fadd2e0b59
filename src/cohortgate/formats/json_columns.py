"""A long JSON array of numeric records, read straight into columns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from cohortgate.formats.text import read_content

_LARGEST_BLOCK = 2**31 - 1


def read_json_columns(
    path: Path, *, integers: tuple[str, ...], floats: tuple[str, ...], lists: Mapping[str, int]
) -> dict[str, NDArray[Any]] | None:
    """Return the columns of an array whose objects have just these keys. `lists` gives each list's length.

    Return None for any other file, such as one with a null, a repeated key or a number that is not finite.
    `read_json` then reads it, or says what is wrong with it.
    """
    fields = {
        **dict.fromkeys(integers, pa.int64()),
        **dict.fromkeys(floats, pa.float64()),
        **dict.fromkeys(lists, pa.list_(pa.float64())),
    }
    content = read_content(path)
    # Arrow reads only objects, one after another, and takes a NUL for the end of the file.
    wrapped = b"".join([b'{"rows":', content, b"}"])
    if len(wrapped) > _LARGEST_BLOCK or b"\0" in content:
        return None
    schema = pa.schema({"rows": pa.list_(pa.struct(fields))})
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(wrapped),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(wrapped)),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except pa.ArrowException:
        return None
    if len(table) != 1 or not len(rows := table["rows"].chunk(0).values):
        return None
    columns = {}
    for name, column in zip(fields, rows.flatten(), strict=True):
        values = column.values if name in lists else column
        if column.null_count or values.null_count:
            return None
        numbers = values.to_numpy().copy()
        if name in lists and (np.diff(column.offsets.to_numpy()) != lists[name]).any():
            return None
        if not np.isfinite(numbers).all():
            return None
        columns[name] = numbers.reshape(-1, lists[name]) if name in lists else numbers
    return columns
