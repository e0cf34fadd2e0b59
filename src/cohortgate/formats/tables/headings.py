"""The option `columns`, which says what the user's tables call the columns that a task looks for.

It holds for every table that is read while a task measures. A plug-in so gets it without passing it on, and
a heading that no table has is noticed, which for `patient` would otherwise narrow the intervals in silence.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.formats.tables.cells import column_key


@dataclass(frozen=True)
class _Naming:
    headings: Mapping[str, Sequence[str]]
    """By the name that a task looks for."""
    seen: dict[str, str] = field(default_factory=dict)
    """The headings of the tables read so far, by key."""


_NAMING: ContextVar[_Naming | None] = ContextVar("columns", default=None)


@contextmanager
def named_columns(headings: Mapping[str, Sequence[str]], *, needed: bool = False) -> Iterator[None]:
    """Read tables in the block under these names. If they are `needed`, some table must have each."""
    outer = _NAMING.get() or _Naming({})
    token = _NAMING.set(naming := _Naming({**headings, **outer.headings}, outer.seen))
    try:
        yield
    finally:
        _NAMING.reset(token)
    for name, own in headings.items() if needed else ():
        if naming.seen.keys().isdisjoint(map(column_key, own)):
            raise InputError(
                f"columns= says that `{name}` is the column {listing(map(repr, own))}, but no table has that "
                f"heading. {suggestion(own[0], naming.seen.values())}"
            )


def renamed_columns(headings: Collection[str]) -> dict[str, str]:
    """Return the key of the column that stands for each name, among a table's headings."""
    if (naming := _NAMING.get()) is None:
        return {}
    keys = {column_key(heading): heading for heading in headings}
    naming.seen.update(keys)
    return {
        column_key(name): key
        for name, own in naming.headings.items()
        if (key := next((key for key in map(column_key, own) if key in keys), None))
    }


def names_in(headings: Collection[str]) -> set[str]:
    """Return every name by which a row of these headings could be asked for a column."""
    keys, naming = set(map(column_key, headings)), _NAMING.get() or _Naming({})
    return keys | {
        column_key(name) for name, own in naming.headings.items() if keys & {*map(column_key, own)}
    }
