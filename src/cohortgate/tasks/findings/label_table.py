"""Label tables: long, with `case`, `name` and `status`, or wide, with a column for each finding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError
from cohortgate.core.ids import spell_ids, unique_ids
from cohortgate.formats.tables import Table, TableSource, column_key, model_of, one_system
from cohortgate.formats.tables.label_lists import CORRECTION, names_in_list
from cohortgate.formats.tables.label_table import (
    described_cases,
    label_columns,
    read_label_table,
    read_statuses,
)
from cohortgate.tasks.findings.agreement import Labels
from cohortgate.tasks.findings.options import FindingsOptions

_PAIR = ("name", "status")
_MOST_STATUSES = 20


@dataclass(frozen=True, eq=False)
class Labelled:
    """One side's labels."""

    source: str
    labels: dict[str, Labels]
    """By case."""
    columns: frozenset[str] | None = None
    """The findings of a wide table. Other sources name only those that they have labels for."""
    model: str | None = None

    @property
    def names(self) -> frozenset[str]:
        return self.columns or frozenset(name for labels in self.labels.values() for name in labels)


def read_reference(
    source: TableSource, options: FindingsOptions, listed: Cohort | None
) -> tuple[Labelled, Cohort]:
    """Return the labels, and what the table says of the cases. `listed` is the user's cohort table."""
    table = read_label_table(source, "reference")
    labelled, cases = _labelled(table, options)
    return labelled, described_cases(table, cases, options, listed)


def read_prediction(source: TableSource, options: FindingsOptions) -> Labelled:
    table = one_system(read_label_table(source, "prediction"), "model", options.model)
    return replace(_labelled(table, options)[0], model=model_of(table))


def unpack_lists(
    sides: Sequence[Labelled], cohort: Cohort, options: FindingsOptions
) -> tuple[Sequence[Labelled], Cohort, FindingsOptions]:
    """Return the sides by finding, if the one column that is scored holds lists such as `Edema|Mass`."""
    scored = {
        (side.columns or frozenset()).intersection(options.findings or side.names) or side.columns
        for side in sides
    }
    if len(scored) > 1 or len(columns := scored.pop() or frozenset()) != 1:
        return sides, cohort, options
    (column,) = columns
    lists = [{case: own.get(column, "") for case, own in side.labels.items()} for side in sides]
    if not any("|" in cell for own in lists for cell in own.values()):
        return sides, cohort, options
    if options.findings == [column]:
        options = options.model_copy(update={"findings": None})
    labels = (
        {case: dict.fromkeys(sorted(names_in_list(c)), "1") for case, c in own.items()} for own in lists
    )
    unpacked = [
        Labelled(side.source, {**own}, model=side.model) for side, own in zip(sides, labels, strict=True)
    ]
    return unpacked, replace(cohort, corrections=(*cohort.corrections, CORRECTION)), options


def _labelled(table: Table, options: FindingsOptions) -> tuple[Labelled, list[str]]:
    """Return the labels, and each row's case."""
    is_long = set(_PAIR) <= set(table.columns[0 if "case" in table.columns else 1 :])
    key, others = label_columns(table, _PAIR if is_long else ())
    if is_long:
        cases = spell_ids(table.filled(key), options, source=table.name)
        return Labelled(table.name, _long(table, cases)), cases
    if not others or set(_PAIR) & set(others):
        raise InputError(
            f"{table.name} is not a label table. Give it the columns `case`, `name` and `status`, or the "
            "case first and then one column for each finding."
        )
    cases = unique_ids(table.filled(key), options, source=table.name)
    return Labelled(table.name, _wide(table, cases, others, options), frozenset(others)), cases


def _long(table: Table, cases: list[str]) -> dict[str, Labels]:
    labels: dict[str, dict[str, str]] = {case: {} for case in cases}
    names = map(cache(column_key), table.text("name"))
    for row, (case, name, status) in enumerate(
        zip(cases, names, read_statuses(table, "status"), strict=True)
    ):
        if status and not name:
            raise InputError(f"{table.where(row)}: a status with no `name`. Fill it in or remove the row.")
        if name and name in labels[case]:
            raise InputError(f"{table.where(row)}: case {case!r} has {name!r} twice. Keep one row.")
        labels[case][name] = status
    return {case: {name: status for name, status in own.items() if status} for case, own in labels.items()}


def _wide(table: Table, cases: list[str], names: list[str], options: FindingsOptions) -> dict[str, Labels]:
    columns = [read_statuses(table, name) for name in names]
    for name, statuses in zip(names, columns, strict=True):
        is_list = len(names) == 1 and "|" in "".join(statuses)
        if not (options.findings or is_list) and (distinct := len(set(statuses) - {""})) > _MOST_STATUSES:
            raise InputError(
                f"{table.name}: the column {name!r} has {distinct:,} different values, so it is unlikely to "
                "hold a finding's status. Turn scores into labels, or choose columns with findings=[...]."
            )
    return {
        case: {name: status for name, status in zip(names, statuses, strict=True) if status}
        for case, *statuses in zip(cases, *columns, strict=True)
    }
