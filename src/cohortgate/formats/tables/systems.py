"""Select one system's rows from a table that holds several, since a bundle is of one system."""

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.formats.tables.table import Table


def one_system(table: Table, column: str, chosen: str | None) -> Table:
    """Return the rows whose `column` is `chosen`, the value of the option of the same name."""
    if column not in table.columns:
        if chosen is not None:
            raise InputError(
                f"{column}={chosen} needs a `{column}` column, and {table.name} has none. "
                f"Leave out {column}=."
            )
        return table
    names = table.filled(column)
    systems = sorted(set(names))
    if chosen is None:
        if len(systems) > 1:
            raise InputError(
                f"{table.name} holds several {column}s: {listing(systems, limit=30)}. "
                f"Score one at a time, as in {column}={systems[0]}."
            )
        return table
    if chosen not in systems:
        raise InputError(f"{table.name} has no {column} {chosen!r}. {suggestion(chosen, systems)}")
    return table.rows(names == chosen)


def model_of(table: Table) -> str | None:
    """Return the name in the `model` column of a table that holds one system, if it has that column."""
    return str(table.text("model")[0]) if "model" in table.columns and len(table) else None
