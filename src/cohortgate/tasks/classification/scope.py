"""Tell the findings from the columns that describe the cases, when one table holds both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.formats.tables.label_lists import list_column, listed_names, spread
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Unpacked:
    """The sheets and options, once a list of findings has become a column for each."""

    references: list[Sheet]
    prediction: Sheet | None
    options: ClassificationOptions
    had_list: bool = False


def unpack_lists(
    references: Sequence[Sheet], prediction: Sheet | None, options: ClassificationOptions
) -> Unpacked:
    """Spread a column of cells such as `Edema|Mass`, if it is among what is scored."""
    sheets, chosen = [*references, *filter(None, [prediction])], options.findings or []
    unchanged = Unpacked(list(references), prediction, options)
    among = [] if options.classes or references[0].is_long else references[0].names
    column = list_column([own.table for own in sheets], [name for name in among if name in chosen] or among)
    if column is None:
        return unchanged
    names = listed_names([own.table for own in references], column)
    wanted = set(chosen or sheets[-1].names)
    if column not in wanted and wanted.isdisjoint(names - set(among)):
        return unchanged

    def unpacked(sheet: Sheet) -> Sheet:
        if column not in sheet.cells:
            return sheet
        table = sheet.table.without(set(sheet.names) - {column} if chosen == [column] else ())
        return sheet.of_table(spread(table, column, names))

    if column in chosen:
        options = options.model_copy(update={"findings": sorted({*chosen, *names} - {column})})
    return Unpacked([*map(unpacked, references)], prediction and unpacked(prediction), options, had_list=True)


def unscored_columns(
    reference: Sheet, prediction: Sheet, listed: Cohort | None
) -> tuple[list[str], list[str]]:
    """Return the columns of each side that the other lacks, and that are evidently no findings.

    In the reference they hold no labels, as `age` does not, or are the cohort table's. In the prediction
    they hold text, such as a path.
    """
    if reference.is_long or not any(name in prediction.cells for name in reference.names):
        return [], []
    axes = listed.axes if listed else []
    return (
        [
            name
            for name, cells in reference.cells.items()
            if name not in prediction.cells and (cells.labels is None or name in axes)
        ],
        [name for name, cells in prediction.cells.items() if name not in reference.cells and cells.is_text],
    )


def without_findings(
    listed: Cohort | None, reference: Sheet, prediction: Sheet, options: ClassificationOptions
) -> Cohort | None:
    """Return the cohort less the findings, if the reference serves as the cohort table too.

    `findings` alone is how a user keeps a column of both tables as a subgroup axis.
    """
    if listed is None or (options.findings and not options.columns):
        return listed
    both = [name for name in reference.names if name in prediction.cells]
    findings = [name for name in both if reference.cells[name].labels is not None]
    if not set(findings) <= set(listed.axes):
        return listed
    return replace(listed, table=listed.table.drop(columns=findings))


def refuse_findings_as_axes(
    names: Sequence[str], axes: Sequence[str], options: ClassificationOptions
) -> None:
    if (both := [name for name in names if name in axes]) and not options.findings:
        raise InputError(
            f"The cohort table describes the cases by {listing(both)}, which would also be scored as "
            "findings. Choose the findings with findings=[...].",
            mend={"findings": others} if (others := [name for name in names if name not in both]) else None,
        )
