"""Tell the findings from the columns that describe the cases, when one table holds both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, as_typed, listing
from cohortgate.formats.tables.label_lists import list_columns, listed_names, spread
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
    unchanged, chosen = Unpacked(list(references), prediction, options), options.findings or []
    among = [] if options.classes or references[0].is_long else references[0].names
    if prediction and not prediction.is_long and prediction.renamed_to(chosen or among) is not prediction:
        prediction = prediction.of_table(
            prediction.table.renamed({(chosen or among)[0]: prediction.names[0]})
        )
    sheets = [*references, *filter(None, [prediction])]
    wanted = set(chosen or sheets[-1].names)
    for column in list_columns([own.table for own in sheets], sorted(among, key=lambda c: c not in wanted)):
        names = listed_names([own.table for own in references], column)
        if column in wanted or wanted & (names - set(among)):
            break
    else:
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
    describing = [
        name
        for name, cells in reference.cells.items()
        if name not in prediction.cells and (cells.labels is None or name in axes)
    ]
    texts = [
        name for name, cells in prediction.cells.items() if name not in reference.cells and cells.is_text
    ]
    _refuse_answers_among(texts, reference, prediction)
    return describing, texts


def _refuse_answers_among(texts: Sequence[str], reference: Sheet, prediction: Sheet) -> None:
    """Refuse to leave out the model's classes, and score only what was copied from the reference."""

    def by_case(sheet: Sheet, name: str) -> dict[str, str]:
        return dict(zip(sheet.cases, sheet.classes(name), strict=True))

    if not texts or prediction.is_long:
        return
    truths = {name: by_case(reference, name) for name in reference.names}
    for name in set(truths) & set(prediction.names):
        if any(truths[name].get(case, own) != own for case, own in by_case(prediction, name).items()):
            return
    for text, (name, truth) in product(texts, truths.items()):
        if (classes := set(prediction.classes(text)) - {""}) and classes <= set(truth.values()):
            heading = prediction.table.heading(text)
            raise InputError(
                f"{prediction.source}: {heading!r} holds the classes of the reference's {name!r}, and the "
                "columns that both sides have are equal. To score it, pass "
                f"columns={as_typed({name: heading})}. Choose what is scored with findings=[...].",
                mend={"columns": {name: heading}, "findings": [name]},
            )


def without_findings(
    listed: Cohort | None, reference: Sheet, prediction: Sheet, options: ClassificationOptions
) -> Cohort | None:
    """Return the cohort less the findings, if the reference serves as the cohort table too.

    `findings` or `classes` alone is how a user keeps a column of both tables as a subgroup axis.
    """
    if listed is None or ((options.findings or options.classes) and not options.columns):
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
            "findings. List only the columns to score, as in findings=[edema,mass].",
            mend={"findings": others} if (others := [name for name in names if name not in both]) else None,
        )
