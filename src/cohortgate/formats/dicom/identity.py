"""What in a DICOM file may identify a person. Only the names of tags leave this module, never values."""

from pathlib import Path

from cohortgate.core.errors import listing
from cohortgate.formats.dicom.files import opened

_IDENTIFYING = {
    "AccessionNumber",
    "AdmissionID",
    "DeviceSerialNumber",
    "InstitutionAddress",
    "InstitutionName",
    "MedicalRecordLocator",
    "OtherPatientIDs",
    "PatientAddress",
    "PatientBirthDate",
    "PatientBirthTime",
    "PatientComments",
    "PatientID",
    "PatientTelecomInformation",
    "PatientTelephoneNumbers",
    "ReferringPhysicianAddress",
    "ReferringPhysicianTelephoneNumbers",
    "StationName",
    "StudyID",
}
"""Besides every person's name."""


def identity_warnings(path: Path) -> list[str]:
    with opened(path) as dataset:
        filled = {
            element.keyword or "a private name tag"
            for element in dataset.iterall()
            if (element.VR == "PN" or element.keyword in _IDENTIFYING)
            and str(element.value or "").strip(" ^=")
        }
        burned_in = str(dataset.get("BurnedInAnnotation") or "").upper()
        ultrasound = dataset.get("Modality") == "US"
    warnings = []
    if filled:
        warnings.append(
            f"identity tags are filled in: {listing(sorted(filled), limit=30)}. "
            "Empty them, or check that they are pseudonyms, before the file is shared or versioned."
        )
    if burned_in == "YES":
        warnings.append(
            "it declares burned-in annotation, which a model would be shown. Black out any text that "
            "identifies the patient."
        )
    elif ultrasound and burned_in != "NO":
        warnings.append(
            "ultrasound often has burned-in annotation, and no tag rules it out. Look at the image for text "
            "that identifies the patient."
        )
    return warnings
