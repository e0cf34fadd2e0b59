"""Tables whose columns have types: DataFrames and Parquet files."""

from io import BytesIO

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.formats.limits import CELLS, FILE_BYTES
from cohortgate.formats.tables.cells import LARGEST_WHOLE_FLOAT, spell, tidy, tidy_all
from cohortgate.formats.tables.table import Column, Table, TableOrigin


def read_parquet(data: bytes, name: str) -> Table:
    """Return the table in the content of a Parquet file."""
    try:
        check_parquet_size(data, name)
        # Nullable types, or one missing value would round a column of long integer ids to floats.
        return read_frame(pd.read_parquet(BytesIO(data), dtype_backend="numpy_nullable"), name)
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as many kinds, some only once the cells are decoded.
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name}: not a readable Parquet file ({reason}). Write it again.") from error


def check_parquet_size(data: bytes, name: str) -> None:
    """Refuse a Parquet file that unpacks past the limits. A few bytes can stand for a billion cells."""
    import pyarrow as pa
    from pyarrow import compute, parquet

    meta = parquet.read_metadata(pa.BufferReader(data))
    groups = map(meta.row_group, range(meta.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    cells = max(meta.num_rows * max(meta.num_columns, 1), sum(chunk.num_values for chunk in chunks))
    CELLS.check(cells, f"{name}: it has")
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    FILE_BYTES.check(size, f"{name}: it unpacks to")
    texts = sorted({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    file = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts)
    # Group by group, since Arrow cannot join the dictionaries of a column of lists.
    for column in (
        own for at in range(meta.num_row_groups) for own in file.read_row_group(at, texts).columns
    ):
        for part in column.chunks if pa.types.is_dictionary(column.type) else ():
            size += compute.sum(compute.binary_length(part.dictionary).take(part.indices)).as_py() or 0
    FILE_BYTES.check(size, f"{name}: it unpacks to")


def read_frame(frame: pd.DataFrame, name: str) -> Table:
    """Return the table in a DataFrame, whose named index levels count as columns."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{name}: the columns have several levels of names. Give each column one name.")
    columns = [_column(heading, values) for heading, values in frame.items()]
    levels = [
        _column(heading, frame.index.get_level_values(level).to_series())
        for level, heading in enumerate(frame.index.names)
        if heading is not None
    ]
    # `set_index(..., drop=False)` leaves the same column in both places.
    levels = [level for level in levels if not any(_is_same(level, column) for column in columns)]
    return Table(TableOrigin(name, "row"), levels + columns, range(1, len(frame) + 1))


def _is_same(first: Column, second: Column) -> bool:
    return first.heading == second.heading and bool(first.cells.equals(second.cells))


def _column(heading: object, values: pd.Series) -> Column:
    if values.dtype.kind == "f":
        stored = values.to_numpy(dtype=np.float64, na_value=np.nan)
        texts = _spell_floats(values, stored).tolist()
    else:
        cells = values.astype(object).tolist()
        stored = np.array(
            [cell if isinstance(cell, (float, np.floating)) else np.nan for cell in cells], float
        )
        texts = list(map(spell, cells))
    return Column(tidy(spell(heading)), tidy_all(texts), stored)


def _spell_floats(values: pd.Series, stored: np.ndarray) -> np.ndarray:
    present = ~np.isnan(stored)
    numbers = stored[present]
    texts = np.full(len(stored), "", dtype=object)
    # pandas turns a column of integers into floats as soon as one is missing.
    if np.all((numbers == np.trunc(numbers)) & (np.abs(numbers) < LARGEST_WHOLE_FLOAT)):
        texts[present] = list(map(str, numbers.astype(np.int64).tolist()))
    else:
        # In the column's own precision, so that a float32 0.1 is spelled 0.1.
        own = values[present].to_numpy()
        texts[present] = list(map(str, own.tolist() if own.dtype == np.float64 else own))
    return texts
