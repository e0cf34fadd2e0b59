"""Which of the benchmark's tasks make up the cohort. Asking and scoring both choose here."""

from collections import Counter
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.tasks.vlm.adjudication import excluded_tasks
from cohortgate.tasks.vlm.matrix import Matrix
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.specs import TaskSpec, read_specs

AXES = ("modality", "anatomy", "difficulty")


def select(folder: Path, listed: Cohort | None, options: VlmOptions) -> tuple[dict[str, TaskSpec], Cohort]:
    if options.ids != "string":
        raise InputError("Task ids are text, so ids=integer cannot apply. Leave it out.")
    specs = read_specs(folder)
    table = pd.DataFrame(
        {axis: [getattr(spec, axis).lower() for spec in specs.values()] for axis in AXES},
        index=pd.Index(list(specs), dtype=object),
        dtype=object,
    )
    cohort = Cohort(table, str(folder)).select(listed, options)
    if options.matrix:
        chosen = Matrix.read(Path(options.matrix)).select(specs, Path(options.matrix))
        cohort = _without(cohort, set(specs) - set(chosen), "that the matrix does not select")
    if options.exclude:
        cohort = _without(cohort, set(excluded_tasks(Path(options.exclude))), "by adjudication")
    specs = {task: specs[task] for task in cohort.cases}
    sharing = sum(count for count in Counter(spec.image_ref for spec in specs.values()).values() if count > 1)
    if sharing and "patient" not in cohort.table:
        cohort = cohort.noting(
            f"{sharing} tasks share an image with another, but count as separate patients, so the intervals "
            "may be too narrow. Name their patients in a cohort table."
        )
    return specs, cohort


def _without(cohort: Cohort, tasks: set[str], why: str) -> Cohort:
    if not (gone := [task for task in cohort.cases if task in tasks]):
        return cohort
    if len(gone) == len(cohort.cases):
        raise InputError(f"{cohort.source}: no task is left after leaving out tasks {why}. Select more.")
    kept = Cohort(cohort.table.drop(index=gone), cohort.source, cohort.notes)
    return kept.noting(f"Left out {counted(len(gone), 'task')} {why}: {listing(gone, limit=5)}.")
