"""Every reader's scores as one result, in which a reader is an item of a case and never a case."""

from collections.abc import Iterable, Mapping

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.hashing import digest
from cohortgate.core.task import Measurement


def pooled(by_reader: Mapping[str, Measurement], cohort: Cohort) -> Measurement:
    """Join the readers' measurements. A case keeps its id, so that its readers are resampled together."""
    parts = list(by_reader.values())
    rows = [
        own.rows.assign(item=f"{name}/" + own.rows["item"].astype("str") if "item" in own.rows else name)
        for name, own in by_reader.items()
    ]
    return Measurement(
        options=parts[0].options,
        cohort=cohort,
        # The readers' biases cancel to exactly zero, which no model could match.
        declarations={
            name: metric.model_copy(update={"headline": False}) if metric.direction == "zero" else metric
            for own in parts
            for name, metric in own.declarations.items()
        },
        rows=pd.concat(rows, ignore_index=True),
        reference_hashes=_joined(own.reference_hashes for own in parts),
        prediction_hashes=_joined(own.prediction_hashes for own in parts),
        may_be_undefined={name for own in parts for name in own.may_be_undefined},
        notes=tuple(dict.fromkeys(_attributed(by_reader))),
    )


def _joined(hashes: Iterable[Mapping[str, str]]) -> dict[str, str]:
    by_case: dict[str, list[str]] = {}
    for own in hashes:
        for case, content in own.items():
            by_case.setdefault(case, []).append(content)
    return {case: digest(sorted(contents)) for case, contents in by_case.items()}


def _attributed(by_reader: Mapping[str, Measurement]) -> list[str]:
    """Return the notes, each naming whose majority it is about unless it holds for all."""
    return [
        note
        if all(note in other.notes for other in by_reader.values())
        else f"Against all but {name}: {note}"
        for name, own in by_reader.items()
        for note in own.notes
    ]
