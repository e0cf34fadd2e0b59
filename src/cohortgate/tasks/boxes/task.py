"""Score detections: read and align both sides, settle the operating point, and measure each transform."""

from dataclasses import dataclass, field, replace

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.core.figures import Figure
from cohortgate.core.observations import subgroup_column
from cohortgate.core.ordering import natural
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.execution.progress import track
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.boxes import figures, kernel, metrics, rows, sources
from cohortgate.tasks.boxes.alignment import align, with_listed_images
from cohortgate.tasks.boxes.operating_point import PADS, THRESHOLDS, GridSearch
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.patients import with_patients
from cohortgate.tasks.boxes.plausibility import doubts
from cohortgate.tasks.boxes.shapes import Shapes
from cohortgate.tasks.boxes.sources.records import Detections, Reference
from cohortgate.tasks.boxes.splits import choose_cohorts
from cohortgate.tasks.boxes.study import BoxStudy
from cohortgate.tasks.boxes.subgroups import object_subgroups
from cohortgate.tasks.boxes.transforms import NONE


@dataclass(frozen=True, eq=False)
class _Point:
    """The options at the operating point, and what choosing it adds to the bundle."""

    options: BoxOptions
    notes: tuple[str, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)
    figures: tuple[Figure, ...] = ()


def measure(request: Request[BoxOptions]) -> Measurement:
    reference, detections = _read(request)
    _check_options(reference, detections, request.options)
    split, cohort, tuning = choose_cohorts(reference, request.listed, request.options)
    point = _tuned(reference, detections, tuning, request.options) if tuning else _Point(request.options)
    options, main = point.options, point.options.main_transform
    transforms = options.transforms or sorted(detections.seen, key=natural)
    cohort, missing = _matched(cohort, detections, transforms, options)

    study = BoxStudy.of(reference, detections, cohort, transforms)
    measure_one = metrics.measure_centres if reference.has_centres else metrics.measure_boxes
    matches = {own: measure_one(study, own, options) for own in track(transforms, "Matching boxes")}
    subgroups, subgroup_notes = object_subgroups(study)
    declarations, rankings = metrics.declarations(study), rows.rankings(study, subgroups, matches, main)
    files, tables = (
        Shapes.of(study, reference, main, matches[main]).outputs() if main in matches else ({}, [])
    )
    return Measurement(
        options=options.resolved(split=split, transforms=None if transforms == [NONE] else transforms),
        cohort=cohort,
        declarations=declarations,
        may_be_undefined=[name for name, metric in declarations.items() if metric.proportion],
        rows=rows.observations(study, subgroups, matches, main),
        rankings=rankings,
        model=detections.model,
        reference_hashes=study.reference_hashes(),
        prediction_hashes={
            case: own for case, own in study.prediction_hashes().items() if case not in missing
        },
        unlisted=() if detections.exhaustive else set(cohort.cases) - set(detections.seen.get(main, ())),
        notes=(
            *doubts(study, matches, reference, detections, options),
            *point.notes,
            *reference.notes,
            *detections.notes,
            *subgroup_notes,
            *_notes(study, transforms, options),
        ),
        corrections=tuple(dict.fromkeys([*reference.corrections, *detections.corrections])),
        files={"objects.csv": rows.object_sheet(study, subgroups, matches, cohort), **files, **point.files},
        figures=(*point.figures, *figures.curves(rankings, cohort.cases, declarations), *tables),
    )


def _read(request: Request[BoxOptions]) -> tuple[Reference, Detections]:
    listed, options = request.listed, request.options
    reference = sources.read_reference(request.reference, options, listed.cases if listed else ())
    if listed:
        reference = with_listed_images(reference, listed.cases, listed.source)
        # The cohort table's column outranks an attribute of the same name.
        repeated = [subgroup_column(axis) for axis in listed.axes]
        reference = replace(reference, objects=reference.objects.drop(columns=repeated, errors="ignore"))
    detections = sources.read_detections(request.prediction, reference, options)
    reference = with_patients(reference, detections, listed, options)
    return align(reference, detections, options, has_cohort=listed is not None)


