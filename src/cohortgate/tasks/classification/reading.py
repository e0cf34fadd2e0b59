"""Read a request's tables: which columns are findings, what they hold, and what they say of the cases."""

from dataclasses import dataclass, replace

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.task import Request
from cohortgate.formats.tables import model_of
from cohortgate.formats.tables.label_lists import CORRECTION
from cohortgate.formats.tables.patients import overlooked_patients
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.scope import (
    refuse_findings_as_axes,
    unpack_lists,
    unscored_columns,
    without_findings,
)
from cohortgate.tasks.classification.sheet import Sheet, read_sheet
from cohortgate.tasks.classification.sides import MatchedValues, content_of, read_sides
from cohortgate.tasks.classification.study import ClassificationStudy

_CLIPPED = "A probability that rounding left just outside 0 to 1 is still a probability."


@dataclass(frozen=True, eq=False)
class Reading:
    options: ClassificationOptions
    listed: Cohort | None
    """The user's options and cohort table, as the files settle them."""
    sides: MatchedValues
    known: Cohort
    """What the reference says of its cases."""
    model: str | None

    def study(self, split: str | None) -> ClassificationStudy:
        options = self.options.model_copy(update={"split": split})
        return ClassificationStudy.of(self.sides, self.known.select(self.listed, options), options)


def read(request: Request[ClassificationOptions]) -> Reading:
    if request.prediction is None:
        raise InputError("The classification task needs a table of decisions or scores as the prediction.")
    whole = read_sheet(request.reference, request.options, what="reference")
    given = read_sheet(request.prediction, request.options, what="prediction", model=request.options.model)
    unpacked = unpack_lists([whole], given, request.options)
    (reference,), prediction, options = unpacked.references, unpacked.prediction or given, unpacked.options
    prediction = prediction.renamed_to(options.findings or reference.names)
    listed = without_findings(request.listed, reference, prediction, options)
    sides, left_out = _scored_sides(reference, prediction, listed, options)

    known = whole.cohort(options, listed)
    with_patients = known if "patient" in known.table else listed or known
    notes = (*known.notes, *overlooked_patients(given.table, given.row_cases, with_patients), *left_out)
    corrections = (*known.corrections, *[CORRECTION] * unpacked.had_list, *[_CLIPPED] * sides.clipped)
    known = replace(known, notes=notes, corrections=corrections)
    return Reading(options, listed, sides, known, model_of(given.table))


def _scored_sides(
    reference: Sheet, prediction: Sheet, listed: Cohort | None, options: ClassificationOptions
) -> tuple[MatchedValues, list[str]]:
    """Return the values of the columns that are scored, and notes on the other columns."""
    axes, notes = listed.axes if listed else [], []
    describing, texts = ([], []) if options.findings else unscored_columns(reference, prediction, listed)
    sides = read_sides(reference.without(describing), prediction.without(texts), options)
    if not sides.exclusive:
        if describing:  # The cohort is the same as when `findings` leaves them out.
            sides = replace(sides, content=content_of(reference))
        refuse_findings_as_axes(sides.reference.names, axes, options)
    # What the cohort table has too needs no remark, unless it may be a finding that the model left out.
    if describing := [n for n in describing if n not in axes or reference.cells[n].labels is not None]:
        remedy = "" if listed else " To use them as subgroups, pass the reference file as --cohort too."
        notes.append(f"Only the reference has {listing(describing)}, which are not scored.{remedy}")
    if texts:
        notes.append(f"Only the prediction has {listing(texts)}, which hold text and are not scored.")
    return sides, notes
