"""Turn arrays and Series of one value or one row for each case into the tables that tasks read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from cohortgate.core.arrays import Inputs, Rows, is_held, names_cases, paired, rows_or_source
from cohortgate.core.cohort import NOT_AXES
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.formats.tables.cells import column_key

_LONG_HEADINGS = {"finding", "name", "class"}


@contextmanager
def arrays_as_tables(given: Inputs) -> Iterator[Inputs]:
    """Serve as `Task.arrays` for a task that reads tables. A lone column with no name is called `value`."""
    yield as_tables(as_rows(given), option=None, default="value")


def as_rows(given: Inputs) -> Inputs:
    """Return the inputs with each side that has no column of cases as paired `Rows`."""
    if not (
        is_held(given.reference) or is_held(given.prediction) or _is_bare(given.reference, given.options)
    ):
        return paired(given) if is_held(given.cohort) else given
    reference = rows_or_source(given.reference, "reference", given.options)
    prediction = rows_or_source(given.prediction, "prediction", given.options)
    return paired(replace(given, reference=reference, prediction=prediction))


def _is_bare(source: object, options: Mapping[str, Any]) -> bool:
    """Return whether a DataFrame holds only numbers, and its first column cannot be the cases' ids."""
    if not isinstance(source, pd.DataFrame) or source.empty or names_cases(source, options):
        return False
    is_long = source.shape[1] > 1 and not _LONG_HEADINGS.isdisjoint(_keys(source.columns))
    if is_long or any(source.index.names) or not all(map(pd.api.types.is_numeric_dtype, source.dtypes)):
        return False
    first = source.iloc[:, 0].astype(float)
    return source.shape[1] == 1 or not first.is_unique or bool((first % 1 > 0).any())


def as_tables(given: Inputs, *, option: str | None, default: str) -> Inputs:
    """Return the inputs with their `Rows` as tables.

    Unnamed columns take the other side's names, or those in `option`. A lone one is otherwise `default`.
    """
    sides = {"reference": given.reference, "prediction": given.prediction}
    held = {what: own for what, own in sides.items() if isinstance(own, Rows)}
    if not held:
        return given
    asked = given.options.get(option) if option else None
    asked = [asked] if isinstance(asked, str) else None if asked is None else list(asked)
    first = next(iter(held.values()))
    if all(own.frame.shape[1] == 1 for own in held.values()) and (len(held) == 2 or not first.names):
        # Two lone columns belong together, whatever they are called.
        own = [name for name in first.names or () if column_key(str(name)) not in NOT_AXES]
        sides |= {what: named(rows, asked or own or [default], what) for what, rows in held.items()}
    else:
        names = next((own.names for own in held.values() if own.names), asked)
        is_reordered = asked and names and len(asked) == len(names) and _keys(asked) != _keys(names)
        if is_reordered and not all(own.names for own in held.values()):
            raise InputError(
                f"{option}= and the named side list the columns otherwise, so the array's order is in doubt. "
                "Give the array as a DataFrame with names."
            )
        names = names or [str(column) for column in first.frame.columns]
        sides |= {what: named(rows, names, what) for what, rows in held.items() if not rows.names}
    reference, prediction = (own.table() if isinstance(own, Rows) else own for own in sides.values())
    return replace(given, reference=reference, prediction=prediction)


def _keys(names: Iterable[Any]) -> list[str]:
    return [column_key(str(name)) for name in names]


def named(rows: Rows, names: Sequence[Any], what: str) -> Rows:
    if len(names) != rows.frame.shape[1]:
        raise InputError(
            f"The {what} has {counted(rows.frame.shape[1], 'column')}, but needs one for each of "
            f"{listing(names)}. Give both sides a row for each case, and the same columns."
        )
    return rows._replace(frame=rows.frame.set_axis([str(name) for name in names], axis="columns"))