def _check_options(reference: Reference, detections: Detections, options: BoxOptions) -> None:
    scores = detections.boxes["score"]
    if not 0 <= options.threshold <= 1 and scores.between(0, 1).all():
        raise InputError(
            f"threshold is {options.threshold:g}, but the scores run from 0 to 1. Give one in that range."
        )
    if options.operating_point and not scores.between(0, 1).all():
        raise InputError(
            f"{detections.name} has scores outside 0 to 1, where an operating point is sought. Rescale them."
        )
    if options.max_miss_rate is not None and not options.operating_point:
        raise InputError(
            "max_miss_rate is a rule for choosing an operating point. Add operating_point=true, or write "
            "{metric: miss_rate, at_most: ...} in the gate's rules."
        )
    if reference.has_centres and (options.operating_point or options.pad or set(detections.seen) != {NONE}):
        raise InputError(f"{reference.name} has 3D centres. Leave out pad, operating_point and transforms.")
    if options.operating_point and options.main_transform not in detections.seen:
        raise InputError(
            f"{detections.name} has no transform {options.main_transform!r} to tune on. Choose one of "
            f"{listing(sorted(detections.seen, key=natural))} with main_transform=."
        )
    for name in [*(options.transforms or ()), *({options.main_transform} - {NONE})]:
        if name not in detections.seen:
            raise InputError(
                f"{detections.name} has no transform {name!r}. {suggestion(name, detections.seen)}"
            )


def _matched(
    cohort: Cohort, detections: Detections, transforms: list[str], options: BoxOptions
) -> tuple[Cohort, set[str]]:
    """Return the cohort with notes on its predictions, and the cases that lack one under any transform."""
    cases, missing, notes = set(cohort.cases), set(), list(cohort.notes)
    for transform in transforms:
        seen = set(detections.seen.get(transform, ()))
        source = detections.name + ("" if transform == NONE else f", under {transform},")
        notes += cohort.match(seen if detections.exhaustive else seen | cases, options, source=source).notes
        missing |= cases - seen if detections.exhaustive else set()
    return replace(cohort, notes=tuple(dict.fromkeys(notes))), missing


def _tuned(reference: Reference, detections: Detections, tuning: Cohort, options: BoxOptions) -> _Point:
    main = options.main_transform
    _, missing = _matched(tuning, detections, [main], options)
    search = GridSearch.over(BoxStudy.of(reference, detections, tuning, [main]).scene(main))
    chosen = search.choose(options)
    lost = f", {len(missing):,} of them with no prediction" if missing else ""
    note = (
        f"Operating point, with its figures on the {counted(search.images, 'image')} of the "
        f"{options.tune_split} split{lost}: {search.describe(*chosen)}."
    )
    return _Point(
        options.model_copy(update={"threshold": float(THRESHOLDS[chosen[0]]), "pad": float(PADS[chosen[1]])}),
        (note,),
        {"operating_grid.csv": csv_bytes(search.table(chosen))},
        tuple(figures.heat_maps(search, chosen)),
    )


def _notes(study: BoxStudy, transforms: list[str], options: BoxOptions) -> list[str]:
    notes, main = [], options.main_transform
    if main not in transforms:
        notes.append(
            f"The whole cohort's figures are undefined, since they use the transform {main}, and only "
            f"{listing(transforms)} was scored. Choose another with main_transform=."
        )
    if ignored := int((study.objects["kind"] >= kernel.IGNORED).sum()):
        notes.append(
            f"Left out {counted(ignored, 'object')} marked crowd or ignore. Detections on them are neutral."
        )
    return notes


def _view(request: ViewRequest[BoxOptions]) -> ShowCase:
    from cohortgate.tasks.boxes.view import open_view

    return open_view(request)


TASK = Task(name="boxes", version=1, options=BoxOptions, measure=measure, quick=True, view=_view)
