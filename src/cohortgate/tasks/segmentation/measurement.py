"""From the scores of a cohort's cases to its measurement: the classes are settled here."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.task import Measurement
from cohortgate.tasks.segmentation import figures, files, metrics
from cohortgate.tasks.segmentation.naming import Naming
from cohortgate.tasks.segmentation.options import SegmentationOptions, in_order
from cohortgate.tasks.segmentation.pair import PairScore
from cohortgate.tasks.segmentation.volumetry import with_volumetry


def measured(
    scores: Mapping[str, PairScore], naming: Naming, cohort: Cohort, *, classes: Collection[int] | None = None
) -> Measurement:
    """Build a cohort's measurement. `classes` replaces the reference's labels, unless some are chosen."""
    options, (expected, predicted) = naming.options, labels_of(scores)
    foreground = foreground_of(scores, options, classes)
    every = in_order({*expected, *predicted, *foreground})
    names = {label: naming.extra.get(label) or options.name(label) for label in every}
    if repeated := [name for name, times in Counter(names.values()).items() if times > 1]:
        raise InputError(
            f"The prediction has a structure called {repeated[0]!r}, which is the name of another class. "
            f"Give it its label with \"prediction_map={{'{repeated[0]}':1}}\"."
        )
    declarations = metrics.declarations(names, foreground, options)
    found = Measurement(
        options=options.canonical(foreground),
        cohort=cohort,
        declarations=declarations,
        may_be_undefined=declarations.keys(),
        rows=metrics.observations(scores, names, foreground, options),
        reference_hashes={case: pair.reference_hash for case, pair in scores.items()},
        prediction_hashes={
            case: pair.prediction_hash for case, pair in scores.items() if pair.prediction_grid
        },
        notes=(
            *naming.notes,
            *_class_notes(options, names, foreground, expected, predicted),
            *grouped_notes({case: pair.notes for case, pair in scores.items()}),
        ),
        files=files.bundle_files(scores, names, foreground, cohort),
        figures=figures.dice_by_size(scores, {label: names[label] for label in foreground}),
        corrections=_corrections(scores.values(), options),
    )
    has_volumetry = "volumetry" in (options.metrics or ())
    return with_volumetry(found, scores, names, foreground, options) if has_volumetry else found


def _corrections(pairs: Collection[PairScore], options: SegmentationOptions) -> list[str]:
    found = {own for pair in pairs for own in pair.corrections}
    is_sized = not {"volume_error", "lesions"}.isdisjoint(options.metrics or ())
    if is_sized and any(pair.reference_grid.squareness < 1 for pair in pairs):
        found.add("A voxel between sheared axes has its true volume, and not the product of its spacings.")
    return sorted(found)


def foreground_of(
    scores: Mapping[str, PairScore], options: SegmentationOptions, classes: Collection[int] | None = None
) -> list[int]:
    """Return the labels that `fg` averages."""
    return options.chosen_labels() or sorted(labels_of(scores)[0] if classes is None else classes)


def grouped_notes(by_case: Mapping[str, Iterable[str]]) -> list[str]:
    cases: dict[str, list[str]] = {}
    for case, notes in by_case.items():
        for note in notes:
            cases.setdefault(note, []).append(case)
    return [
        f"{note} This holds for {counted(len(ids), 'case')}: {listing(ids)}." for note, ids in cases.items()
    ]


def labels_of(scores: Mapping[str, PairScore]) -> tuple[set[int], set[int]]:
    """Return the labels in the reference, and those in the prediction."""
    occurring = [(label, score) for pair in scores.values() for label, score in pair.classes.items()]
    expected = {label for label, score in occurring if score.reference_voxels}
    return expected, {label for label, score in occurring if score.prediction_voxels}


def _class_notes(
    options: SegmentationOptions,
    names: Mapping[int, str],
    foreground: list[int],
    expected: set[int],
    predicted: set[int],
) -> list[str]:
    occurring = expected | predicted
    tolerated = {*options.tolerances()[0], *options.volume_tolerances()[0]}
    remarks = {
        "Only the prediction has these classes, which count as invented and are left out of fg, the mean "
        "over classes": (predicted - expected - set(foreground)),
        "These chosen classes occur in no reference": set(foreground) - expected,
        "These classes were never predicted": expected - predicted,
        "These classes have a tolerance but occur nowhere": tolerated - occurring,
    }
    notes = [
        f"{text}: {listing(names.get(own) or options.name(own) for own in in_order(labels))}."
        for text, labels in remarks.items()
        if labels
    ]
    notes += [
        f"The class {given} is the region. Label {label} by itself is the class {names[label]}."
        for label, given in options.names.items()
        if names.get(label, given) != given
    ]
    return (
        notes
        if foreground
        else ["Every reference is empty, so fg, the mean over classes, is undefined.", *notes]
    )
