"""Columns that list each case's findings, as ChestX-ray14's `Edema|Mass` does, read as a column for each."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.tables import Table, column_key

CORRECTION = "A cell such as Edema|Mass lists several findings, and is not one class."
_NOTHING = {"", "no finding", "no findings", "none", "normal"}


def list_columns(tables: Sequence[Table], among: Collection[str]) -> Iterator[str]:
    """Yield those of these columns in which any table has a `|`."""
    for name in among:
        if any(table.has_mark(name, "|") for table in tables if name in table.columns):
            yield name


def listed_names(tables: Sequence[Table], column: str) -> set[str]:
    """Return every finding that the tables list in a column."""
    cells = {cell for table in tables if column in table.columns for cell in table.text(column)}
    return {name for cell in cells for name in names_in_list(cell)}


def spread(table: Table, column: str, names: Collection[str]) -> Table:
    """Replace a list by a column for each of its findings and of `names`. A blank list stays blank in all."""
    if column not in table.columns:
        return table
    names = {*names, *listed_names([table], column)}
    if twice := sorted(names & set(table.columns)):
        raise InputError(
            f"{table.name}: {listing(twice)} is in {table.heading(column)!r} and has a column of its own. "
            "Choose which to score: give findings=[...] either the heading of the list, or the headings of "
            "the separate columns."
        )
    cells, rows = np.unique(table.text(column), return_inverse=True)
    listed = [names_in_list(cell) if cell else None for cell in cells]
    return table.without([column]).with_columns(
        {
            name: np.array(["" if own is None else "1" if name in own else "0" for own in listed], object)[
                rows
            ]
            for name in sorted(names)
        }
    )


def names_in_list(cell: str) -> set[str]:
    return set(map(column_key, cell.split("|"))) - _NOTHING
