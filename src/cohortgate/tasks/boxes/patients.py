"""Take the patients from the reference when no table names them, so that intervals are not too narrow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cohortgate.core.cohort import Cohort
from cohortgate.core.ids import is_like_patient, is_surely_patient, spell_patients
from cohortgate.core.observations import subgroup_column
from cohortgate.formats.tables import column_key
from cohortgate.formats.tables.cells import spell, tidy
from cohortgate.formats.tables.patients import PatientField
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.sources.records import Detections, Reference


def patients_in_records(
    records: Sequence[Mapping[str, Any]], cases: Sequence[str]
) -> tuple[PatientField, ...]:
    """Return the keys of JSON objects that seem to name the patient."""
    return tuple(
        PatientField.of(key, cases, (tidy(spell(own.get(key))) for own in records))
        for key in sorted(set[str]().union(*records))
        if is_like_patient(column_key(key))
    )


def with_patients(
    reference: Reference, detections: Detections, listed: Cohort | None, options: BoxOptions
) -> Reference:
    """Group images by the reference's `patient_id`, or note a field that may group them and is not used."""
    if "patient" in reference.images or (listed is not None and "patient" in listed.table):
        return reference
    for found in (own for own in reference.patients if own.joins_cases):
        patients, key = dict(found.pairs), column_key(found.heading)
        if is_surely_patient(key) and len(patients) == len(found.pairs):
            spelled = dict(zip(patients, spell_patients(patients.values(), options), strict=True))
            return replace(
                reference,
                images=reference.images.assign(patient=reference.images.index.map(spelled)),
                objects=reference.objects.drop(columns=subgroup_column(key), errors="ignore"),
                corrections=(*reference.corrections, "The reference's own patient ids group its images."),
            )
    notes = [
        f"Each image counts as its own patient. If {found.heading!r} of the {side} names the patients, give "
        "them as `patient` in a cohort table: otherwise the intervals are too narrow."
        for side, own in (("reference", reference), ("prediction", detections))
        for found in own.patients
        if found.joins_cases
    ]
    return replace(reference, notes=(*notes, *reference.notes))
