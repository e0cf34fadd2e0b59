"""Score a vision-language model: grade its answers if need be, and count the trials of each task."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.tasks.vlm import grading, metrics, notes, saved
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.corrections import corrections
from cohortgate.tasks.vlm.gallery import worst_tasks
from cohortgate.tasks.vlm.graders import Grading, without_fallbacks
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.plausibility import doubts
from cohortgate.tasks.vlm.records import GRADES_FILE, TRANSCRIPTS_FILE, Grade, Line, Transcript, jsonl_text
from cohortgate.tasks.vlm.selection import select
from cohortgate.tasks.vlm.specs import TaskSpec
from cohortgate.tasks.vlm.waiver import JUDGE

_UNANSWERED = (
    "If the model was asked only some tasks, select those with matrix=FILE or a cohort table. To count the "
    "missing ones as failed, pass missing=empty."
)


def measure(request: Request[VlmOptions]) -> Measurement:
    options, folder, prediction = request.options, request.reference, request.prediction
    if prediction is None or isinstance(folder, pd.DataFrame) or isinstance(prediction, pd.DataFrame):
        raise InputError(
            f"Give the vlm task a folder of task files, and a {TRANSCRIPTS_FILE} or {GRADES_FILE}."
        )
    if options.thumbnails and not options.corpus:
        raise InputError("thumbnails needs the images. Pass corpus=FOLDER too.")
    specs, cohort = select(Path(folder), request.listed, options)
    corpus = Corpus.read(Path(options.corpus)) if options.corpus else None
    path = saved.saved_file(Path(prediction), regrade=options.judge is not None)

    transcripts: list[Transcript] = []
    if not saved.holds_grades(path):
        cohort, transcripts = _matched(path, Transcript, specs, cohort, options)
        saved.refuse_stale(path, transcripts, specs, corpus)
        grades = grading.grade(specs, transcripts, options)
    elif options.judge:
        raise InputError(f"{path} is graded already. Give the judge the transcripts, or leave out judge=.")
    else:
        cohort, grades = _matched(path, Grade, specs, cohort, options)
        saved.refuse_stale(path, grades, specs, corpus)
        if path.name == GRADES_FILE:
            saved.refuse_unfinished(path, grades, specs)
    grades = without_fallbacks(grades)
    grader = Grading.shared_by(grades, source=f"{path}: its grades")
    if options.graded_by not in (None, str(grader)):
        raise InputError(f"{path} is {grader}, not {options.graded_by}. Grade it again.")

    by_task = _by_task(grades)
    count = max(map(len, by_task.values()))
    ks = options.k or metrics.usual_k(count)
    if ks[-1] > count:
        raise InputError(f"k={ks[-1]} needs that many trials of each task, and {path} has {count}. Lower k.")
    scored = {
        task: kept
        for task in specs
        if (kept := [grade for grade in by_task.get(task) or _failed(task, count) if not grade.is_lost])
    }
    answers = _by_task(transcripts)
    declarations = metrics.declarations(ks)
    return Measurement(
        options=options.resolved(graded_by=str(grader), k=ks, verdicts=None),
        cohort=cohort,
        declarations=declarations,
        may_be_undefined=[name for name, metric in declarations.items() if not metric.vacuous],
        rows=metrics.observations(specs, scored, ks),
        reference_hashes={task: _reference_hash(spec, corpus) for task, spec in specs.items()},
        prediction_hashes={
            task: _prediction_hash(answers.get(task, []), own) for task, own in by_task.items()
        },
        unscored=set(specs) - set(scored),
        lost_shares={
            task: 1 - len(scored[task]) / len(own)
            for task, own in by_task.items()
            if task in scored and len(scored[task]) < len(own)
        },
        notes=(
            *doubts(transcripts),
            *notes.on_grades(grades, grader, count),
            *notes.on_answers(transcripts),
            *notes.on_images(specs, corpus),
        ),
        corrections=corrections(specs, transcripts, grades),
        files={
            name: jsonl_text(lines).encode()
            for name, lines in ((GRADES_FILE, grades), (TRANSCRIPTS_FILE, transcripts))
            if lines
        },
        figures=(worst_tasks(specs, scored, corpus, options.thumbnails),)
        if corpus and options.thumbnails
        else (),
    )


def _matched(
    path: Path, kind: type[Line], specs: Mapping[str, TaskSpec], cohort: Cohort, options: VlmOptions
) -> tuple[Cohort, list[Line]]:
    lines = saved.one_model(path, kind, options.model)
    cohort = cohort.match({line.task_id for line in lines}, options, source=str(path), remedy=_UNANSWERED)
    return cohort, [line for line in lines if line.task_id in specs]


def _by_task(lines: Sequence[Line]) -> dict[str, list[Line]]:
    found = defaultdict(list)
    for line in lines:
        found[line.task_id].append(line)
    return dict(found)


def _failed(task: str, count: int) -> list[Grade]:
    """Return the failed trials that missing=empty gives a task with no answer."""
    return [
        Grade(task_id=task, model="none", trial=0, passed=False, weighted_score=0, detection_layer=0)
    ] * count


def _reference_hash(spec: TaskSpec, corpus: Corpus | None) -> str:
    return digest([spec.digest, corpus.image_hash(spec), corpus.preset(spec)]) if corpus else spec.digest


def _prediction_hash(answers: Sequence[Transcript], grades: Sequence[Grade]) -> str:
    if answers:
        return digest([[line.response, line.truncated, line.is_lost] for line in answers])
    return digest(
        [[grade.passed, grade.weighted_score, grade.failure_class, grade.status] for grade in grades]
    )


def _model_in(files: Mapping[str, bytes]) -> str:
    return str(json.loads(files[GRADES_FILE].partition(b"\n")[0])["model"])


def _view(request: ViewRequest[VlmOptions]) -> ShowCase:
    from cohortgate.tasks.vlm.view import open_view

    return open_view(request)


TASK = Task(
    name="vlm",
    version=1,
    options=VlmOptions,
    measure=measure,
    model_in=_model_in,
    waivers=(JUDGE,),
    view=_view,
)
