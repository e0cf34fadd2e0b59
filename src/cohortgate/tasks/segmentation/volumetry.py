"""Each class's volumes as paired values, which gives them the metrics and plots of any measurement."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.metric import Metric
from cohortgate.core.task import Measurement
from cohortgate.report.wording import figure
from cohortgate.results.paired_values import PairedValues
from cohortgate.stats.sums import Floats
from cohortgate.tasks.segmentation.figures import in_words
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import PairScore

_MOST_PLOTTED = 12


def with_volumetry(
    found: Measurement,
    scores: Mapping[str, PairScore],
    names: Mapping[int, str],
    foreground: Sequence[int],
    options: SegmentationOptions,
) -> Measurement:
    """Add every class's volume metrics to a measurement, and the plots of the classes in `foreground`."""
    unit, quantity = _common_unit(scores)
    tolerances, others = options.volume_tolerances()
    patient_of = dict(zip(found.cohort.cases, found.cohort.patients, strict=True))
    cases, patients = list(scores), [patient_of[case] for case in scores]
    classes = {
        label: paired_sizes(
            name,
            cases,
            patients,
            _sizes(scores, label),
            unit=unit,
            quantity=quantity,
            tolerance=tolerances.get(label, others),
            in_foreground=label in foreground,
        )
        for label, name in names.items()
    }
    if not classes:
        return found
    declared = declarations(classes, foreground)
    plotted = [classes[label] for label in foreground[:_MOST_PLOTTED]]
    notes = [note for own in plotted for note in own.notes()] + _invented_notes(classes.values())
    if unit != "mL":
        notes.append(f"The references have no volume in mL, so volumetry is of {quantity}s in {unit}.")
    if len(plotted) < len(foreground):
        notes.append(
            f"Volumes are plotted for the first {len(plotted)} classes. Choose others with classes=."
        )
    return replace(
        found,
        declarations={**found.declarations, **declared},
        may_be_undefined={*found.may_be_undefined, *declared},
        rows=pd.concat([found.rows, *(own.rows().assign(item=own.name) for own in classes.values())]),
        figures=(*found.figures, *(plot for own in plotted for plot in own.figures())),
        notes=(*found.notes, *notes),
    )


def paired_sizes(
    name: str,
    cases: Sequence[str],
    patients: Sequence[str],
    sizes: tuple[Floats, Floats],
    *,
    unit: str,
    quantity: str,
    tolerance: float | None,
    in_foreground: bool,
) -> PairedValues:
    """Pair one class's sizes in the reference with those in the prediction."""
    return PairedValues(
        name,
        cases,
        patients,
        *sizes,
        unit=unit,
        tolerance=tolerance,
        prefix="volume_",
        headlines=["mae"] if in_foreground else [],
        label=f"{in_words(name)} {quantity}",
    )


def declarations(classes: Mapping[int, PairedValues], foreground: Sequence[int]) -> dict[str, Metric]:
    """Declare every class's volume metrics, and the mean of the errors of those in `foreground`."""
    declared = {name: metric for own in classes.values() for name, metric in own.declarations().items()}
    if errors := [classes[label].metric_name("mae") for label in foreground]:
        declared = {"volume_mae/fg": declared[errors[0]].macro(errors)} | declared
    return declared


def _sizes(scores: Mapping[str, PairScore], label: int) -> tuple[Floats, Floats]:
    """Return both sides' sizes. A reference without the class has none, or a speck would agree with it."""
    reference, prediction = np.array([pair.sizes(label) for pair in scores.values()], np.float64).T
    return np.where(reference > 0, reference, np.nan), prediction


def _invented_notes(classes: Iterable[PairedValues]) -> list[str]:
    found = [
        f"{in_words(own.name)} in {counted(len(sizes), 'case')} (up to {figure(sizes.max())} {own.unit})"
        for own in classes
        if len(sizes := own.prediction[np.isnan(own.reference) & (own.prediction > 0)])
    ]
    return [f"Volumetry leaves out what was invented: {listing(found, limit=5)}."] if found else []


def _common_unit(scores: Mapping[str, PairScore]) -> tuple[str, str]:
    """Return the unit of every case's sizes, and whether they are volumes or areas."""
    examples = {(pair.size_unit, pair.size_name): case for case, pair in scores.items()}
    if len(examples) > 1:
        found = listing(f"{case} is in {unit}" for (unit, _), case in examples.items())
        raise InputError(
            f"Volumetry needs one unit, but {found}. Score pictures and volumes apart, and give pictures "
            "their spacing with pixel_mm."
        )
    return next(iter(examples))
