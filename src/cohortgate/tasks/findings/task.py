"""Score findings: read both sides' labels, settle which findings count, and measure their agreement."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.ids import unique_ids
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.tables import column_key
from cohortgate.formats.tables.label_table import spell_status
from cohortgate.tasks.findings import plausibility
from cohortgate.tasks.findings.agreement import Labels
from cohortgate.tasks.findings.label_table import Labelled, read_prediction, read_reference, unpack_lists
from cohortgate.tasks.findings.manifest import is_manifest, read_manifest, read_report, report_files
from cohortgate.tasks.findings.measurement import check_findings, chosen, measured
from cohortgate.tasks.findings.options import FindingsOptions
from cohortgate.tasks.findings.readers import FindingsPanel


def measure(request: Request[FindingsOptions]) -> Measurement:
    options, source = request.options, request.reference
    if isinstance(source, str | PathLike) and is_manifest(Path(source)):
        cohort, reference, prediction = _from_manifest(Path(source), request)
    else:
        reference, cohort = read_reference(source, options, request.listed)
        cohort, prediction = cohort.select(request.listed, options), _predicted_table(request)
    (reference, prediction), cohort, options = unpack_lists([reference, prediction], cohort, options)
    check_findings(reference, prediction, cohort, options)
    if options.columns and options.findings:
        cohort = replace(cohort, table=cohort.table.drop(columns=options.findings, errors="ignore"))
    cohort = cohort.match(prediction.labels, options, source=prediction.source)

    expected, actual = (chosen(side, cohort.cases, options.findings) for side in (reference, prediction))
    plausibility.refuse_disjoint(expected.values(), actual.values(), source=prediction.source)
    # The cohort is the same whichever findings are chosen.
    hashes = {case: digest(reference.labels[case]) for case in expected}
    return replace(
        measured(cohort, expected, actual, options), reference_hashes=hashes, model=prediction.model
    )


def _from_manifest(path: Path, request: Request[FindingsOptions]) -> tuple[Cohort, Labelled, Labelled]:
    options, listed = request.options, read_manifest(path)
    entries = dict(zip(unique_ids((e.id for e in listed), options, source=str(path)), listed, strict=True))
    subgroups = {"subgroup": [entry.subgroup for entry in listed]}
    table = pd.DataFrame(subgroups, index=pd.Index(list(entries), dtype=object), dtype=object)
    cohort = Cohort(table, str(path)).select(request.listed, options)
    reference = Labelled(str(path), {case: entry.expected for case, entry in entries.items()})
    if request.prediction is not None:
        prediction = _predicted_table(request)
        return cohort, _as_in_a_table(reference), prediction
    if options.model is not None:
        raise InputError(
            f"model= chooses rows of a label table, but {path} is a manifest that names reports. Leave it "
            "out."
        )

    absent = {case: entries[case].report for case in cohort.cases if not entries[case].has_report}
    if absent and (options.missing == "error" or len(absent) == len(cohort.cases)):
        files = listing(f"{file} (case {case!r})" for case, file in absent.items())
        raise InputError(
            f"{path} names reports that do not exist: {files}. Correct the paths, which start from the "
            "manifest's folder. If the model wrote only some, missing=empty scores the others as empty."
        )
    reports = {case: read_report(entries[case]) for case in cohort.cases if case not in absent}
    return cohort, reference, Labelled(f"the reports of {path}", reports)


def _predicted_table(request: Request[FindingsOptions]) -> Labelled:
    source = request.prediction
    if source is None or (isinstance(source, str | PathLike) and is_manifest(Path(source))):
        raise InputError(
            "The findings task needs a label table as the prediction, unless the reference is a manifest "
            "that names the reports. Give a table, or a manifest alone."
        )
    return read_prediction(source, request.options)


def _as_in_a_table(manifest: Labelled) -> Labelled:
    """Respell a manifest's labels by a table's rules, so that equal ones match."""
    respelled: dict[str, Labels] = {}
    for case, labels in manifest.labels.items():
        own = {column_key(name): spell_status(status) for name, status in labels.items()}
        if len(own) < len(labels):
            raise InputError(
                f"{manifest.source}: case {case!r} has names that a table cannot tell apart, among "
                f"{listing(labels)}. Keep one of each."
            )
        respelled[case] = {name: status for name, status in own.items() if status}
    return replace(manifest, labels=respelled)


def _view(request: ViewRequest[FindingsOptions]) -> ShowCase:
    from cohortgate.tasks.findings.view import open_view

    return open_view(request)


TASK = Task(
    name="findings",
    version=1,
    options=FindingsOptions,
    measure=measure,
    linked_files=report_files,
    panel=FindingsPanel,
    quick=True,
    view=_view,
)
