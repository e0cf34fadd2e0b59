"""The one reader of tables: CSV, TSV, xlsx, Parquet and DataFrames, as people save them."""

from cohortgate.formats.tables.cells import column_key
from cohortgate.formats.tables.reading import TableSource, read_table
from cohortgate.formats.tables.systems import model_of, one_system
from cohortgate.formats.tables.table import MissingColumnsError, Table
from cohortgate.formats.tables.writing import csv_bytes

__all__ = [
    "MissingColumnsError",
    "Table",
    "TableSource",
    "column_key",
    "csv_bytes",
    "model_of",
    "one_system",
    "read_table",
]
