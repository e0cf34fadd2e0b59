"""What the bundle keeps of each text: its hash, its labels, and on request its words."""

from collections.abc import Mapping

import pandas as pd

from cohortgate.core.hashing import digest
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.report_text.labels import Labelling, Labels, Texts
from cohortgate.tasks.report_text.options import ReportTextOptions

FINDINGS_FILE, TEXTS_FILE = "findings.csv", "texts.csv"


def content_hash(text: str, labels: Labels, options: ReportTextOptions) -> str:
    """Hash a text, with its labels where they are an input and do not follow from the definition."""
    return digest([text, sorted(labels.items()) if options.reference_labels else []])


def bundle_files(
    references: Texts, predictions: Texts, labelling: Labelling, options: ReportTextOptions
) -> Mapping[str, bytes]:
    rows = [
        (case, name, true.get(name), own.get(name))
        for case, true in labelling.reference.items()
        for own in [labelling.prediction[case]]
        for name in sorted({*true, *own})
    ]
    tables = {FINDINGS_FILE: pd.DataFrame(rows, columns=["case", "finding", "reference", "prediction"])}
    if options.keep_texts:
        texts = [(case, text, predictions[case]) for case, text in references.items()]
        tables[TEXTS_FILE] = pd.DataFrame(texts, columns=["case", "reference", "prediction"])
    return {name: csv_bytes(table) for name, table in tables.items()}
